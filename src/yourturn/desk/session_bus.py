"""Where the desktop's session bus is."""

import os
import sys
from urllib.parse import quote


def address() -> str | None:
    if sys.platform in ("darwin", "win32"):
        return None
    socket = os.path.join(os.environ.get("XDG_RUNTIME_DIR") or os.devnull, "bus")
    usual = f"unix:path={quote(socket)}" if os.path.exists(socket) else None
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or usual
