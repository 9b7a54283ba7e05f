"""Where yourturn keeps its own files."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import platformdirs

from yourturn.quick import state_folder


class Paths(NamedTuple):
    settings: Path
    state: Path

    @classmethod
    def of_user(cls) -> Paths:
        settings = platformdirs.user_config_path("yourturn", appauthor=False) / "config.toml"
        return cls(settings, Path(state_folder()))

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
    def reports(self) -> Path:
        return self.state / "reports"

    @property
    def visits(self) -> Path:
        return self.state / "visits.json"

    @property
    def inbox(self) -> Path:
        return self.state / "inbox"
