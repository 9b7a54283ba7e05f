"""Where yourturn keeps its own files."""

import os
import sys
from pathlib import Path


class Paths:
    def __init__(self, settings: Path, state: Path) -> None:
        self.settings, self.state = settings, state
        self.ledger = state / "ledger.sqlite"
        self.lock = state / "monitor.lock"
        self.log = state / "monitor.log"
        self.snapshot = state / "status.json"
        self.inbox = state / "inbox"
        self.refusal = state / "refusal"
        self.reports = state / "reports"
        self.statuslines = state / "statuslines"
        self.bindings = state / "bindings.json"
        self.permissions = state / "permissions.json"
        self.editors = state / "editors"
        self.visits = state / "visits.json"

    @classmethod
    def of_user(cls) -> "Paths":
        settings = Path(_folder("XDG_CONFIG_HOME", "~/.config"), "config.toml")
        return cls(settings, Path(state_folder()))


def state_folder() -> str:
    return _folder("XDG_STATE_HOME", "~/.local/state")


def _folder(variable: str, usual: str) -> str:
    """Gives the same folder as platformdirs, which is too slow to import for `report`."""
    if sys.platform == "win32":
        return _windows_folder()
    usual = "~/Library/Application Support" if sys.platform == "darwin" else usual
    chosen = os.environ.get(variable, "").strip()
    return os.path.join(chosen if os.path.isabs(chosen) else os.path.expanduser(usual), "yourturn")


def _windows_folder() -> str:
    """Returns a folder outside AppData, where a packaged app's children get a private copy.

    Up to 0.2.0 the folder was in AppData. Such a folder stays in use, even if it is a private copy,
    so that nothing has to be moved while a monitor runs.
    """
    import platformdirs

    local, own = platformdirs.user_config_path(), Path.home() / ".yourturn"
    for folder in (local / "yourturn", own):
        if os.path.isdir(folder):
            return str(folder)
    return str(min(local.glob("Packages/*/LocalCache/Local/yourturn"), default=own))
