"""Remembers the size of every transcript below a folder, to tell which have changed."""

from __future__ import annotations

import marshal
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from stat import S_ISREG
from typing import NamedTuple

SUFFIX = ".jsonl"
# What one poll may cost. Larger trees are covered in turns.
_FOLDERS_PER_POLL = 500
_FILES_PER_POLL = 250


class Change(NamedTuple):
    path: str
    modified_at: float  # Infinite for a known file that changed: its own time can stand still.


class _Listing:
    """Most folders never change again, so their sizes stay packed, in a quarter of the memory."""

    __slots__ = ("_sizes", "folders", "stamp")

    def __init__(self, stamp: int, sizes: dict[str, int], folders: tuple[str, ...]) -> None:
        self.stamp, self.folders = stamp, folders
        self._sizes: bytes | dict[str, int] = marshal.dumps(sizes)

    def peek(self) -> dict[str, int]:
        return marshal.loads(self._sizes) if isinstance(self._sizes, bytes) else self._sizes

    def named(self, fragment: str) -> list[str]:
        """Packed names are UTF-8, so most listings are ruled out as they are."""
        packed = self._sizes
        if isinstance(packed, bytes) and fragment.encode(errors="surrogatepass") not in packed:
            return []
        return [name for name in self.peek() if fragment in name]

    def unpack(self) -> dict[str, int]:
        """For changing in place."""
        self._sizes = self.peek()
        return self._sizes


class Tree:
    def __init__(
        self, top: str, enter: Callable[[str], None], subfolders: re.Pattern[str] | None = None
    ) -> None:
        self.top, self._enter, self._subfolders = top, enter, subfolders
        self._links: dict[str, str] = {}  # Linked folders and where they lead.
        self.error: OSError | None = None
        self._listings: dict[str, _Listing] = {}
        self._folder_turns: deque[str] = deque()
        self._file_turns: deque[str] = deque()

    def below(self, path: str) -> str:
        return path[len(self.top) + 1 :].replace(os.sep, "/")

    def walk(self) -> Iterator[Change]:
        return self._list(self.top, deep=True)

    def notice(self, path: str) -> Iterator[Change]:
        """Looks at a file or folder that an event named."""
        folder, name = os.path.split(path)
        if name.endswith(SUFFIX) and (listing := self._listings.get(folder)):
            yield from self._measure(sizes := listing.unpack(), sizes, name, path)
        elif path in self._listings and os.path.isdir(path):
            yield from self._list(path, deep=True)
        else:
            while folder not in self._listings and folder.startswith(self.top + os.sep):
                folder = os.path.dirname(folder)
            yield from self._list(folder if folder in self._listings else self.top)

    def poll(self, busy: set[str]) -> Iterator[Change]:
        """Looks at the `busy` folders, and at the next share of the others and of old files."""
        self._folder_turns = self._folder_turns or deque(self._listings)
        share = min(_FOLDERS_PER_POLL, len(self._folder_turns))
        turns = {self._folder_turns.popleft() for _ in range(share)}
        yield from self.check({self.top} | busy | turns)

        self._file_turns = self._file_turns or deque(self._listings)
        budget = _FILES_PER_POLL
        while budget > 0 and self._file_turns:
            if listing := self._listings.get(folder := self._file_turns.popleft()):
                budget -= 1 + len(listing.peek())
                yield from self._list(folder)

    def check(self, folders: set[str] | None = None) -> Iterator[Change]:
        """Lists again those of `folders`, by default all, that have gained or lost a name."""
        for folder in folders or {self.top, *self._listings}:
            listing = self._listings.get(folder)
            try:
                changed = listing and listing.stamp != os.stat(folder).st_mtime_ns
            except OSError:
                changed = True
            if changed or (folder == self.top and not listing):
                yield from self._list(folder)

    def named(self, fragment: str) -> Iterator[str]:
        for folder, listing in self._listings.items():
            for name in listing.named(fragment):
                yield os.path.join(folder, name)

    def _list(self, folder: str, *, deep: bool = False) -> Iterator[Change]:
        old = self._listings.get(folder)
        self._enter(folder)
        try:
            stamp = os.stat(folder).st_mtime_ns
            with os.scandir(folder) as scan:
                entries = list(scan)
        except OSError as error:
            if folder == self.top:
                self.error = None if isinstance(error, FileNotFoundError) else error
            yield from self._forget(folder)
            return
        if folder == self.top:
            self.error = None
        was = old.peek() if old else {}
        sizes: dict[str, int] = {}
        folders = []
        for entry in entries:
            if entry.name.endswith(SUFFIX):
                yield from self._measure(was, sizes, entry.name, entry.path)
            elif self._is_folder(entry):
                folders.append(entry.path)
        self._listings[folder] = _Listing(stamp, sizes, tuple(folders))
        for name in was.keys() - sizes.keys():
            yield Change(os.path.join(folder, name), 0)
        for gone in set(old.folders if old else ()).difference(folders):
            yield from self._forget(gone)
        for child in folders:
            if deep or child not in self._listings:
                yield from self._list(child, deep=deep)

    def _measure(
        self, old: dict[str, int], new: dict[str, int], name: str, path: str
    ) -> tuple[Change, ...]:
        was = old.get(name)
        try:
            status = os.stat(path)  # Not DirEntry.stat, whose sizes lag on Windows.
        except OSError:
            status = None
        if not status or not S_ISREG(status.st_mode):  # Opening a pipe would block for good.
            new.pop(name, None)
            return (Change(path, 0),)
        new[name] = status.st_size
        if was == status.st_size:
            return ()
        return (Change(path, status.st_mtime if was is None else float("inf")),)

    def _is_folder(self, entry: os.DirEntry[str]) -> bool:
        if self._subfolders and not self._subfolders.fullmatch(self.below(entry.path)):
            return False
        if not entry.is_symlink():
            return entry.is_dir()
        # Follow a link only to what is not covered already, which also rules out loops.
        target = os.path.realpath(entry.path) + os.sep
        others = [to for link, to in self._links.items() if link != entry.path]
        for known in (os.path.realpath(self.top) + os.sep, *others):
            if target.startswith(known) or known.startswith(target):
                return False
        if os.path.isdir(target):
            self._links[entry.path] = target
        return os.path.isdir(target)

    def _forget(self, folder: str) -> Iterator[Change]:
        self._links.pop(folder, None)
        if listing := self._listings.pop(folder, None):
            for name in listing.peek():
                yield Change(os.path.join(folder, name), 0)
            for child in listing.folders:
                yield from self._forget(child)
