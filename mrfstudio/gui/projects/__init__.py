"""Projects in the window: save the whole workspace, and put it back."""
