"""Exact and sampled answers on published networks, and Gibbs sweeps a second beside pgmpy's."""

import io
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, suppress
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import DATA, table, timed
from mrfstudio.errors import SettingError
from mrfstudio.fields.graph.directed import sample_directly
from mrfstudio.fields.graph.examples import triple_clique
from mrfstudio.fields.graph.field import GraphField
from mrfstudio.files.graph import evidence_beside, read_graph
from mrfstudio.restore.infer import infer
from mrfstudio.sampling.graph.sampler import GraphSampler
from mrfstudio.sampling.loop import Run
from mrfstudio.sampling.schedule import Schedule

GRAPHS = DATA / "graphs"
HEADER = ("work", "ours", "peer", "target")
TIMED = ("Grids_12", "Segmentation_11", "alarm")


def reference(path: Path) -> tuple[GraphField, np.ndarray, float]:
    """The model, with its marginals and log10 Z as published or, for BIF, from pgmpy."""
    if path.suffix == ".uai":
        field = read_graph(path, evidence_beside(path))
        numbers = np.array(Path(f"{path}.MAR").read_text().split()[2:], float)
        counts = np.cumsum([0, *np.add(field.sizes[:-1], 1)])
        return field, np.delete(numbers, counts), float(Path(f"{path}.PR").read_text().split()[1])
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    field, peer = read_graph(path), VariableElimination(BIFReader(str(path)).get_model())
    return (
        field,
        np.concatenate([peer.query([name], show_progress=False).values for name in field.names]),
        0.0,
    )


def accuracy() -> Iterator[tuple[str, ...]]:
    for path in [*sorted(GRAPHS.glob("*.uai")), *sorted(GRAPHS.glob("*.bif"))]:
        field, marginals, log10_z = reference(path)
        exact, seconds = timed(partial(infer, field, method="exact"))
        off = abs(np.concatenate(exact.marginals) - marginals).max()
        ours = f"log10 Z {exact.log10_z:z.4f}, marginals off by {off:.0e}, {seconds:.2f} s"
        yield f"{path.stem}, exact", ours, f"log10 Z {log10_z:g}", "the same"
        found, seconds = timed(partial(infer, field, method="sample"))
        misses = abs(np.concatenate(found.marginals) - marginals)
        within = np.mean(misses <= np.maximum(4 * np.concatenate(found.standard_errors), 0.005))
        ours = (
            f"{found.method}{', not converged' * (not found.converged)}: off by {misses.max():.4f}, "
            f"{within:.0%} within 4 SE, log10 Z {found.log10_z:z.2f} ± {found.log_z_error / np.log(10):.2f}"
            f"{' (flagged unsure)' * (not found.log_z_reliable)}, {seconds:.1f} s"
        )
        yield f"{path.stem}, sampled", ours, "", "0.02 in 10 s; " * (path.stem in TIMED) + "99 % within 4 SE"


class BlanketTable:
    """A variable's conditionals, looked up by the states of all the others, as pgmpy's sampler asks."""

    def __init__(self, field: GraphField, site: int) -> None:
        blanket = field.neighbours(site)
        self._places = [other - (other > site) for other in blanket]
        self._rows = {}
        for states in np.ndindex(field.shape_of(blanket)):
            with suppress(SettingError):  # these states never occur together
                self._rows[states] = field.full_conditional(site, dict(zip(blanket, states, strict=True)))

    def __getitem__(self, others: tuple[int, ...]) -> np.ndarray:
        return self._rows[tuple(others[place] for place in self._places)]


def peer_rate(field: GraphField) -> float:
    """Sweeps a second of pgmpy's own loop.

    Given a model, it tabulates each conditional over all the other variables, which for alarm is 10^15 rows
    or more and never ends. So it is handed its conditionals ready made, and only its sampling is timed.
    """
    from pgmpy.sampling import GibbsSampling

    peer = GibbsSampling()
    peer.variables, peer.latents = np.array(field.names), set()
    peer.cardinalities = dict(zip(field.names, field.sizes, strict=True))
    peer.transition_models = {name: BlanketTable(field, site) for site, name in enumerate(field.names)}
    start = list(zip(field.names, sample_directly(field, 1)[0].tolist(), strict=True))
    with redirect_stderr(io.StringIO()):  # its progress bar
        return 500 / timed(partial(peer.sample, start, size=501, seed=0), repeats=2)[1]


def speed() -> Iterator[tuple[str, ...]]:
    field, sweeps = read_graph(GRAPHS / "alarm.bif"), 20_000
    theirs, sampler = peer_rate(field), GraphSampler(field, "systematic")
    start = time.perf_counter()
    for _ in Run(sampler, Schedule.constant(1.0, sweeps), burn_in=0).steps():
        pass
    each = sweeps / (time.perf_counter() - start)
    rate = each * sampler.chains
    ours = f"{rate:,.0f} ({rate / theirs:,.0f}×), as {sampler.chains} chains of {each:,.0f} ({each / theirs:,.0f}×)"
    yield "alarm, single-site Gibbs sweeps a second on one core", ours, f"pgmpy {theirs:,.0f}", "100×"


def main() -> None:
    warnings.simplefilter("ignore")  # pgmpy warns of its own deprecations.
    infer(triple_clique(), method="sample")  # Compiling is not timed.
    table(HEADER, speed())
    table(HEADER, accuracy())


if __name__ == "__main__":
    main()
