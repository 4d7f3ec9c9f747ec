"""The build's own checks, on small folders and binaries made here."""

import hashlib
import json
import struct
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import mrfstudio

FOLDER = Path(__file__).parents[2] / "packaging"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(FOLDER)
    archives, audit, macos, targets, windows, edit_path = map(
        import_module, ("archives", "audit", "macos", "targets", "windows", "parts.edit_path")
    )


def test_the_pins_satisfy_the_project():
    pinned = dict(line.split("==") for line in targets.WHEEL_PINS.read_text().split())
    for needed in map(Requirement, targets.PROJECT["dependencies"]):
        assert pinned.get(canonicalize_name(needed.name), "0") in needed.specifier, "run packaging/pin.py"
    assert mrfstudio.__version__ == targets.VERSION


def audited(folder, files):
    clean = {"site/fine-1.dist-info/METADATA": "Name: fine\nVersion: 1\nLicense: MIT\n"}
    for name, content in (clean | {"site/fine-1.dist-info/LICENSE": "Do as you like."} | files).items():
        targets.write(folder / name, content)
    return audit.audit(folder, folder / "site")


def wheel(licence):
    return {"site/other-1.dist-info/METADATA": f"Name: other\nVersion: 1\n{licence}\n"}


def test_the_notices_hold_each_licence(tmp_path):
    files = wheel("License: LGPL-3.0-only OR GPL-2.0-only") | {"site/PySide6/Qt6Core.dll": ""}
    notices = audited(tmp_path, files)
    for words in ("fine 1: MIT", "Do as you like.", "Qt6Core.dll: LGPL", "LESSER GENERAL PUBLIC LICENSE"):
        assert words in notices


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (wheel("License-Expression: MIT AND GPL-2.0-only"), "other is under"),
        (wheel("License-Expression: (MIT OR Zlib OR 0BSD) AND GPL-2.0-only"), "other is under"),
        (wheel("License: CC-BY-NC-4.0"), "other is under"),
        (wheel(""), "no stated licence"),
        (
            {
                "packages/a/about.json": json.dumps(
                    {"name": "readline", "version": "8", "license": "GPL-3.0-only"}
                )
            },
            "readline is under",
        ),
        ({"site/imagecodecs.libs/libx265-1a.so.2": ""}, "libx265"),
        ({"site/imagecodecs/_heif.pyd": ""}, "_heif"),
        ({"site/PySide6/Qt6QuickTimeline.dll": ""}, "QuickTimeline"),
        ({"site/PySide6/plugins/platforminputcontexts/qtvirtualkeyboardplugin.dll": ""}, "virtualkeyboard"),
        ({"site/fine/borrowed.py": "# under the terms of the GNU General\n Public License"}, "borrowed.py"),
        ({"site/fine/terms.txt": "For Non-Commercial use only"}, "terms.txt"),
        ({"lib/lib-dynload/readline.so": "\0libreadline.so.8\0"}, "libreadline"),
    ],
)
def test_the_audit_refuses(tmp_path, files, fault):
    with pytest.raises(targets.BuildError, match=fault):
        audited(tmp_path, files)


def mac_binary(processor=0x0100000C, library=b"/usr/lib/libz.dylib", system=12):
    commands = struct.pack("<3I12x40s", 0xC, 64, 24, library) + struct.pack(
        "<4I8x", 0x32, 24, 1, system << 16
    )
    commands += struct.pack("<4I", 0x1D, 16, 5000, 0)
    code = (struct.pack("<IIIII12x", 0xFEEDFACF, processor, 0, 6, 3) + commands).ljust(5000, b"\1")
    directory = struct.pack(">I12xI8xIIBBxB", 0xFADE0C02, 40, 2, 5000, 32, 2, 12)
    hashes = hashlib.sha256(code[:4096]).digest() + hashlib.sha256(code[4096:]).digest()
    return code + struct.pack(">5I", 0xFADE0CC0, 0, 1, 0, 20) + directory + hashes


def test_a_universal_binary_keeps_its_arm_half(tmp_path):
    intel, arm = mac_binary(0x01000007), mac_binary()
    parts = struct.pack(">10I", 0x01000007, 0, 48, len(intel), 0, 0x0100000C, 0, 48 + len(intel), len(arm), 0)
    (tmp_path / "a.so").write_bytes(struct.pack(">2I", 0xCAFEBABE, 2) + parts + intel + arm)
    assert macos.thin_and_check(tmp_path).startswith("1 ")
    assert (tmp_path / "a.so").read_bytes() == arm


@pytest.mark.parametrize(
    ("binary", "fault"),
    [
        (mac_binary(0x01000007), "not for arm64"),
        (mac_binary()[:4999] + b"\2" + mac_binary()[5000:], "signature"),
        (mac_binary(library=b"@rpath/libgone.dylib"), "libgone"),
        (mac_binary(library=b"/opt/homebrew/a.so"), "homebrew"),
        (mac_binary(system=14), "macOS 14"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mac_binary_that_would_not_load_is_refused(tmp_path, binary, fault):
    (tmp_path / "a.so").write_bytes(binary)
    with pytest.raises(targets.BuildError, match=fault):
        macos.thin_and_check(tmp_path)


def test_a_zip_keeps_links_and_programs(tmp_path):
    targets.write(tmp_path / "app" / "run", "go", executable=True)
    (tmp_path / "app" / "link").symlink_to("run")
    with zipfile.ZipFile(archives.pack_zip(tmp_path / "app", tmp_path / "a.zip", quick=True)) as packed:
        found = {each.filename: (each.external_attr >> 16, packed.read(each)) for each in packed.infolist()}
    assert found == {"app/link": (0o120755, b"run"), "app/run": (0o100755, b"go")}


def test_the_uninstaller_names_each_file_before_its_folder(tmp_path):
    targets.write(tmp_path / "python" / "a$b.py", "")
    assert windows.removals_for(tmp_path) == 'Delete "$INSTDIR\\python\\a$$b.py"\nRMDir "$INSTDIR\\python"\n'


@pytest.mark.parametrize("path", ["", r"%A%\bin;", r"C:\x;;C:\MRF Studio 2", "C:\\long;" * 900])
def test_the_path_is_put_back_as_it_was(path):
    added = edit_path.edited(path, r"C:\MRF Studio", True)
    assert added.split(";").count(r"C:\MRF Studio") == 1
    assert edit_path.edited(added, r"C:\MRF Studio", True) == added
    assert edit_path.edited(added, r"c:\mrf studio", False) == path
