"""`python -m mrfstudio` is the `mrfstudio` command."""

import sys

from mrfstudio.cli import main

if __name__ == "__main__":
    sys.exit(main())
