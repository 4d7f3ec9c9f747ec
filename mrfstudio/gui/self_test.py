"""Open the window, restore two samples through it, and check the saved results."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QEventLoop, QSettings, QTimer

from mrfstudio.errors import Error, FileError
from mrfstudio.files import read
from mrfstudio.gui.app import application
from mrfstudio.gui.window import MainWindow
from mrfstudio.restore.gallery import SAMPLES
from mrfstudio.restore.scores import psnr

PATIENCE = 300
"""Seconds, enough for a slow computer to compile the kernels."""
LEAST_GAIN = 6
"""In dB."""


def self_test(screenshot: Path | None = None) -> int:
    """0 if all is well. It needs no display, and leaves the user's settings alone."""
    application()
    with TemporaryDirectory() as folder:
        window = MainWindow(QSettings(str(Path(folder, "settings.ini")), QSettings.Format.IniFormat))
        faults: list[BaseException] = []
        hook, sys.excepthook = sys.excepthook, lambda _kind, error, _trace: faults.append(error)
        try:
            print(_check(window, Path(folder), screenshot, faults))
        except Error as error:
            print(f"The self-test failed: {error}", file=sys.stderr)
            return 1
        finally:
            sys.excepthook = hook
            window.leave()
            window.deleteLater()
    return 0


def _check(window: MainWindow, folder: Path, screenshot: Path | None, faults: list[BaseException]) -> str:
    def wait_until(what: str, condition: Callable[[], object]) -> None:
        deadline, loop = time.monotonic() + PATIENCE, QEventLoop()
        while not condition():
            QTimer.singleShot(20, loop.quit)
            loop.exec()
            if faults or ((notice := window.banner.notice) and notice.problem):
                raise Error(repr(faults[0]) if faults else window.banner.text.text())
            if time.monotonic() > deadline:
                raise Error(f"{what} took more than {PATIENCE} seconds.")

    def restore(index: int) -> str:
        document, panes, sample = window.document, window.workspace.panes, SAMPLES[index]
        window.welcome.cards[index].click()
        wait_until("Opening a sample", lambda: document.is_open and document.subject.sample is sample)
        window.bar.speed.setValue(window.bar.speed.maximum())
        wait_until("Denoising", lambda: document.live is None)
        wait_until("Drawing", lambda: not panes.busy and all(pane.patch for pane in panes.all))
        run, clean, noisy = document.whole_run, document.clean, document.subject.image.data
        if not (run and run.result and clean):
            raise Error(f"{sample.title} left no result.")
        with read(run.result.save(folder / f"{index}.png").path) as saved:
            change = f"from {clean.judge(clean.data, noisy)} to {clean.judge(clean.data, saved.data)}"
            if psnr(clean.data, saved.data, 255) < psnr(clean.data, noisy, 255) + LEAST_GAIN:
                raise Error(f"{sample.title} went only {change}.")
        return f"{sample.title} went {change}."

    window.resize(1280, 720)
    window.show()
    # The photograph needs the patch prior, which an installation could lack.
    outcomes = [restore(1), restore(0)]
    if screenshot and not window.grab().save(str(screenshot), None if screenshot.suffix else "png"):
        raise FileError(f"Cannot write the screenshot to {screenshot}.")
    return " ".join(["The self-test passed.", *outcomes])
