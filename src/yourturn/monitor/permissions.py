"""Reports the monitor's macOS permissions. A command cannot, as it has its terminal's."""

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
    # Whether the monitor may control the app. None until the person has been asked.
    automation: bool | None


def report(path: Path, app: str) -> None:
    """Writes the permissions to `path`. It blocks, but never prompts the person."""
    consent = automation.consent_to(Bundle(app, app), System()) if app else None
    files.write(path, msgspec.json.encode(Permissions(quiet.on_macos(Path.home()), consent)))
