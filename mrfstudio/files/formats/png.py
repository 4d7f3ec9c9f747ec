"""PNG. Pillow cuts 16-bit colour to 8 bits, so libpng decodes, and rows are written here as they come."""

import json
import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np

from mrfstudio.files.appearance import upright
from mrfstudio.files.formats.picture import split_exif
from mrfstudio.files.image import Carried, Image
from mrfstudio.files.lazy import BAND_SAMPLES, slabs
from mrfstudio.files.output import Output
from mrfstudio.files.record import KEY, SOFTWARE, apply_record
from mrfstudio.files.source import DEFLATE_RATIO, Source
from mrfstudio.files.targets import picture_layout

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PALETTE = 3
SAMPLES = {0: 1, 4: 2, 2: 3, 6: 4}
COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
RECORD_START = KEY.encode() + b"\0"
LARGEST_PROFILE = 64 << 20
INCH = 0.0254


def read(source: Source) -> Image:
    chunks = dict(_chunks(source))
    width, height, depth, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    samples = SAMPLES.get(colour_type, 1)
    source.check_claim(width * height * samples * depth // 8, source.size, DEFLATE_RATIO)
    source.check_decoded_whole(width * height * (4 if colour_type == PALETTE else samples) * -(-depth // 8))
    data = imagecodecs.png_decode(source.file.read(0, source.size))
    palette = np.frombuffer(chunks[b"PLTE"] if colour_type == PALETTE else b"", np.uint8).reshape(-1, 3)
    if len(palette) and (palette == palette[:, :1]).all():
        data = data[..., 0].copy() if data.shape[-1] == 3 else data[..., [0, 3]]
    orientation, exif = split_exif(chunks.get(b"eXIf"))
    across, down, in_metres = struct.unpack(">IIB", chunks.get(b"pHYs", bytes(9)))
    carried = Carried(
        icc=_profile(chunks[b"iCCP"]) if b"iCCP" in chunks else None,
        dpi=(across * INCH, down * INCH) if across and down and in_metres else None,
        exif=exif,
        png_chunks=tuple((name, chunks[name]) for name in COLOUR_CHUNKS if name in chunks),
        one_bit=depth == 1 and data.ndim == 2 and set(palette.flat) <= {0, 255},
    )
    notes = ("Only the first picture of this animation was opened.",) * (b"acTL" in chunks)
    image = Image(data, "YXS"[: data.ndim], notes=notes, carried=carried)
    return upright(apply_record(image, chunks.get(b"tEXt", b"").removeprefix(RECORD_START)), orientation)


def _chunks(source: Source) -> Iterator[tuple[bytes, bytes]]:
    """The chunks that we use, wherever they stand."""
    offset = len(SIGNATURE)
    while offset + 8 <= source.size:
        length, name = struct.unpack(">I4s", source.file.read(offset, 8))
        if name == b"IEND":
            return
        if offset + 8 + length > source.size:
            raise source.refusal("it is cut short")
        if name != b"IDAT":
            content = source.file.read(offset + 8, length)
            if name != b"tEXt" or content.startswith(RECORD_START):
                yield name, content
        offset += length + 12


def _profile(chunk: bytes) -> bytes | None:
    try:
        return zlib.decompressobj().decompress(chunk.partition(b"\0")[2][1:], LARGEST_PROFILE)
    except zlib.error:
        return None  # Viewers ignore a broken profile too.


def write(output: Output) -> tuple[str, ...]:
    layout, carried = picture_layout(output.like), output.like.carried
    pixels = output.stored(layout)
    height, width, samples = (layout.sizes.get(axis, 1) for axis in "YXS")
    depth = 1 if output.one_bit else 8 * pixels.dtype.itemsize
    colour_type = next(code for code, count in SAMPLES.items() if count == samples)
    with output.path.open("wb") as file:

        def chunk(name: bytes, content: bytes) -> None:
            file.write(struct.pack(">I4s", len(content), name))
            file.write(content)
            file.write(struct.pack(">I", zlib.crc32(content, zlib.crc32(name))))

        file.write(SIGNATURE)
        chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type))
        if icc := output.icc(layout):
            chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(icc))
        for name, content in carried.png_chunks:
            chunk(name, content)
        if (dpi := output.dpi(layout)) and min(dpi) / INCH >= 1 and max(dpi) / INCH < 2**31:
            chunk(b"pHYs", struct.pack(">IIB", round(dpi[0] / INCH), round(dpi[1] / INCH), 1))
        if carried.exif:
            chunk(b"eXIf", carried.exif.removeprefix(b"Exif\0\0"))
        chunk(b"tEXt", b"Software\0" + SOFTWARE.encode())
        chunk(b"tEXt", RECORD_START + json.dumps(output.record(layout)).encode())
        # On filtered pictures, run-length matching packs nearly as well as a full search, and far sooner.
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        above = np.zeros(-(-width * samples * depth // 8), np.uint8)
        for index in slabs(pixels.shape, max(BAND_SAMPLES, width * samples)):
            rows = _row_bytes(pixels[index].reshape(-1, width * samples), depth)
            chunk(b"IDAT", packer.compress(_filtered(rows, above).tobytes()))
            above = rows[-1]
        chunk(b"IDAT", packer.flush())
        chunk(b"IEND", b"")
    return ()


def _row_bytes(rows: np.ndarray, depth: int) -> np.ndarray:
    if depth == 1:
        return np.packbits(rows > 0, axis=1)
    return np.ascontiguousarray(rows, rows.dtype.newbyteorder(">")).view(np.uint8)


def _filtered(rows: np.ndarray, above: np.ndarray) -> np.ndarray:
    """PNG's filter 2: each row as its difference from the row above."""
    lines = np.full((len(rows), rows.shape[1] + 1), 2, np.uint8)
    lines[0, 1:] = rows[0] - above
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    return lines
