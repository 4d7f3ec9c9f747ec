#!/bin/sh
# Starts MRF Studio with its own Python, also through a link to this file.
here=$(dirname "$(readlink -f "$0")")
# Another Python's libraries would be loaded in place of ours.
unset LD_LIBRARY_PATH DYLD_LIBRARY_PATH
exec "$here/@python@/bin/python@PYTHON@" -I -m mrfstudio "$@"
