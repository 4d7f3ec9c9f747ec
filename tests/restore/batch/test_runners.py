import socket
import sys

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from mrfstudio import Error, SettingError, read
from mrfstudio.restore.batch import runners
from mrfstudio.restore.batch.events import Working
from mrfstudio.restore.batch.journal import HIDDEN


def local_cluster(workers, **options):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=100,
        **options,
    )


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(tmp_path, out, run, noisy, statuses):
    inputs = [noisy(tmp_path / "raw" / f"{seed}.tif", seed=seed, shape=(128, 128)) for seed in range(6)]
    inputs.append(tmp_path / "raw" / "bad.tif")
    inputs[-1].write_text("no")
    settings = {"schedule": "geometric:1,0.05,600", "same_noise": True}
    killed = []
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        processes = {nanny.worker_address: psutil.Process(nanny.pid) for nanny in cluster.workers.values()}

        def kill_a_busy_worker(_event):
            if not killed and list(out.glob("*.tif")) and list((out / HIDDEN).glob("work/*/*/")):
                busy = [address for address, tasks in client.processing().items() if tasks]
                killed.append(processes[busy[0]])
                killed[0].kill()

        report = run(inputs, scheduler=cluster.scheduler_address, progress=kill_a_busy_worker, **settings)
    assert len(killed) == 1
    assert statuses(report) == ["done"] * 6 + ["failed"]
    for there, here in zip(
        report.outcomes[:6], run(inputs, tmp_path / "here", **settings).outcomes, strict=False
    ):
        assert np.array_equal(read(there.saved).data, read(here.saved).data)
        assert read(there.saved).recipe == read(here.saved).recipe
    assert statuses(run(inputs, **settings)) == ["kept"] * 6 + ["failed"]


def test_losing_the_scheduler_ends_the_batch(raw, run):
    with local_cluster(0, processes=False, protocol="tcp://") as cluster:

        def pull_the_plug(event):
            if isinstance(event, Working) and event.stage == "restoring":
                cluster.close()

        with pytest.raises(Error, match="has gone"):
            run(raw, scheduler=cluster.scheduler_address, progress=pull_the_plug)


def test_no_scheduler_is_one_clear_error(raw, out, run, monkeypatch):
    monkeypatch.setattr(runners, "CONNECTING_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(SettingError, match="Cannot reach a scheduler"):
            run(raw, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(SettingError, match=r"mrfstudio\[cluster\]"):
            run(raw, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert not out.exists()
