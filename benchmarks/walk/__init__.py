"""A seeded random walk through the real window, which fails on any fault, hang, leftover thread or leak."""

import mrfstudio.gui  # noqa: F401 - it sets PySide up, so it comes first, as in the application
