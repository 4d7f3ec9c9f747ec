"""`python packaging/pin.py` brings pins/ into line with pyproject.toml. `--upgrade` also moves what still fits."""

import json
import sys

from targets import (
    CONDA_FORGE,
    HERE,
    LINUX,
    PYTHON,
    ROOT,
    TARGETS,
    WHEEL_PINS,
    WINDOWS,
    WORK,
    Target,
    run,
    wheel_options,
)

# Qt's X11 plugin needs these, and many desktops lack them.
XCB = ["xcb-util", *(f"xcb-util-{part}" for part in ("cursor", "image", "keysyms", "renderutil", "wm"))]
# readline and ld are GPL. The rest serve parts of Python that are left out, or come with every system.
LEFT_OUT = {
    *("readline", "ld_impl_linux-64", "ncurses", "tk", "libnsl", "libxcrypt", "libpython", "tzdata"),
    *("pip", "setuptools", "wheel", "packaging", "ca-certificates", "libgomp", "_openmp_mutex", "libgcc-ng"),
    *("vc", "libuuid", "zstd", "libxcb", "xorg-libxau", "xorg-libxdmcp", "pthread-stubs"),
}


def pin_python(target: Target) -> None:
    wanted = [f"python={PYTHON}", *(XCB if target is LINUX else [])]
    place = ("--prefix", WORK / "unused", "--platform", target.conda)
    plan = json.loads(
        run("micromamba", "create", "--yes", "--dry-run", "--json", *place, *CONDA_FORGE, *wanted)
    )
    kept = [each for each in plan["actions"]["LINK"] if each["name"] not in LEFT_OUT]
    target.pins.write_text("".join(sorted("{name}={version}={build}\n".format(**each) for each in kept)))


def pin_wheels(*options: str) -> None:
    """One list serves every system. Windows needs the most, and the build fails where a wheel is missing."""
    run(
        *("uv", "pip", "compile", ROOT / "pyproject.toml", "--constraint", HERE / "pins" / "limits.txt"),
        *(*wheel_options(WINDOWS), "--no-header", "--no-annotate", "--output-file", WHEEL_PINS, *options),
    )


if __name__ == "__main__":
    pin_wheels(*sys.argv[1:])
    for each_target in TARGETS.values():
        if "--upgrade" in sys.argv or not each_target.pins.exists():
            pin_python(each_target)
