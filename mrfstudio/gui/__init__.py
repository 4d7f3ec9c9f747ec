"""The window."""

import os

# PySide makes each Qt class when it is first named, and crashes if two threads do so at once. Parts of the
# window are imported in the background, so every class is made when its module is.
os.environ["PYSIDE6_OPTION_LAZY"] = "0"
