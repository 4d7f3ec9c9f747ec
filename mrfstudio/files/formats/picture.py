"""JPEG, BMP and the other everyday formats, through Pillow."""

import json
import struct
from typing import Any

import numpy as np
import PIL.Image
from PIL import BmpImagePlugin, GifImagePlugin, JpegImagePlugin, PpmImagePlugin, WebPImagePlugin
from PIL.ExifTags import Base as Tag

from mrfstudio.files.appearance import Conversion, from_ink, through_palette, upright
from mrfstudio.files.image import Carried, Image
from mrfstudio.files.lazy import BAND_SAMPLES, slabs
from mrfstudio.files.output import Output
from mrfstudio.files.record import KEY, apply_record
from mrfstudio.files.source import ANY_RATIO, Source
from mrfstudio.files.targets import picture_layout

# By first byte: the decoder, and the most pixels that a byte of its files can hold. PIL.Image.open would
# refuse large pictures by a limit that is global to the process; we have our own.
DECODERS: dict[bytes, tuple[Any, int]] = {
    b"\xff": (JpegImagePlugin.JpegImageFile, 600),
    b"B": (BmpImagePlugin.BmpImageFile, 200),
    b"G": (GifImagePlugin.GifImageFile, 3000),
    b"R": (WebPImagePlugin.WebPImageFile, 100 * ANY_RATIO),
    b"P": (PpmImagePlugin.PpmImageFile, 8),
}
RECORD_START = KEY.encode() + b"\0"
LONGEST_SEGMENT = 65_000


def read(source: Source) -> Image:
    decoder, ratio = DECODERS[source.file.read(0, 1)]
    with source.path.open("rb") as file:
        picture = decoder(file)
        count = picture.width * picture.height
        if picture.format == "BMP" and picture.info["compression"] not in (1, 2):  # Not run-length coded.
            ratio = 8
        source.check_claim(count, source.size, ratio)
        source.check_decoded_whole(count * len(picture.getbands()))
        animated = getattr(picture, "is_animated", False)
        data = _pixels(picture)
    orientation, exif = split_exif(picture.info.get("exif"))
    dpi = tuple(map(float, picture.info.get("dpi", (0, 0))))
    if picture.format == "JPEG" and not picture.info.get("jfif_unit") and dpi == (72, 72):
        dpi = (0, 0)  # Pillow's default, not the file's.
    carried = Carried(
        icc=picture.info.get("icc_profile"),
        dpi=(dpi[0], dpi[1]) if min(dpi) > 0 else None,
        exif=exif,
        one_bit=picture.mode == "1"
        or (picture.mode == "P" and set(picture.getpalette()) == {0, 255} and data.ndim == 2),
    )
    notes = ("Only the first picture of this animation was opened.",) * animated
    comments = [text for name, text in getattr(picture, "applist", ()) if name == "COM"]
    record = b"".join(text.removeprefix(RECORD_START) for text in comments if text.startswith(RECORD_START))
    return upright(
        apply_record(Image(data, "YXS"[: data.ndim], notes=notes, carried=carried), record), orientation
    )


def _pixels(picture: Any) -> np.ndarray:
    """Copied a band at a time: Pillow's own export holds the picture three times over."""
    mode = {"1": "L", "P": "RGBA" if "transparency" in picture.info else "P"}.get(picture.mode, picture.mode)
    convert: Conversion = np.asarray
    if mode == "P":
        convert = through_palette(np.array(picture.getpalette(), np.uint8).reshape(-1, 3))
    elif mode == "CMYK":
        convert = from_ink(picture.info.get("icc_profile"))

    def band(top: int, rows: int) -> np.ndarray:
        part = picture.crop((0, top, picture.width, min(top + rows, picture.height))).convert(mode)
        return convert(np.asarray(part).reshape(part.height * part.width, -1)).reshape(
            part.height, part.width, -1
        )

    first, rows = band(0, 1), max(1, BAND_SAMPLES // picture.width)
    # Pillow widens a 16-bit PGM to 32 bits.
    data = np.empty((picture.height, *first.shape[1:]), np.uint16 if mode == "I" else first.dtype)
    for top in range(0, picture.height, rows):
        data[top : top + rows] = band(top, rows)
    return data[..., 0] if data.shape[2] == 1 else data


def split_exif(block: bytes | None) -> tuple[object, bytes | None]:
    """The orientation, and the rest of the EXIF without it or the thumbnail, which would both be stale."""
    orientation, exif = 1, PIL.Image.Exif()
    try:
        exif.load(block or b"")
        orientation = exif.pop(Tag.Orientation, 1)
        return orientation, exif.tobytes() if exif else None
    except Exception:  # Cameras write all sorts, and no viewer refuses a photo for its EXIF.
        return orientation, None


def write(output: Output) -> tuple[str, ...]:
    layout, exif = picture_layout(output.like), output.like.carried.exif
    pixels = output.stored(layout)
    height, width, samples = (layout.sizes.get(axis, 1) for axis in "YXS")
    picture = PIL.Image.new("RGB" if samples == 3 else "L", (width, height))
    top = 0
    for index in slabs(pixels.shape, max(BAND_SAMPLES, width * samples)):
        band = pixels[index].reshape(-1, *(width, 3)[: 1 + (samples == 3)])
        picture.paste(PIL.Image.fromarray(band), (0, top))
        top += len(band)
    dpi = output.dpi(layout)
    options: dict[str, Any] = {"dpi": dpi} if dpi and min(dpi) >= 1 and max(dpi) < 2**16 - 1 else {}
    if output.name.lower().endswith(".bmp"):
        (picture.convert("1") if output.one_bit else picture).save(output.path, "BMP", **options)
        return ("BMP has no place for the recipe, calibration or a colour profile. PNG and TIFF keep them.",)
    record = json.dumps(output.record(layout)).encode()
    parts = [
        RECORD_START + record[at : at + LONGEST_SEGMENT] for at in range(0, len(record), LONGEST_SEGMENT)
    ]
    picture.save(
        output.path,
        "JPEG",
        quality=95,
        subsampling="4:4:4",
        icc_profile=output.icc(layout),
        exif=exif if exif and len(exif) <= LONGEST_SEGMENT else b"",
        extra=b"".join(b"\xff\xfe" + struct.pack(">H", len(part) + 2) + part for part in parts),
        **options,
    )
    return ("JPEG changes the pixels slightly. PNG and TIFF keep them exactly.",)
