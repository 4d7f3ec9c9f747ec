"""The Help menu: the manual, what is installed, and what to send when something goes wrong."""
