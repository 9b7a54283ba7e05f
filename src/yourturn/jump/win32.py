"""Finds and raises windows on Windows. Its commands are `look PID` and `raise HANDLE`.

It is a program of its own, because a process can be attached to only one console, and it imports
nothing of ours, so that it starts quickly.
"""

import ctypes
import json
import sys
from ctypes import c_void_p
from typing import Any

_ROOT_OWNER, _RESTORE = 3, 9
_MAX_TITLE_LENGTH = 1024  # Characters.


class Desktop:
    def __init__(self, user32: Any, kernel32: Any) -> None:
        self._user, self._kernel = user32, kernel32

    def describe_windows(self, pid: int) -> dict[str, object]:
        handles = self._handles()
        windows = [(h, self._owner(h)[0], self._title(h)) for h in handles if self._is_shown(h)]
        facts = {"windows": windows, "foreground": self._user.GetForegroundWindow()}
        own, title = self._console(pid)
        if not (own and self._is_shown(window := self._root(own))):
            return facts | {"console": None}
        # Each pane's console has a hidden window, which Windows Terminal's window owns.
        panes = [h for h in handles if self._root(h) == window and self._kind(h) == self._kind(own)]
        others = [self._title_of_console(h) for h in panes if h != own] if own in panes else [None]
        console = {"window": window, "is_own": window == own, "kind": self._kind(window)}
        return facts | {"console": console | {"title": title, "others": others}}

    def bring_forward(self, window: int) -> str:
        """Raises the window. Returns the reason if that fails, and otherwise nothing."""
        user, handle = self._user, c_void_p(window)
        if not user.IsWindow(handle):
            return "its terminal has closed"
        if user.IsIconic(handle):
            user.ShowWindow(handle, _RESTORE)
        if user.SetForegroundWindow(handle):
            return ""
        # Only the process that had the last input may take the foreground, and a key or a toast
        # gave that input to another process. So send some input of our own.
        user.mouse_event(0, 0, 0, 0, None)  # This event moves and presses nothing.
        if user.SetForegroundWindow(handle):
            return ""
        threads = self._kernel.GetCurrentThreadId(), self._owner(user.GetForegroundWindow())[1]
        user.AttachThreadInput(*threads, True)
        worked = user.SetForegroundWindow(handle)
        user.AttachThreadInput(*threads, False)
        return "" if worked else "Windows refused to bring it to the front"

    def _handles(self) -> list[int]:
        """Returns the handle of every top-level window, from front to back."""
        found: dict[int, None] = {}
        last = None
        while last := self._user.FindWindowExW(None, c_void_p(last), None, None):
            if last in found:  # The windows were reordered during the walk.
                break
            found[last] = None
        return list(found)

    def _console(self, pid: int) -> tuple[int | None, str]:
        self._kernel.FreeConsole()
        if not self._kernel.AttachConsole(pid):
            return None, ""
        title = ctypes.create_unicode_buffer(_MAX_TITLE_LENGTH)
        self._kernel.GetConsoleTitleW(title, _MAX_TITLE_LENGTH)
        window = self._kernel.GetConsoleWindow()
        self._kernel.FreeConsole()
        return window, title.value

    def _title_of_console(self, window: int) -> str | None:
        """Returns a console's title, by attaching to the process that owns its window."""
        found, title = self._console(self._owner(window)[0])
        return title if found == window else None

    def _owner(self, window: int) -> tuple[int, int]:
        pid = ctypes.c_uint32()
        thread = self._user.GetWindowThreadProcessId(c_void_p(window), ctypes.pointer(pid))
        return pid.value, thread

    def _root(self, window: int) -> int:
        return int(self._user.GetAncestor(c_void_p(window), _ROOT_OWNER) or 0)

    def _is_shown(self, window: int) -> bool:
        return bool(self._user.IsWindowVisible(c_void_p(window)) and self._title(window))

    def _title(self, window: int) -> str:
        return _text(self._user.GetWindowTextW, window)

    def _kind(self, window: int) -> str:
        return _text(self._user.GetClassNameW, window)


def _text(function: Any, window: int) -> str:
    text = ctypes.create_unicode_buffer(_MAX_TITLE_LENGTH)
    function(c_void_p(window), text, _MAX_TITLE_LENGTH)
    return text.value


def main(desktop: Desktop, verb: str, number: str) -> None:
    if verb == "look":
        print(json.dumps(desktop.describe_windows(int(number))))
    elif why := desktop.bring_forward(int(number)):
        sys.exit(f"yourturn: {why}")


if __name__ == "__main__" and sys.platform == "win32":
    _user, _kernel = ctypes.WinDLL("user32"), ctypes.WinDLL("kernel32")
    for _name in ("GetForegroundWindow", "GetAncestor", "FindWindowExW"):
        getattr(_user, _name).restype = c_void_p
    _kernel.GetConsoleWindow.restype = c_void_p
    main(Desktop(_user, _kernel), *sys.argv[1:])
