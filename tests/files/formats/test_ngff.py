import json
import pickle

import numpy as np
import pytest
import zarr

from mrfstudio import FileError
from mrfstudio.files import Image, read, write

pytestmark = pytest.mark.usefixtures("any_size")


def add_image(group, pixels, version):
    axes = [
        {"name": "t", "unit": "millisecond"},
        {"name": "c"},
        *({"name": n, "unit": "nanometer"} for n in "zyx"),
    ]
    dataset = {
        "path": "0",
        "coordinateTransformations": [{"type": "scale", "scale": [500, 1, 900, 250, 250]}],
    }
    channels = [{"label": "GFP", "color": "00FF00"}, {"label": "RFP", "color": "FF0000"}]
    attributes = {"multiscales": [{"axes": axes, "datasets": [dataset]}], "omero": {"channels": channels}}
    group.update_attributes({"ome": attributes} if version == 3 else attributes)
    group.create_array("0", data=pixels, chunks=(1, 1, 1, 4, 4))


@pytest.mark.parametrize("version", [2, 3])
def test_a_plate_of_images(tmp_path, noise, version):
    pixels = noise((2, 2, 1, 6, 7), "uint16")
    plate = zarr.create_group(tmp_path / "plate.zarr", zarr_format=version)
    add_image(plate.create_group("A/2/0"), pixels * 0, version)
    add_image(plate.create_group("A/10/0"), pixels, version)
    image = read(tmp_path / "plate.zarr" / (".zgroup" if version == 2 else "zarr.json"), series=1)
    assert (image.series_names, image.axes) == (("A/2/0", "A/10/0"), "TCYX")
    assert (image.pixel_size, image.frame_interval) == ({"Y": 0.25, "X": 0.25}, 0.5)
    assert (image.channel_names, image.channel_colours) == (("GFP", "RFP"), ("#00ff00", "#ff0000"))
    np.testing.assert_array_equal(image.data, pixels[:, :, 0])


@pytest.mark.parametrize("version", [2, 3])
def test_a_bare_array(tmp_path, noise, version):
    zarr.create_array(tmp_path / "a.zarr", data=noise((3, 8, 9), "int16").astype(">i2"), zarr_format=version)
    image = read(tmp_path / "a.zarr")
    assert (image.axes, image.axes_guessed) == ("ZYX", True)
    np.testing.assert_array_equal(image.data[...], noise((3, 8, 9), "int16"), strict=True)


def test_what_napari_reads(tmp_path, noise):
    image = Image(
        noise((2, 2, 9, 4301)), "ZCYX", {"X": 0.5, "Y": 0.5, "Z": 2}, None, ("a", "b"), ("#ff00ff", "#00ff00")
    )
    group = zarr.open_group(write(tmp_path / "a.ome.zarr", image.data, image).path, mode="r")
    (scales,) = group.attrs["multiscales"]
    assert [(axis["name"], axis.get("unit")) for axis in scales["axes"]] == [
        ("c", None),
        *((name, "micrometer") for name in "zyx"),
    ]
    assert [(each["label"], each["color"]) for each in group.attrs["omero"]["channels"]] == [
        ("a", "FF00FF"),
        ("b", "00FF00"),
    ]
    for step, dataset in zip((1, 2, 4), scales["datasets"], strict=True):
        assert dataset["coordinateTransformations"] == [
            {"type": "scale", "scale": [1, 2, step / 2, step / 2]}
        ]
        np.testing.assert_array_equal(
            group[dataset["path"]][...], image.data.swapaxes(0, 1)[..., ::step, ::step]
        )
    assert read(tmp_path / "a.ome.zarr").preview(np.s_[1, 0, ::8, ::8]).shape == (2, 538)


@pytest.mark.parametrize("codec", ["pickle", "base64"])
def test_only_known_codecs_run(tmp_path, codec):
    zarr.create_array(tmp_path / "a.zarr", shape=(2, 2), dtype="u1", zarr_format=2, compressors=None)
    description = tmp_path / "a.zarr/.zarray"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"compressor": {"id": codec}}))
    (tmp_path / "a.zarr/0.0").write_bytes(pickle.dumps(b"1234"))
    with pytest.raises(FileError, match=repr(codec)):
        read(tmp_path / "a.zarr")
