"""What macOS lets the monitor do. Only it can find out, as a command has its terminal's rights."""

from pathlib import Path

import msgspec
from msgspec import Struct

from yourturn.jump import automation
from yourturn.jump.system import System
from yourturn.system import files
from yourturn.system.bundles import Bundle
from yourturn.system.desktop_state import quiet


class Permissions(Struct, frozen=True):
    focus: bool | None  # Whether a Focus is on. None if that cannot be read.
    automation: bool | None  # Whether it may control the app. None until the person is asked.


def report(path: Path, app: str) -> None:
    """Blocks, and asks the person nothing."""
    consent = automation.consent_to(Bundle(app, app), System()) if app else None
    files.write(path, msgspec.json.encode(Permissions(quiet.on_macos(Path.home()), consent)))
