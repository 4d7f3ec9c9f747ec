"""Projects: a whole workspace in one file."""

SUFFIX = ".mrfproject"
