"""Images to and from disk."""

from mrfstudio.files.atomic import checksum, replacing
from mrfstudio.files.image import Image
from mrfstudio.files.reading import READ_SUFFIXES, TruncatedError, find_images, read
from mrfstudio.files.writing import WRITE_SUFFIXES, Saved, Writer, check_target, suggested_suffix, write

__all__ = [
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Image",
    "Saved",
    "TruncatedError",
    "Writer",
    "check_target",
    "checksum",
    "find_images",
    "read",
    "replacing",
    "suggested_suffix",
    "write",
]
