"""Keeps bindings and placements across a restart, since an ended process cannot be found again."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from yourturn.scan.binding import Binding
from yourturn.scan.placements import KEPT_FOR, Placement
from yourturn.system import files

_T = TypeVar("_T")


class _File(Generic[_T]):
    def __init__(
        self,
        path: Path | None,
        kind: type[dict[str, dict[str, _T]]],
        date: Callable[[_T], float],
        *,
        read_only: bool,
    ) -> None:
        self._path = None if read_only else path
        self._saved: dict[str, dict[str, _T]] = {}  # By profile, then session.
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._saved = msgspec.json.decode(files.read(path), type=kind) if path else {}
        self.by_profile: defaultdict[str, dict[str, _T]] = defaultdict(dict)
        for profile, values in self._saved.items():
            oldest = max(map(date, values.values()), default=0.0) - KEPT_FOR
            self.by_profile[profile] = {
                s: each for s, each in values.items() if date(each) > oldest
            }

    def save(self) -> None:
        current = {profile: values for profile, values in self.by_profile.items() if values}
        if self._path and current != self._saved:
            self._saved = {profile: dict(values) for profile, values in current.items()}
            with contextlib.suppress(OSError):  # The ledger already reports a full disk.
                files.write(self._path, msgspec.json.encode(current))


class StoredBindings:
    """The files of bindings and placements, which hold only ids, pids, times and folders.

    If they are missing, the agents' own files decide alone.
    """

    def __init__(self, path: Path | None = None, *, read_only: bool = False) -> None:
        self.bindings = _File(
            path, dict[str, dict[str, Binding]], lambda each: each.bound_at, read_only=read_only
        )
        self.placements = _File(
            path and path.with_name("containers.json"),
            dict[str, dict[str, Placement]],
            lambda each: each.seen_at,
            read_only=read_only,
        )

    def save(self) -> None:
        self.bindings.save()
        self.placements.save()
