"""Open the window, restore a sample through it, and check the saved result."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer

from mrfstudio.errors import Error, FileError
from mrfstudio.files import read
from mrfstudio.gui.app import application
from mrfstudio.gui.window import MainWindow
from mrfstudio.restore.scores import error_rate

PATIENCE = 300
"""Seconds, enough for a slow computer to compile the kernels."""
MOST_WRONG = 0.02


def self_test(screenshot: Path | None = None) -> int:
    """0 if all is well. It needs no display, and leaves the user's settings alone."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application()
    with TemporaryDirectory() as folder:
        window = MainWindow(QSettings(str(Path(folder, "settings.ini")), QSettings.Format.IniFormat))
        faults: list[BaseException] = []
        hook, sys.excepthook = sys.excepthook, lambda _kind, error, _trace: faults.append(error)
        try:
            print(_restore_sample(window, Path(folder), screenshot, faults))
        except Error as error:
            print(f"The self-test failed: {error}", file=sys.stderr)
            return 1
        finally:
            sys.excepthook = hook
            window.leave()
            window.deleteLater()
    return 0


def _restore_sample(
    window: MainWindow, folder: Path, screenshot: Path | None, faults: list[BaseException]
) -> str:
    def wait_until(what: str, condition: Callable[[], object]) -> None:
        deadline, loop = time.monotonic() + PATIENCE, QEventLoop()
        while not condition():
            QTimer.singleShot(20, loop.quit)
            loop.exec()
            if faults or ((notice := window.banner.notice) and notice.problem):
                raise Error(repr(faults[0]) if faults else window.banner.text.text())
            if time.monotonic() > deadline:
                raise Error(f"{what} took more than {PATIENCE} seconds.")

    document = window.document
    window.resize(1280, 720)
    window.show()
    window.welcome.cards[0].click()
    wait_until("Opening the sample", lambda: document.is_open)
    window.bar.speed.setValue(window.bar.speed.maximum())
    wait_until("Denoising", lambda: document.whole_run)
    panes = window.workspace.panes
    panes.show_beside("result")
    wait_until("Drawing", lambda: not panes.busy and all(pane.patch for pane in panes.all))
    run, original = document.whole_run, document.clean
    if not (run and run.result and original):
        raise Error("The run left no result.")

    saved = read(run.result.save(folder / "result.png").path)
    clean = original.data
    before, after = (
        error_rate(clean, np.asarray(one.data[...]), np.unique(clean))
        for one in (document.subject.image, saved)
    )
    saved.close()
    if screenshot and not window.grab().save(str(screenshot), None if screenshot.suffix else "png"):
        raise FileError(f"Cannot write the screenshot to {screenshot}.")
    if after > MOST_WRONG:
        raise Error(f"{after:.1%} of the restored sample's pixels are wrong.")
    return f"The self-test passed: wrong pixels fell from {before:.1%} to {after:.2%}."
