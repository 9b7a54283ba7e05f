"""The few calls that finding and raising a window takes on Windows: `look PID`, `raise HANDLE`."""

import sys

if sys.platform == "win32":
    import ctypes
    import json
    from ctypes import wintypes

    _user, _kernel = ctypes.WinDLL("user32"), ctypes.WinDLL("kernel32")
    for _function in (_user.GetForegroundWindow, _user.GetAncestor, _kernel.GetConsoleWindow):
        _function.restype = wintypes.HWND
    _ROOT_OWNER, _RESTORE = 3, 9

    def _console(pid: int) -> int | None:
        """Windows Terminal makes its window the owner of each tab's hidden console window."""
        _kernel.FreeConsole()
        if not _kernel.AttachConsole(pid):
            return None
        owner: int | None = _user.GetAncestor(
            wintypes.HWND(_kernel.GetConsoleWindow()), _ROOT_OWNER
        )
        _kernel.FreeConsole()
        handle = wintypes.HWND(owner)
        return (
            owner if _user.IsWindowVisible(handle) and _user.GetWindowTextLengthW(handle) else None
        )

    def _windows() -> list[tuple[int, int]]:
        found = []

        def visit(number: int, _: int) -> bool:
            handle, pid = wintypes.HWND(number), wintypes.DWORD()
            if _user.IsWindowVisible(handle) and _user.GetWindowTextLengthW(handle):
                _user.GetWindowThreadProcessId(handle, ctypes.byref(pid))
                found.append((number, pid.value))
            return True

        _user.EnumWindows(
            ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(visit), 0
        )
        return found

    def main(verb: str, number: str) -> None:
        if verb == "look":
            facts = {"windows": _windows(), "foreground": _user.GetForegroundWindow()}
            print(json.dumps(facts | {"console": _console(int(number))}))
            return
        handle = wintypes.HWND(int(number))
        if _user.IsIconic(handle):
            _user.ShowWindow(handle, _RESTORE)
        if not _user.SetForegroundWindow(handle):
            sys.exit("Windows refused to bring it to the front")

    if __name__ == "__main__":
        main(*sys.argv[1:])
