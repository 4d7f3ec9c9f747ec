import os
from pathlib import Path

import pytest
from hypothesis import settings

import mrfstudio.gui  # noqa: F401 - it sets PySide up, which pytest-qt is about to import

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
# For a search by hand, with --hypothesis-profile=thorough.
settings.register_profile("thorough", deadline=None, max_examples=3000, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test files."""
    folder = Path(os.environ.get("MRFSTUDIO_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public test files at {folder}; set MRFSTUDIO_DATA")
    return folder


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("MRFSTUDIO_FORBID_SKIPS") and reporter.stats.get("skipped"):
        reporter.write_line("A test was skipped, and MRFSTUDIO_FORBID_SKIPS is set.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
