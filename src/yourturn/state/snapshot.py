"""The list of sessions that every surface shows, and the file in which the monitor publishes it.

The file is JSON lines: a header that names the writer, then one line for each change, so that a
change costs the same however many sessions there are. Status bars read it, so this module imports
next to nothing.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import time
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from yourturn.projects import Project
from yourturn.system import clock, files, pids
from yourturn.system.desktops import Kind, Server
from yourturn.terms import Hours, Limit, NeedKind, Notice, Phase, SessionRef, Severity, State, Topic

VERSION = 5  # A list with another version is ignored, so that it cannot be misread.
_ORDER = (State.WAITING, State.STALLED, State.WORKING, State.UNKNOWN, State.IDLE)
_PUBLIC = (
    *("host", "provider", "session", "project", "title", "state", "need", "since", "alive"),
    *("lease", "unread", "activity", "repo", "branch", "preview", "context", "muted"),
)
_URGENCY = attrgetter("urgency")
_SHORT_ID = 8
_MIN_STEP = 1.0  # Seconds. A reader ignores a smaller change of the wall clock.
# At least this many bytes of changes may be appended before the file is rewritten.
_MIN_APPEND_BYTES = 2**15


class SessionView(NamedTuple):
    host: str
    provider: str
    session: str
    project: str
    state: State
    since: float
    agent: str = ""
    place: str = ""  # The project's name, with the host's name if that is another machine.
    title: str = ""
    need: NeedKind | None = None
    alive: bool | None = None
    lease: str | None = None
    phase: Phase | None = None
    pushed: bool = False
    unread: bool = False
    blocked: bool = False  # True if the session counts as blocked, and so not as unread.
    repo: str = ""
    branch: str = ""
    activity: str = ""
    activity_since: float | None = None  # This is None unless the call is known to be running.
    preview: str = ""
    is_prose: bool = False  # True if the preview is prose.
    options: str = ""
    took: float | None = None
    label: str = ""  # The need or the state, in words.
    detail: str = ""  # More about the need. It never quotes the conversation.
    context: int | None = None
    origin: str = ""  # The part of the `Session` that is needed to return to it, in JSON.
    main_path: str = ""
    home: str = ""
    muted: bool = False  # True if the project is muted.
    silenced: bool = False  # True if a rule silences the session.
    was_shown: bool = False  # True if the need has been on a card.
    hides_title: bool = False  # True if the settings hide the title, which `origin` then lacks too.
    whole: str = ""  # What is needed to read the whole need, in JSON. Empty if the need is hidden.

    @property
    def has_whole_need(self) -> bool:
        """Whether the session has a need, or had one when its host was last heard from."""
        return bool(self.need or self.whole)

    @property
    def is_command(self) -> bool:
        """Whether the preview is a call that awaits approval."""
        return self.need is NeedKind.APPROVAL and not self.is_prose

    @property
    def location(self) -> Project:
        return Project(self.project, self.host, self.repo, self.main_path, self.home)

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.host, self.provider, self.session)

    @property
    def status_label(self) -> str:
        """The word for the session's status in every list."""
        if self.phase is Phase.SNOOZED:
            return "snoozed"
        return "closed" if self.alive is False and not self.need else self.label

    @property
    def urgency(self) -> tuple[int, bool, float, SessionRef]:
        """The sort key: longest blocked first, then longest unread, and of the rest the latest."""
        order = _ORDER.index(self.state)
        if self.need:
            order -= (self.blocked or self.unread) and self.phase is not Phase.SNOOZED
            return order, not self.need.blocks, self.since, self.ref
        return order, not self.alive, -self.since, self.ref

    def to_json(self) -> dict[str, object]:
        """Returns the public fields, which must stay compatible in every release."""
        return {name: getattr(self, name) for name in _PUBLIC}


# The fields that JSON stores as text: the place of each, and its members by their text.
_ENUM_FIELDS = [
    (SessionView._fields.index(name), {member.value: member for member in kind})
    for name, kind in (("state", State), ("need", NeedKind), ("phase", Phase))
]


class Snapshot(NamedTuple):
    sessions: Sequence[SessionView] = ()  # The most urgent comes first.
    ids: Sequence[str] = ()  # The sessions' ids, sorted.
    enabled: bool = True
    muted: bool = False
    muted_until: float | None = None
    notices: Sequence[Notice] = ()
    # When each project's mute ends, or None if it has no end.
    muted_projects: Mapping[str, float | None] = {}
    limits: Sequence[Limit] = ()  # Some of these may already have reset.
    # All quiet hours are listed, so that an idle monitor need not wake when one begins or ends.
    quiet_hours: Sequence[Hours] = ()
    do_not_disturb: bool = False  # True if do-not-disturb is on and is holding something back.

    def notice(self, topic: Topic) -> Notice | None:
        """The notice about that topic as a whole, if there is one."""
        return next(
            (each for each in self.notices if (each.topic, each.subject) == (topic, "")), None
        )

    def at(self, now: float) -> Snapshot:
        """Returns the snapshot with only the limits and quiet hours that apply at `now`."""
        local = time.localtime(now)
        minute = 60 * local.tm_hour + local.tm_min
        return self._replace(
            limits=tuple(each for each in self.limits if each.holds_at(now)),
            quiet_hours=tuple(each for each in self.quiet_hours if each.holds(minute)),
        )

    def short_id(self, name: str) -> str:
        """Returns a short prefix of the id that is unique, to be typed as SESSION.

        Codex's ids begin with the time, so they can have a long prefix in common.
        """
        below, above = bisect_left(self.ids, name), bisect_right(self.ids, name)
        neighbours = (*self.ids[max(0, below - 1) : below], *self.ids[above : above + 1])
        # A prefix such as `session_` is the same in all of an agent's ids.
        least = max(_SHORT_ID, name.find("_", 0, _SHORT_ID) + 1 + _SHORT_ID // 2)
        starts = (name[:length] for length in range(least, len(name)))
        return next(
            (s for s in starts if not any(neighbour.startswith(s) for neighbour in neighbours)),
            name,
        )


class SortedViews:
    """Keeps a snapshot's `sessions` and `ids` in order, without sorting what has not changed."""

    def __init__(self) -> None:
        self.by_ref: dict[SessionRef, SessionView] = {}
        self.sessions: tuple[SessionView, ...] = ()
        self.ids: tuple[str, ...] = ()

    def update(self, changes: Mapping[SessionRef, SessionView | None]) -> None:
        if not changes:
            return
        sessions, ids = list(self.sessions), list(self.ids)
        for ref in changes:
            if old := self.by_ref.pop(ref, None):
                del sessions[bisect_left(sessions, old.urgency, key=_URGENCY)]
                del ids[bisect_left(ids, ref.session)]
        for view in sorted(filter(None, changes.values()), key=_URGENCY):
            self.by_ref[view.ref] = view
            if self.sessions:
                insort(sessions, view, key=_URGENCY)
            else:  # The first list is long, and is in order already.
                sessions.append(view)
            insort(ids, view.session)
        self.sessions, self.ids = tuple(sessions), tuple(ids)


class Published(NamedTuple):
    """What a running monitor has published."""

    release: str  # This is empty if the monitor is too old to give its release.
    desktop: tuple[Server, ...]
    pid: int
    is_suspended: bool
    snapshot: Snapshot | None  # This is None until the list is ready, or if it cannot be trusted.


class Publisher:
    def __init__(self, path: Path, release: str, desktop: Sequence[Server]) -> None:
        writer = [VERSION, os.getpid(), pids.birth(os.getpid())]
        self._about = {"writer": writer, "release": release, "desktop": desktop}
        self._path = path
        self._room = 0  # The bytes that may still be appended before a rewrite.
        self._rest: object = None

    def announce(self) -> None:
        """Writes only the header, which shows that a monitor is running."""
        with contextlib.suppress(OSError):
            files.write(self._path, self._header())
        self._room = 0

    def start_over(self) -> None:
        """Makes the next `publish` rewrite the whole file, so that no earlier line is left."""
        self._room = 0

    def publish(
        self,
        snapshot: Snapshot,
        changes: Mapping[SessionRef, SessionView | None],
        adjustment: float = 0.0,
    ) -> None:
        """Appends `changes` or rewrites the file. `adjustment` is that of the list's `Instant`."""
        rest = (clock.booted_at(adjustment), *snapshot[2:])
        if self._room > 0 and not changes and rest == self._rest:
            return
        self._rest, room, self._room = rest, self._room, 0
        if room > 0:
            gone = [ref for ref, view in changes.items() if not view]
            line = _line(filter(None, changes.values()), gone, rest)
            with contextlib.suppress(OSError), open(self._path, "r+b") as file:
                file.seek(0, os.SEEK_END)
                file.write(line)
                file.flush()
                self._room = room - len(line)
        if self._room <= 0:
            whole = self._header() + _line(snapshot.sessions, (), rest)
            try:
                files.write(self._path, whole)
            except OSError:
                # Readers then scan for themselves, rather than trust an outdated list.
                self.withdraw()
                raise
            self._room = max(_MIN_APPEND_BYTES, len(whole))

    def withdraw(self) -> None:
        own = json.dumps(self._about).removesuffix("}").encode()
        with contextlib.suppress(OSError):
            if files.read(self._path, 2**30).startswith(own):
                self._path.unlink()

    def _header(self) -> bytes:
        """Returns a unique header, so that a follower can tell a new file from one that grew."""
        return json.dumps(self._about | {"generation": os.urandom(8).hex()}).encode() + b"\n"


class Follower:
    """Reads the file repeatedly, and parses only the lines appended since the last read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._begin(b"")

    def read(self) -> Published | None:
        try:
            with io.BufferedReader(files.open_regular(self._path)) as file:
                return self._read(file)
        except (OSError, ValueError, LookupError, TypeError):
            self._begin(b"")
            return None

    def _begin(self, header: bytes) -> None:
        self._header, self._offset = header, len(header)
        self._views, self._rest = SortedViews(), list[Any]()

    def _read(self, file: BinaryIO) -> Published | None:
        if (first := file.readline()) != self._header:
            self._begin(first)
        version, pid, birth = (header := json.loads(first))["writer"]
        if not birth or birth != pids.birth(pid):
            return None
        is_suspended, listed = pids.is_suspended(pid), None
        if version == VERSION and not is_suspended:
            file.seek(self._offset)
            # The last piece is an unfinished line, or empty.
            self._apply(file.read().split(b"\n")[:-1])
            listed = _snapshot(self._views, *self._rest) if self._rest else None
        desktop = tuple(Server(Kind(kind), *rest) for kind, *rest in header.get("desktop", ()))
        return Published(header.get("release", ""), desktop, pid, is_suspended, listed)

    def _apply(self, lines: Iterable[bytes]) -> None:
        rows: dict[SessionRef, list[Any] | None] = {}
        for line in lines:
            changed, gone, *self._rest = json.loads(line)
            rows |= {SessionRef(*row[:3]): row for row in changed}
            rows |= {SessionRef(*ref): None for ref in gone}
            self._offset += len(line) + 1
        self._views.update({ref: _view(row) if row else None for ref, row in rows.items()})


def read(path: Path) -> Published | None:
    return Follower(path).read()


def _line(
    views: Iterable[SessionView], gone: Iterable[SessionRef], rest: Iterable[object]
) -> bytes:
    return json.dumps([list(views), list(gone), *rest]).encode() + b"\n"


def _snapshot(views: SortedViews, booted_at: float, *rest: Any) -> Snapshot:
    snapshot = Snapshot(views.sessions, views.ids, *rest)
    step = clock.booted_at(clock.now().adjustment) - booted_at
    return (_moved(snapshot, step) if abs(step) >= _MIN_STEP else snapshot)._replace(
        notices=tuple(map(_notice, snapshot.notices)),
        limits=tuple(Limit(*each) for each in snapshot.limits),
        quiet_hours=tuple(Hours(*each) for each in snapshot.quiet_hours),
    )


def _moved(snapshot: Snapshot, step: float) -> Snapshot:
    """Shifts the ends of mutes by `step`, the amount by which the clock has been set.

    A mute keeps its length when the clock is set, but an idle monitor does not wake to say so.
    """
    ends = {name: end and end + step for name, end in snapshot.muted_projects.items()}
    until = snapshot.muted_until
    return snapshot._replace(muted_until=until and until + step, muted_projects=ends)


def _view(row: list[Any]) -> SessionView:
    for index, members in _ENUM_FIELDS:
        row[index] = row[index] and members[row[index]]
    return SessionView(*row)


def _notice(row: Sequence[Any]) -> Notice:
    return Notice(Topic(row[0]), Severity(row[1]), *row[2:])
