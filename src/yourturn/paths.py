"""Where yourturn keeps its own files."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import platformdirs


class Paths(NamedTuple):
    settings: Path
    state: Path

    @classmethod
    def of_user(cls) -> Paths:
        folders = platformdirs.PlatformDirs("yourturn", appauthor=False)
        return cls(folders.user_config_path / "config.toml", folders.user_state_path)

    @property
    def ledger(self) -> Path:
        return self.state / "ledger.sqlite"

    @property
    def lock(self) -> Path:
        return self.state / "monitor.lock"

    @property
    def snapshot(self) -> Path:
        return self.state / "status.json"

    @property
    def visits(self) -> Path:
        return self.state / "visits.json"

    @property
    def inbox(self) -> Path:
        return self.state / "inbox"
