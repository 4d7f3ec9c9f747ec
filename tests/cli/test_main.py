import subprocess
import sys
from pathlib import Path

import pytest

import mrfstudio
from mrfstudio.cli import COMMANDS


def test_help_and_version(cli):
    assert cli("--version").out == f"mrfstudio {mrfstudio.__version__}\n"
    for name in COMMANDS:
        assert name in cli("--help").out
        assert cli(f"{name} --help").out.startswith(f"usage: mrfstudio {name}")
        assert cli(f"help {name}") == cli(f"{name} -h")


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"numpy", "pydantic", "PySide6"}),
        ("denoise --help", {"numba", "scipy", "PySide6"}),
        ("denoise cells.tif -o out --model tv --preset fast", {"PySide6", "distributed", "rich"}),
    ],
)
def test_a_command_loads_only_what_it_needs(cli, line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "mrfstudio", *line.split()]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {row.rpartition("|")[2].strip() for row in ran.stderr.splitlines()}
    assert "mrfstudio.cli" in loaded
    assert not unwanted & loaded


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("denoize cells.tif", "Did you mean denoise?"),
        ("absent.tif", "no file or command called absent.tif"),
        ("cells.tif -o out.tif", "mrfstudio denoise INPUT -o OUTPUT"),
        ("--verison", "Did you mean --version?"),
        ("denoise cells.tif", "-o/--output"),
        ("denoise cells.tif -o", "expected one argument"),
        ("denoise cells.tif -o a.tif --modle tv", "Did you mean --model?"),
        ("denoise cells.tif -o a.tif -x", "-x"),
        ("denoise cells.tif -o a.tif --threads many", "whole number"),
        ("info", "FILE"),
    ],
)
def test_a_mistyped_line_is_one_error(cli, line, words):
    ran = cli(line)
    assert words in ran.error
    assert ran.status == 2


def test_a_file_name_stays_plain_text_on_one_line(cli):
    assert (
        r"[bold red]a[/] :smile: \x1b[2J b.tif" in cli("info", "[bold red]a[/] :smile: \x1b[2J\nb.tif").error
    )


def test_a_fault_of_ours_is_one_line_unless_debugging(cli, monkeypatch):
    monkeypatch.setattr("mrfstudio.restore.plan.plan", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in cli("info cells.tif").error
    monkeypatch.setenv("MRFSTUDIO_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        cli("info cells.tif")


def test_the_window_and_the_self_test_get_their_file_and_give_the_status(cli, monkeypatch):
    given = []
    monkeypatch.setattr("mrfstudio.gui.app.main", lambda path: given.append(path) or 0)
    monkeypatch.setattr("mrfstudio.gui.self_test.self_test", lambda path: given.append(path) or 1)
    assert [cli(line).status for line in ("", "cells.tif", "self-test --screenshot s.png")] == [0, 0, 1]
    assert given == [None, Path("cells.tif"), Path("s.png")]
