import subprocess
import sys

import pytest

import mrfstudio


@pytest.mark.parametrize("name", mrfstudio.__all__)
def test_each_name_resolves_to_itself(name):
    assert getattr(mrfstudio, name).__name__ == name


def test_the_package_imports_no_heavy_library_until_used():
    script = (
        "import sys, mrfstudio; mrfstudio.Recipe(); print({'numba', 'scipy', 'PySide6'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
