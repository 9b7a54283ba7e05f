"""Remembers the size of every transcript below a folder, to tell which have changed."""

from __future__ import annotations

import os
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Set
from math import inf
from stat import S_ISREG
from typing import NamedTuple

from yourturn.providers.contract import Documents, Transcripts
from yourturn.scan.events import Watcher
from yourturn.scan.readers import is_document
from yourturn.scan.storage import RECENT_SECONDS, may_change_unseen, why_unreadable
from yourturn.scan.walker import Walker
from yourturn.system.files import NOT_REGULAR

# These limit the cost of one poll. A larger tree is covered over several polls.
_FOLDERS_PER_POLL = 500
_FILES_PER_POLL = 250
_FILES_PER_STEP = 8
# With more session folders than this, only those of followed sessions are watched.
_MAX_WATCHED = 250
# A new session folder is watched for this long while its first record is awaited.
_NEW_FOLDER_SECONDS = 60.0
_UNMEASURED = -1
_ONE_UNMEASURED = array("q", [_UNMEASURED])


class Change(NamedTuple):
    path: str
    # This is 0 if the file is gone. It is infinite if the file grew, as its modification time can
    # stand still.
    modified_at: float
    had: int = 0  # The file's size before the change, if that is known.


class _Owned(NamedTuple):
    """What is known of a folder that is one session's own."""

    session: str
    # If false, the folder holds only subagents, and is not written while the session is idle.
    has_transcript: bool
    met_at: float


class _Listing:
    """One folder's files. Their names are one string, which takes under half a dict's memory."""

    __slots__ = ("folders", "names", "sizes", "stamp")

    def __init__(self, names: Collection[str], folders: tuple[str, ...]) -> None:
        self.names, self.sizes = "/".join(["", *names, ""]), _ONE_UNMEASURED * len(names)
        self.folders = folders
        self.stamp: int | None = None  # Only polling uses this, to see that the folder has changed.

    def each(self) -> list[str]:
        return self.names.split("/")[1:-1]

    def place(self, name: str) -> int:
        """Returns the index of `name` in `sizes`, and adds the name if it is new."""
        if (start := self.names.find(f"/{name}/")) >= 0:
            return self.names.count("/", 0, start)
        self.names += f"{name}/"
        self.sizes.append(_UNMEASURED)
        return len(self.sizes) - 1


class Tree:
    """A folder of transcripts. Public methods only queue jobs for the walker.

    Only the walker touches the listings. What its jobs find appears in `changes` and `faults`.
    """

    def __init__(
        self, top: str, storage_spec: Transcripts, walker: Walker, watcher: Watcher
    ) -> None:
        self.top = top
        self.changes: deque[Change] = deque()
        self.faults: dict[str, str] = {}  # Why a path cannot be read. Being absent is no fault.
        self.is_walked = False  # True once the first walk has finished.
        self._storage_spec, self._walker, self._watcher = storage_spec, walker, watcher
        self._has_documents = isinstance(storage_spec, Documents)
        # Searches that wait until the first walk has listed every name. After that this is None.
        self._deferred_searches: set[str] | None = set()
        # Searches that the walker has not run yet.
        self._pending_searches: set[tuple[str, str]] = set()
        self._since = inf  # A newly found file is reported only if it was modified since this.
        self._listings: dict[str, _Listing] = {}
        # Each linked folder's target, or an empty string if the link is not followed.
        self._links: dict[str, str] = {}
        self._folder_turns: deque[str] = deque()
        self._file_turns: deque[str] = deque()
        self._now = -inf
        self._followed: Set[str] = frozenset()
        self._owned: dict[str, _Owned] = {}
        # The session folders that are not watched, nor is anything below them.
        self._unwatched: set[str] = set()
        # The number of unwatched folders in which only `sweep` would see a session resume.
        self.to_sweep = 0

    @property
    def is_searching(self) -> bool:
        return bool(self._pending_searches)

    def below(self, path: str) -> str:
        return path[len(self.top) + 1 :].replace(os.sep, "/")

    def walk(self, now: float) -> None:
        self._submit("walk", self._walk_all(), now)

    def hint(self, path: str, now: float, *, force: bool = False) -> None:
        """Examines `path`. `force` forgets its size, so that it is reported even if unchanged."""
        self._submit((path, force), self._examine(path, force=force), now, urgent=True)

    def resume_measuring(self, path: str, size: int) -> None:
        """Reports the file from now on if its size differs from `size`.

        Call this when a file is no longer followed, since events for a followed file bypass the
        tree.
        """
        self._walker.submit((self, "resume", path), self._resume_measuring(path, size), urgent=True)

    def measure(self, paths: Collection[str], now: float, *, urgent: bool) -> None:
        """Checks the sizes of `paths`, and looks for new files in their folders."""
        if paths:
            self._submit(("measure", urgent), self._measure_some(paths), now, urgent=urgent)

    def poll(self, now: float, *, everywhere: bool) -> None:
        self._submit(("poll", everywhere), self._poll(everywhere), now, urgent=everywhere)

    def find_session(self, fragment: str, now: float, folder: str = "") -> None:
        """Reports the files with `fragment` in their path, however old they are."""
        self._pending_searches.add((fragment, folder))
        self._submit(("search", fragment, folder), self._search(fragment, folder), now, urgent=True)

    def set_followed(self, sessions: Set[str], now: float) -> None:
        """Keeps the folders of `sessions` watched, however many others there are."""
        self._followed = sessions
        if len(self._owned) > _MAX_WATCHED:
            self._submit("limit watches", self._limit_watches(), now, urgent=True)

    def sweep(self, now: float) -> None:
        self._submit("sweep", self._sweep(), now)

    def _submit(self, name: object, job: Iterator[None], now: float, urgent: bool = False) -> None:
        self._now, self._since = now, now - RECENT_SECONDS
        self._walker.submit((self, name), job, urgent=urgent)

    # The walker's jobs.

    def _walk_all(self) -> Iterator[None]:
        try:
            yield from self._walk(self.top, deep=True)
            self._walker.submit((self, "limit watches"), self._limit_watches(), urgent=True)
        finally:
            self._run_deferred_searches()
            self.is_walked = True
            self._walker.notify()

    def _walk(self, start: str, *, deep: bool, stamp: int | None = None) -> Iterator[None]:
        """Lists the folders below `start`, and then measures their files.

        Listing comes first so that every folder is watched early in a slow walk. Unless `deep` is
        set, only new folders are entered and only new files are measured.
        """
        listed, waiting = [], [start]
        while waiting:
            listing = self._list(folder := waiting.pop())
            listing.stamp, stamp = stamp, None
            for each in listing.folders:
                if deep or each not in self._listings:
                    waiting.append(each)
            if listing.sizes:
                listed.append(folder)
            yield
        if deep and start == self.top:
            self._run_deferred_searches()
        for folder in listed:
            yield from self._measure_folder(folder, deep=deep)

    def _examine(self, path: str, *, force: bool) -> Iterator[None]:
        if path in self._listings:
            yield from self._walk(path, deep=True)
            if os.path.isdir(path):
                return
        folder, name = os.path.split(path)
        if name.endswith(self._storage_spec.suffix) and (listing := self._listings.get(folder)):
            if os.path.islink(path):
                self._watcher.trace(path)
            if force:
                listing.sizes[listing.place(name)] = _UNMEASURED
            self._measure(listing, listing.place(name), path)
            return
        while folder not in self._listings and len(folder) > len(self.top):
            folder = os.path.dirname(folder)
        yield from self._walk(folder, deep=False)

    def _resume_measuring(self, path: str, size: int) -> Iterator[None]:
        folder, name = os.path.split(path)
        if listing := self._listings.get(folder):
            listing.sizes[place := listing.place(name)] = size
            self._measure(listing, place, path)
        yield

    def _measure_some(self, paths: Collection[str]) -> Iterator[None]:
        for path in paths:
            folder, name = os.path.split(path)
            if listing := self._listings.get(folder):
                self._measure(listing, listing.place(name), path)
            yield
        yield from self._check({os.path.dirname(path) for path in paths})

    def _poll(self, everywhere: bool) -> Iterator[None]:
        if everywhere:
            yield from self._check(list(self._listings))
            return
        self._folder_turns = self._folder_turns or deque(self._listings)
        share = min(_FOLDERS_PER_POLL, len(self._folder_turns))
        yield from self._check({self.top, *(self._folder_turns.popleft() for _ in range(share))})
        self._file_turns = self._file_turns or deque(self._listings)
        budget = _FILES_PER_POLL if self.is_walked else 0
        while budget > 0 and self._file_turns:
            if listing := self._listings.get(folder := self._file_turns.popleft()):
                budget -= 1 + len(listing.sizes)
                yield from self._measure_folder(folder, deep=True)

    def _limit_watches(self) -> Iterator[None]:
        is_over_limit, entered = len(self._owned) > _MAX_WATCHED, []
        left: set[str] = set()
        for folder, (session, _, met_at) in self._owned.items():
            is_new = 0 <= self._now - met_at < _NEW_FOLDER_SECONDS
            if not is_over_limit or is_new or session in self._followed:
                if folder in self._unwatched:
                    self._unwatched.remove(folder)
                    entered.append(folder)
            elif folder not in self._unwatched:
                self._unwatched.add(folder)
                left.update(self._subtree(folder))
        if left:
            self._watcher.leave(left)
        count = sum(self._owned[folder].has_transcript for folder in self._unwatched)
        if count != self.to_sweep:
            self.to_sweep = count
            self._walker.notify()
        for folder in entered:
            if folder in self._owned:
                yield from self._walk(folder, deep=True)

    def _sweep(self) -> Iterator[None]:
        """Measures the files of unwatched sessions, since no event reports their changes."""
        for top in [each for each in self._unwatched if self._owned[each].has_transcript]:
            folders, is_empty = list(self._subtree(top)), True
            for folder in folders:
                listing = self._listings[folder]
                for place, name in enumerate(listing.each()):
                    self._measure(listing, place, folder + os.sep + name)
                    is_empty &= listing.sizes[place] == _UNMEASURED
            # A session with one file continues in that file. Others may begin a new file, so their
            # folders are checked too.
            if self._storage_spec.join or is_empty:
                yield from self._check([f for f in folders if is_empty or self._listings[f].sizes])
            yield
        yield from self._limit_watches()

    def _check(self, folders: Iterable[str]) -> Iterator[None]:
        """Relists the folders that gained or lost a name, were replaced or became readable."""
        for folder in folders:
            if listing := self._listings.get(folder):
                try:
                    status = os.stat(folder)
                    stamp = hash((status.st_ino, self._time_stamp(status), status.st_ctime_ns))
                except OSError as error:
                    stamp = error.errno or 0
                if stamp != listing.stamp:
                    yield from self._walk(folder, deep=False, stamp=stamp)
            yield

    def _search(self, fragment: str, only: str) -> Iterator[None]:
        if only:
            self._report_matches([fragment], self._listings.keys() & {only})
        elif self._deferred_searches is None:
            self._report_matches([fragment], self._listings)
        else:
            self._deferred_searches.add(fragment)
        self._pending_searches.discard((fragment, only))
        self._walker.notify()
        yield

    # Steps that the jobs share.

    def _subtree(self, folder: str) -> Iterator[str]:
        if listing := self._listings.get(folder):
            yield folder
            for child in listing.folders:
                yield from self._subtree(child)

    def _is_to_be_watched(self, folder: str) -> bool:
        """Whether `folder` gets a watch. It also records a session's folder when first seen."""
        if self._watcher.watches_each_folder and folder not in self._listings:
            own, of_subagents = (
                self._storage_spec.session_folders,
                self._storage_spec.subagent_folders,
            )
            if (pattern := own or of_subagents) and (
                match := pattern.fullmatch(self.below(folder))
            ):
                session, met_at = match["session"], self._now if self.is_walked else -inf
                self._owned[folder] = _Owned(session, bool(own), met_at)
                is_over_limit = len(self._owned) > _MAX_WATCHED
                if is_over_limit and not self.is_walked and session not in self._followed:
                    self._unwatched.add(folder)
        while self._unwatched and len(folder) > len(self.top):
            if folder in self._unwatched:
                return False
            folder = os.path.dirname(folder)
        return True

    def _run_deferred_searches(self) -> None:
        fragments, self._deferred_searches = self._deferred_searches, None
        if fragments:
            self._report_matches(fragments, self._listings)

    def _report_matches(self, fragments: Collection[str], folders: Iterable[str]) -> None:
        for folder in folders:
            listing, below = self._listings[folder], self.below(folder)
            for fragment in fragments:
                if fragment in below or fragment in listing.names:
                    for name in listing.each():
                        if fragment in below or fragment in name:
                            self._report(os.path.join(folder, name), inf)

    def _list(self, folder: str) -> _Listing:
        names: dict[str, None] = {}  # A concurrent rename can list a name twice.
        folders, suffix = [], self._storage_spec.suffix
        for entry in self._entries(folder):
            if (name := entry.name).endswith(suffix):
                names[name] = None
            elif self._may_enter(entry):
                folders.append(entry.path)
            else:
                continue
            if entry.is_symlink():
                self._watcher.trace(entry.path)
        listing = _Listing(names, tuple(folders))
        if old := self._listings.get(folder):
            sizes = dict(zip(old.each(), old.sizes, strict=True))
            listing.sizes = array("q", [sizes.pop(name, _UNMEASURED) for name in names])
            for name in sizes:
                self._lose(os.path.join(folder, name))
            for gone in set(old.folders).difference(folders):
                self._forget(gone)
        self._listings[folder] = listing
        return listing

    def _may_enter(self, entry: os.DirEntry[str]) -> bool:
        """Whether to walk into `entry`. Any link counts, as it may lead to a folder later."""
        if self._storage_spec.subfolders and not self._storage_spec.subfolders.fullmatch(
            self.below(entry.path)
        ):
            return False
        if entry.is_symlink():
            self._links.setdefault(entry.path, "")
            return True
        return entry.is_dir()

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        """Lists `folder`. One that cannot be listed counts as empty, and is tried again later."""
        if folder in self._links and not self._leads_elsewhere(folder):
            return []
        if self._is_to_be_watched(folder):
            self._watcher.enter(folder)
        try:
            with os.scandir(folder) as scan:
                entries = list(scan)
        except OSError as error:
            self._note(folder, why_unreadable(error))
            return []
        if self.faults:
            self._note(folder, "")
        return entries

    def _leads_elsewhere(self, link: str) -> bool:
        """Whether to follow `link`: only if its target is not covered yet, which prevents loops."""
        target, self._links[link] = os.path.realpath(link) + os.sep, ""
        known = filter(None, (os.path.realpath(self.top) + os.sep, *self._links.values()))
        if os.path.islink(link) and any(
            target.startswith(k) or k.startswith(target) for k in known
        ):
            return False
        self._links[link] = target
        return True

    def _measure_folder(self, folder: str, *, deep: bool) -> Iterator[None]:
        if not (first := self._listings.get(folder)):
            return
        listing, prefix = first, folder + os.sep
        for place, name in enumerate(first.each()):
            if not place % _FILES_PER_STEP:
                yield
                if folder not in self._listings:
                    return
                listing = self._listings[folder]
            # Another job may have relisted the folder meanwhile.
            at = place if listing is first else listing.place(name)
            if deep or listing.sizes[at] == _UNMEASURED:
                self._measure(listing, at, prefix + name)

    def _measure(self, listing: _Listing, place: int, path: str) -> None:
        was, size, fault = listing.sizes[place], _UNMEASURED, NOT_REGULAR
        try:
            status = os.stat(path)  # DirEntry.stat is not used, as its sizes lag on Windows.
        except OSError as error:
            fault = why_unreadable(error)
        else:
            if S_ISREG(status.st_mode):
                size, fault = status.st_size, ""
                if self._has_documents and is_document(self._storage_spec, path):
                    size ^= self._time_stamp(status)  # It may be rewritten at the same size.
        listing.sizes[place] = size
        if fault or self.faults:
            self._note(path, fault)
        if size == was:
            return
        if was > 0 or size == _UNMEASURED:  # A file that was empty is treated as a new file.
            self._report(path, 0 if size == _UNMEASURED else inf, max(was, 0))
        elif status.st_mtime >= self._since:
            self._report(path, status.st_mtime)

    def _time_stamp(self, status: os.stat_result) -> int:
        """Returns a number that changes with the modification time, and once more soon after.

        The second change causes a last look, for a write that left the time as it was.
        """
        return abs(status.st_mtime_ns) + may_change_unseen(status.st_mtime, self._now)

    def _forget(self, folder: str) -> None:
        self._links.pop(folder, None)
        self._owned.pop(folder, None)
        self._unwatched.discard(folder)
        self._note(folder, "")
        if listing := self._listings.pop(folder, None):
            for name in listing.each():
                self._lose(os.path.join(folder, name))
            for child in listing.folders:
                self._forget(child)

    def _lose(self, path: str) -> None:
        self._note(path, "")
        self._report(path, 0)

    def _report(self, path: str, modified_at: float, had: int = 0) -> None:
        self.changes.append(Change(path, modified_at, had))
        self._walker.notify()

    def _note(self, path: str, fault: str) -> None:
        if fault != self.faults.get(path, ""):
            if fault:
                self.faults[path] = fault
            else:
                del self.faults[path]
            self._walker.notify()
