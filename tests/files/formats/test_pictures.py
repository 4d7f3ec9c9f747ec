"""PNG, JPEG and BMP, and TIFF where it holds an everyday picture."""

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageCms
import PIL.ImageOps
import pytest

from mrfstudio import FileError
from mrfstudio.files import Image, read, write


def seen(path, mode=None):
    with PIL.Image.open(path) as picture:
        return np.array(PIL.ImageOps.exif_transpose(picture).convert(mode))


@pytest.mark.parametrize("samples", [2, 3, 4])
def test_sixteen_bit_colour_png(tmp_path, noise, samples):
    pixels = noise((7, 9, samples), "uint16")
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    image = read(tmp_path / "a.png")
    saved = write(tmp_path / "b.png", image.data * 1.0, image)
    np.testing.assert_array_equal(imagecodecs.png_decode(saved.path.read_bytes()), pixels, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".bmp"])
def test_a_picture_of_several_bands(tmp_path, noise, suffix):
    image = Image.from_array(noise((900, 1000, 3)))
    np.testing.assert_array_equal(seen(write(tmp_path / f"a{suffix}", image.data, image).path), image.data)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_picture_opens_and_saves_upright(tmp_path, noise, any_size, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(noise((6, 9, 3))).save(tmp_path / f"a{suffix}", exif=exif, dpi=(100, 200))
    image = read(tmp_path / f"a{suffix}")
    assert image.carried.dpi == pytest.approx((100, 200) if orientation < 5 else (200, 100), rel=1e-3)
    saved = write(tmp_path / "b.png", image.data, image)
    np.testing.assert_array_equal(seen(saved.path), seen(tmp_path / f"a{suffix}"))


@pytest.mark.parametrize("source", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("target", [".png", ".jpg", ".tif"])
def test_resolution_profile_and_exif_are_kept(tmp_path, noise, source, target):
    icc = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
    exif = PIL.Image.Exif()
    exif[271] = "Camera maker"
    PIL.Image.fromarray(noise((6, 9, 3))).save(
        tmp_path / f"a{source}", dpi=(300, 300), icc_profile=icc, exif=exif
    )
    image = read(tmp_path / f"a{source}")
    assert image.pixel_size is None
    with PIL.Image.open(write(tmp_path / f"b{target}", image.data, image).path) as picture:
        assert picture.info["icc_profile"] == icc
        assert tuple(map(float, picture.info["dpi"])) == pytest.approx((300, 300), rel=1e-4)
        assert picture.getexif().get(271) == "Camera maker" or ".tif" in (source, target)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".gif", ".tif"])
@pytest.mark.parametrize("grey", [False, True])
def test_a_palette_gives_the_picture(tmp_path, noise, any_size, suffix, grey):
    picture = PIL.Image.fromarray(noise((6, 9)))
    picture.putpalette(noise(256).repeat(3) if grey else noise(768))
    picture.save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read(tmp_path / f"a{suffix}").data, picture.convert("L" if grey else "RGB"))


@pytest.mark.parametrize(
    ("suffix", "mode"), [(".jpg", "CMYK"), (".tif", "CMYK"), (".tif", "YCbCr"), (".tif", "LAB")]
)
def test_other_colour_spaces_give_the_picture(tmp_path, noise, any_size, suffix, mode):
    picture = PIL.Image.frombytes(mode, (9, 6), noise(216).tobytes())
    picture.save(tmp_path / f"a{suffix}")
    expected = seen(tmp_path / "a.jpg", "RGB") if suffix == ".jpg" else np.array(picture.convert("RGB"))
    np.testing.assert_allclose(np.asarray(read(tmp_path / f"a{suffix}").data, int), expected, atol=1)


@pytest.mark.parametrize("source", [".png", ".bmp", ".tif", ".fax.tif"])
@pytest.mark.parametrize("target", [".png", ".bmp", ".tif"])
def test_one_bit_stays_one_bit_while_the_result_is_two_valued(tmp_path, noise, source, target):
    ink = noise((13, 21)) > 128
    PIL.Image.fromarray(ink).save(
        tmp_path / f"a{source}", **{"compression": "group4"} if "fax" in source else {}
    )
    image = read(tmp_path / f"a{source}")
    np.testing.assert_array_equal(image.data, ink * np.uint8(255), strict=True)
    np.testing.assert_array_equal(
        seen(write(tmp_path / f"b{target}", image.data * 1.0, image).path), ink, strict=True
    )
    grey = write(tmp_path / f"c{target}", image.data * 0.8, image)
    assert (seen(grey.path).max(), "shades of grey" in grey.notes[0]) == (204, True)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_half_a_picture_is_refused(tmp_path, noise, cut, any_size, suffix):
    path = tmp_path / f"a{suffix}"
    PIL.Image.fromarray(noise((64, 64))).save(path)
    cut(path, path.stat().st_size * 0.7)
    with pytest.raises(FileError, match="cut short"):
        read(path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_a_picture_beyond_pillows_own_limit(tmp_path, monkeypatch, suffix):
    PIL.Image.new("L", (2048, 2100), 9).save(tmp_path / f"a{suffix}")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 1 << 21)
    assert read(tmp_path / f"a{suffix}").data.mean() == 9


@pytest.mark.parametrize(
    ("suffix", "shape", "dtype"),
    [(".pgm", (6, 9), "uint16"), (".ppm", (6, 9, 3), "uint8"), (".webp", (6, 9, 3), "uint8")],
)
def test_other_everyday_formats(tmp_path, noise, suffix, shape, dtype):
    PIL.Image.fromarray(noise(shape, dtype)).save(tmp_path / f"a{suffix}", lossless=True)
    np.testing.assert_array_equal(read(tmp_path / f"a{suffix}").data, noise(shape, dtype), strict=True)
