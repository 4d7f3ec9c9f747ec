"""Run by the installed copy's own Python as it starts, to keep it apart from any other on the machine."""

import ctypes
import os
import sys

# Anaconda and others set these for their own Qt and numba. Python's variables are ignored already, by -I.
_FOREIGN = ("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_API", "PYQTGRAPH_QT_LIB", "NUMBA_")
for _name in [name for name in os.environ if name.startswith(_FOREIGN)]:
    del os.environ[_name]

# An uninstaller removes only what it installed, so nothing may be added.
sys.dont_write_bytecode = True

if sys.platform == "win32":
    # Otherwise the taskbar shows Python's icon.
    ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("MRFStudio")
