"""Keeps bindings across a restart, since a process that ends meanwhile cannot be found again."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from pathlib import Path

import msgspec

from yourturn.scan.binding import Binding
from yourturn.system import files

_KEPT_FOR = 7 * 86_400.0  # Seconds, for a session that is never seen again.
_Bindings = dict[str, dict[str, Binding]]  # By profile, then session.


class StoredBindings:
    """They hold ids, pids and times only. Without the file, a session's files alone decide."""

    def __init__(self, path: Path | None = None, *, read_only: bool = False) -> None:
        self._path = None if read_only else path
        self._saved: _Bindings = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._saved = msgspec.json.decode(files.read(path), type=_Bindings) if path else {}
        self.by_profile: defaultdict[str, dict[str, Binding]] = defaultdict(dict)
        for profile, bindings in self._saved.items():
            newest = max((binding.bound_at for binding in bindings.values()), default=0.0)
            recent = {s: b for s, b in bindings.items() if b.bound_at > newest - _KEPT_FOR}
            self.by_profile[profile] = recent

    def save(self) -> None:
        current = {profile: bindings for profile, bindings in self.by_profile.items() if bindings}
        if self._path and current != self._saved:
            self._saved = {profile: dict(bindings) for profile, bindings in current.items()}
            with contextlib.suppress(OSError):  # The ledger tells of a full disk.
                files.write(self._path, msgspec.json.encode(current))
