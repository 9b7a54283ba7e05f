"""Follows the file in which an agent lists its sessions' titles."""

from __future__ import annotations

import os

from yourturn.providers.contract import Titles
from yourturn.providers.records import NotUnderstoodError
from yourturn.scan.lines import Cursor, Skipped

_WINDOW = 2**18  # Bytes: about 2,000 titles. Older sessions go by their prompt.


class TitleIndex:
    """Read on demand, never watched: busy databases lie beside it."""

    def __init__(self, root: str, titles: Titles, skipped: Skipped) -> None:
        self._path, self._parse, self._skipped = (
            os.path.join(root, titles.file),
            titles.parse,
            skipped,
        )
        self._cursor = Cursor(skipped)
        self.titles: dict[str, str] = {}

    def read(self) -> set[str]:
        """Returns the sessions that have a new title."""
        news: dict[str, str] = {}
        try:
            with open(self._path, "rb", buffering=0) as file:
                size = os.fstat(file.fileno()).st_size
                if size - self._cursor.searched > _WINDOW or not self._cursor.fits(file):
                    self._cursor = Cursor(self._skipped, max(0, size - _WINDOW))
                for record in self._cursor.records(file, size):
                    try:
                        news.update([self._parse(record)])
                    except NotUnderstoodError as fault:
                        self._skipped.add(fault)
        except OSError:
            pass  # Titles are a courtesy, and the file is absent until there is one.
        self.titles.update(news)
        return set(news)
