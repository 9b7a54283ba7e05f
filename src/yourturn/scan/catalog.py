"""Reads a desktop app's own records of its sessions: their titles, and which are archived."""

from __future__ import annotations

import contextlib
import glob
import heapq
import os
import sys

from yourturn.providers.contract import Catalog, Filed
from yourturn.providers.records import NotUnderstoodError
from yourturn.scan.lines import decode

_NEWEST = 200  # Files. A session that can alert is among the latest that the app has touched.
_LONGEST = 2**22  # Bytes.


class CatalogIndex:
    """Read on demand, and only while one of the app's sessions is listed."""

    def __init__(self, catalog: Catalog) -> None:
        self.filed: dict[str, Filed] = {}
        self._catalog = catalog
        self._files: dict[tuple[int, int, str], Filed | None] = {}

    def read(self) -> set[str]:
        """Returns the sessions whose record has changed."""
        stamps = heapq.nlargest(_NEWEST, self._stamps())
        self._files = {s: self._files[s] if s in self._files else self._parse(s[2]) for s in stamps}
        # Several records can share a session. The newest that is not archived speaks for it.
        ranked = sorted(filter(None, self._files.values()), key=lambda f: (not f.archived, f.at))
        old, self.filed = self.filed, {filed.session: filed for filed in ranked}
        return {s for s in old.keys() | self.filed.keys() if old.get(s) != self.filed.get(s)}

    def _stamps(self) -> list[tuple[int, int, str]]:
        stamps = []
        for pattern in self._catalog.patterns.get(sys.platform, ()):
            for path in glob.glob(os.path.join(glob.escape(os.path.expanduser("~")), pattern)):
                with contextlib.suppress(OSError):
                    status = os.stat(path)
                    if 0 < status.st_size <= _LONGEST:
                        stamps.append((status.st_mtime_ns, status.st_size, path))
        return stamps

    def _parse(self, path: str) -> Filed | None:
        with contextlib.suppress(OSError, NotUnderstoodError), open(path, "rb") as file:
            return self._catalog.parse(decode(file.read()))
        return None
