"""Read Nikon ND2, a frame at a time."""

import io
import threading
from typing import Any

import nd2
import numpy as np

from mrfstudio.files.chunks import ChunkedArray
from mrfstudio.files.image import Image
from mrfstudio.files.source import DEFLATE_RATIO, Source
from mrfstudio.files.units import colour_code, known, micrometres, seconds

INDEX_SIGNATURE = b"ND2 CHUNK MAP SIGNATURE 0000001!"


def read(source: Source) -> Image:
    modern = source.file.read(0, 1) != b"\0"
    if modern and source.file.read(max(source.size - 40, 0), 32) != INDEX_SIGNATURE:
        raise source.refusal(
            "it is cut short: ND2 keeps its index and its description at the end, and they are missing"
        )
    # nd2 maps an ordinary file into memory, where every frame read would stay. It leaves this kind alone.
    stream = _Unmapped(source.resources.enter_context(source.path.open("rb")))
    file = source.resources.enter_context(nd2.ND2File(stream))  # type: ignore[arg-type]
    attributes = file.attributes
    loops = {axis: length for axis, length in file.sizes.items() if axis not in "CYXS"}
    frame = {axis: file.sizes.get(axis, 1) for axis in "CYXS" if axis in file.sizes or axis in "YX"}
    frame_shape = (*[1] * len(loops), *frame.values())
    frame_bytes = int(np.prod(frame_shape)) * file.dtype.itemsize
    source.check_claim(frame_bytes, source.size, DEFLATE_RATIO if attributes.compressionType else 1)
    source.check_decoded_whole(frame_bytes)
    lock = threading.Lock()

    def load(position: tuple[int, ...]) -> np.ndarray:
        index = np.ravel_multi_index(position[: len(loops)], list(loops.values())) if loops else 0
        with lock:
            return file.read_frame(index).reshape(frame_shape)

    data = ChunkedArray((*loops.values(), *frame.values()), file.dtype, frame_shape, load)
    channels = file.metadata.channels or []
    calibrated = channels[0].volume.axesCalibrated if channels else (False,) * 3
    lengths = zip("XYZ", file.voxel_size(), calibrated, strict=True)
    image = Image(
        data,
        "".join([*loops, *frame]),
        known({axis: micrometres(length) for axis, length, valid in lengths if valid}),
        frame_interval=_interval(file.experiment),
        channel_names=tuple(each.channel.name for each in channels),
        channel_colours=tuple(colour_code(each.channel.color[:3]) for each in channels),
    )
    # An acquisition that was stopped early declares more frames than it took, and nd2 would give zeros.
    present = min(
        attributes.sequenceCount, source.size // frame_bytes if not attributes.compressionType else 2**62
    )
    return source.whole_planes(image, len(loops), present)


def _interval(loops: list[Any]) -> float | None:
    for loop in loops:
        if loop.type in ("TimeLoop", "NETimeLoop"):
            timing = loop.parameters if loop.type == "TimeLoop" else loop.parameters.periods[0]
            return seconds(timing.periodMs, "ms") or seconds(timing.periodDiff.avg, "ms")
    return None


class _Unmapped(io.RawIOBase):
    def __init__(self, file: Any) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell  # type: ignore[method-assign]
