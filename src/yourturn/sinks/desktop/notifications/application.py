"""Installs a desktop entry, so that GNOME sends an activation token with a click on a card.

From GNOME 46.0 to 49.0, `_emitActivationToken` in gnome-shell's `js/ui/notificationDaemon.js` does
nothing unless the sender is an installed app. But `_onNameVanished` removes an app's notifications
when their sender disconnects, and `_getApp` also looks for an entry named after the sender. So this
entry is not called `yourturn`, and a message that must outlive the process leaves out the hint that
names the entry.
"""

import contextlib
from pathlib import Path

from yourturn.system import files

NAME = "yourturn-alerts"
ICON = str(Path(__file__).with_name("icon.png"))


def install() -> None:
    """Writes the entry. If that fails, cards still show, but a click may not raise a window."""
    import platformdirs

    path = platformdirs.user_data_path("applications") / f"{NAME}.desktop"
    icon = ICON.replace("\\", "\\\\") if ICON.isprintable() else ""
    lines = [
        "[Desktop Entry]",
        "Type=Application",
        "Name=yourturn",
        f"Icon={icon}",
        "Exec=true",  # GLib ignores an entry whose program it cannot find.
        "NoDisplay=true",
        "X-GNOME-UsesNotifications=true",
    ]
    content = "".join(f"{line}\n" for line in lines).encode()
    with contextlib.suppress(OSError):
        if not (path.is_file() and files.read(path) == content):  # Each write makes GNOME reload.
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write(path, content, mode=0o644)
