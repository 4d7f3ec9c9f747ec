import json
from typing import NamedTuple

import numpy as np
import pytest
import tifffile

from mrfstudio.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The message, which must be all that a failed command prints, and one line."""
        assert self.status != 0
        assert not self.out
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds cells.tif, with two channels of noise 10 and 30."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MRFSTUDIO_DEBUG", raising=False)
    clean = 1000 + 200 * np.sin(np.arange(64) / 14) * np.ones((2, 64, 1))
    pixels = np.random.default_rng(0).normal(clean, [[[10]], [[30]]]).round().astype(np.uint16)
    metadata = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite("cells.tif", pixels, imagej=True, resolution=(4, 4), metadata=metadata)

    def run(line, *words):
        try:
            status = main([*line.split(), *map(str, words)])
        except SystemExit as end:
            status = end.code
        return Ran(status, *capsys.readouterr())

    return run
