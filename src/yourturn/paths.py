"""Where yourturn keeps its own files."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from yourturn.quick import settings_folder, state_folder


class Paths(NamedTuple):
    settings: Path
    state: Path

    @classmethod
    def of_user(cls) -> Paths:
        return cls(Path(settings_folder(), "config.toml"), Path(state_folder()))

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
