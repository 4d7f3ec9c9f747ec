"""`edit_path.py add|remove user|machine FOLDER`, for the Windows installer. Other entries stay as they are."""

import contextlib
import ctypes
import sys


def edited(path: str, folder: str, wanted: bool) -> str:
    entries = [entry for entry in path.split(";") if entry.lower() != folder.lower()] if path else []
    return ";".join(entries + [folder] * wanted)


def main(verb: str, scope: str, folder: str) -> None:
    import winreg

    root, name = {
        "user": (winreg.HKEY_CURRENT_USER, "Environment"),
        "machine": (
            winreg.HKEY_LOCAL_MACHINE,
            r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment",
        ),
    }[scope]
    with winreg.CreateKeyEx(root, name, access=winreg.KEY_QUERY_VALUE | winreg.KEY_SET_VALUE) as key:
        path, kind = "", winreg.REG_EXPAND_SZ
        with contextlib.suppress(FileNotFoundError):
            path, kind = winreg.QueryValueEx(key, "Path")
        winreg.SetValueEx(key, "Path", 0, kind, edited(path, folder, verb == "add"))
    # Tell Explorer, so that the next terminal has it.
    every_window, setting_changed, skip_hung = ctypes.c_void_p(0xFFFF), 0x1A, 2
    ctypes.windll.user32.SendMessageTimeoutW(
        every_window, setting_changed, None, "Environment", skip_hung, 2000, None
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
