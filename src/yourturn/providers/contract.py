"""What a provider tells the scanner, and what it gets back. Nothing here touches a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct, field

from yourturn.model import Process, Session
from yourturn.providers.finalize import finalize
from yourturn.providers.passages import Passage
from yourturn.providers.program import Program
from yourturn.providers.records import Record
from yourturn.providers.titles import TitlePatterns
from yourturn.terms import Client, Driver, Liveness, NeedKind, State


class Digest(Protocol):
    """All that a provider keeps of one transcript."""

    @property
    def has_turn_start(self) -> bool:
        """It has seen a turn begin, so that earlier records cannot change its state."""

    @property
    def active_at(self) -> float:
        """The time of the last record that was not bookkeeping."""

    @property
    def passages(self) -> tuple[Passage, ...] | None:
        """None in the monitor. A reader of whole texts sets it, and each fold then adds to it."""

    def awaits_answer_to(self, text_id: str) -> bool:
        """Whether one of its open calls or dialogs has that text."""


D = TypeVar("D", bound=Digest)
T = TypeVar("T")


class Entry(Struct, frozen=True):
    """What a running agent says of itself in its registry. A provider may add fields."""

    session: str
    process: Process
    driver: Driver = Driver.PERSON
    state: State | None = None
    since: float = 0.0
    dialog: NeedKind | None = None


class Claim(Struct, frozen=True):
    """A process's hold on a session: a registry entry or a lock."""

    session: str
    liveness: Liveness
    made_at: float = 0.0
    entry: Entry | None = None
    process: Process | None = None


class Owner(NamedTuple):
    """The process that an agent's files name as a session's, by its pid or by its terminal.

    It counts only once it has been seen alive, since it may be a container's.
    """

    pid: int = 0
    tty: str = ""
    named_at: float = 0.0  # A process that began later is another.
    is_sure: bool = True  # Otherwise the record may be older than the process that has the pid.


class SessionSwitch(NamedTuple):
    """A session from which a person went on to another, as by forking it."""

    session: str
    at: float


class TaskFingerprints(NamedTuple):
    """Fingerprints of prompts, where nothing else ties a subagent to its parent."""

    received: tuple[str, ...]  # The session's first and latest. A subagent was given both.
    given: tuple[str, ...]  # One for each call that handed work to a subagent.


class SessionOpened(NamedTuple):
    """A terminal opened a session, as `/new` does, and so left the one that it showed before.

    Without a pid, that terminal is known only if no other runs the agent in the project.
    """

    at: float
    pid: int = 0
    project: str = ""


class Contents(NamedTuple):
    """What was read of a side file."""

    text: str
    name: str
    written_at: float
    is_cut: bool = False  # The text is only the file's end.


class SideFile(Struct, Generic[T], frozen=True, eq=False):
    """A file beside the transcripts that is rewritten whole.

    `path` begins at the transcripts' folder, at `{root}` or at `~`, and may hold `*`. One that
    names a group of the transcripts' pattern, or that a function finds from the side files before
    it, belongs to one session. Any other is shared by all. If a shared file is parsed into a
    mapping, its keys must be sessions, and a change concerns only those whose values differ.
    """

    path: str | Callable[[Evidence[Any]], str]
    parse: Callable[[Contents, T | None], T]  # Also given what it last returned for that file.
    watched: bool = False  # A shared file whose changes cannot wait for a transcript's.
    introduces: bool = False  # The sessions in it are listed even if they have no transcript.
    wanted: Callable[[Session], bool] | None = None  # A shared file is read only for such sessions.
    end_only: bool = False  # It grows without limit, and its end is enough.


class Log(SideFile[T], frozen=True, eq=False):
    """A side file that only grows. `parse` is given the new whole lines, at first the last few."""


class Evidence(Struct, Generic[D], frozen=True):
    """Everything on disk about one session."""

    id: str
    digest: D
    transcript: str = ""
    names: Mapping[str, str] = field(default_factory=dict)  # The groups of the pattern.
    side_files: Mapping[SideFile[Any], Sequence[Any]] = field(default_factory=dict)
    claim: Claim | None = None
    unclaimed: bool = False  # The profile has a folder of claims, and none is for this session.
    parent: Session | None = None
    children: Sequence[D] = ()
    spawned_by: str | None = None  # The session whose records say that it began this one.
    left_at: float = 0.0  # When the person last went on from it to another.
    was_truncated: bool = False  # The transcript once went further than it does now.
    in_editor: bool = False  # An editor started its process, to drive it for a person.
    now: float = 0.0
    paths: tuple[str, ...] = ()  # Every file that the digest was made of.

    def side_file(self, kind: SideFile[T]) -> T | None:
        """What the file last said when it was whole."""
        return next(iter(self.side_file_values(kind)), None)

    def side_file_values(self, kind: SideFile[T]) -> Sequence[T]:
        """The same for each file that a path with `*` finds."""
        return self.side_files.get(kind, ())

    def liveness(self, *, writes_claims: bool) -> Liveness:
        if self.claim:
            return self.claim.liveness
        return Liveness.ENDED if self.unclaimed and writes_claims else Liveness.UNKNOWN


def has_removed_claim(evidence: Evidence[Any]) -> bool:
    """`Provider.has_exited` for an agent that removes its entry or its lock as it exits."""
    return not (evidence.claim and evidence.claim.process)


class Transcripts(Struct, frozen=True):
    """`pattern` matches a path below `folder`, and names its `session` and perhaps `parent`.

    It may also name a `slug`: the project's path, with dashes for all but letters and digits. If
    exactly one folder fits that, the evidence's names include it as `project`.
    """

    folder: str
    pattern: re.Pattern[str]
    has_header: bool = False  # The first record describes the file, and is always read.
    header_records: int = 1  # If it takes more than one.
    of_header: Callable[[Any], Any] = lambda digest: digest  # What still holds far from the start.
    # From the first record and the path, whether the file is another agent's in a shared folder.
    is_foreign: Callable[[Record, str], bool] | None = None
    undated: bool = False  # Records lack true times, so each has the file's: `records.written`.
    is_pruned: bool = False  # The agent deletes earlier files, even those of a running turn.
    # One digest from those of a session's files, in the order of their paths. By default, the
    # latest file speaks alone.
    join: Callable[[Sequence[Any]], Any] | None = None
    # If no path has the whole id: from the header, the groups of the pattern, and the end of the
    # file `ids`, whose path may name those groups.
    identify: Callable[[Record, Mapping[str, str], str], str] | None = None
    ids: str = ""
    subfolders: re.Pattern[str] | None = None  # Those that are worth entering; by default, all.
    # Folders that are one `session`'s own, with its transcript or with only its subagents'. In a
    # large history, those of old sessions are not watched.
    session_folders: re.Pattern[str] | None = None
    subagent_folders: re.Pattern[str] | None = None
    # Those that move the transcripts alone, each with their folder below its value.
    variables: Mapping[str, str] = field(default_factory=dict)
    suffix: str | tuple[str, ...] = ".jsonl"  # No file with another ending is so much as measured.


class Documents(Transcripts, frozen=True):
    """Each `.json` file is one object that is rewritten whole. It is its own header."""

    suffix: str | tuple[str, ...] = ".json"
    records: Callable[[Record], Iterable[Record]] = lambda document: (document,)  # To be folded.
    # For files that grow without limit, by the ends of their names: what makes a short document of
    # the end of a long one. It raises NotUnderstoodError while the file is not whole.
    abridge: Mapping[str, Callable[[str], Record]] = field(default_factory=dict)


class Layout(NamedTuple):
    """The tables in which one generation of an agent keeps its sessions, and how to read them.

    Every query is given `:since`, a Unix time, and `:storage_spec`, a text with ids in it. They
    select the sessions that are followed. A column named `data` holds a JSON object.
    """

    tables: frozenset[str]  # No others can be read.
    # One row for each session: its id, the Unix time of its last use, and then whatever changes
    # with it. The work for each session must be bounded, because they all share this query.
    sessions: str
    # The rows of one `:session`, which are folded in this order. `fits('table', rowid)` says,
    # without loading it, whether a row's `data` is small enough to be read.
    records: tuple[str, ...]
    # Further rows, which are folded before those and only for a whole need. These queries
    # select the prompt and the edits of the turn that ran at `:until`, a Unix time.
    passages: tuple[str, ...] = ()


class Database(NamedTuple):
    """A SQLite file with every session in it."""

    file: str  # Below the root.
    variable: str  # It names another file.
    # A file may hold several. A session that is in two is read from the one where it was last
    # used, or else from the first.
    layouts: tuple[Layout, ...]
    # These are known to hold no conversations. Writes to any further table may mean a new layout.
    other_tables: frozenset[str] = frozenset()
    date_columns: frozenset[str] = frozenset()  # The agent dates rows in these, in milliseconds.

    @property
    def tables(self) -> frozenset[str]:
        return frozenset(table for layout in self.layouts for table in layout.tables)


class OldLayout(NamedTuple):
    """Where earlier versions keep transcripts that are not read. Writes there are reported."""

    versions: str  # Such as "version 2".
    folder: str  # Below the root.
    pattern: re.Pattern[str]  # It matches a path below that.
    suffix: str = ""  # If they lie among today's transcripts, the ending that tells them apart.

    @property
    def shares_current_folder(self) -> bool:
        return bool(self.suffix)


class TurnCount(NamedTuple):
    """What shows whether an agent marks the ends of its turns."""

    has_ended: bool  # Its last turn has a marked end.
    unended: int  # Turns that gave their answer and have no such mark.
    is_sure: bool = False  # One is enough, since the version is known to mark none.


class Registry(Struct, frozen=True):
    """Small JSON files, one a process. No file is opened unless `pattern` matches its name.

    The groups of `pattern` are added to the record.
    """

    folder: str
    pattern: re.Pattern[str]
    parse: Callable[[Record, Entry | None], Entry]  # Also given the file's previous entry.
    can_collide: bool = False  # A pid alone names a file, so agents in containers may share one.


class RegistryList(NamedTuple):
    """One JSON list with an item for each process, rewritten whole."""

    file: str
    parse: Callable[[Record], Entry]


class Locks(Struct, frozen=True):
    """Empty files, locked while a session is loaded. `pattern` names the `session`."""

    folder: str
    pattern: re.Pattern[str]


class App(Struct, frozen=True):
    """An agent's own desktop app."""

    name: str
    bundle: str  # On macOS.
    program: str  # Elsewhere.
    scheme: str = ""  # Of its links. On Windows nothing else starts a packaged app.
    link: str = ""  # An undocumented one, with its own {id} for a session. It may only raise it.


class View(NamedTuple):
    """What one process shows of the background sessions."""

    job: str = ""  # The one that it was opened for, or the start of that id.
    is_overview: bool = False  # It lists them all, and may have opened any.


class Background(Struct, frozen=True):
    """How a terminal shows a session that runs without one."""

    attach: Callable[[str], tuple[str, ...]]  # From the id of the session's job.
    view: Callable[[Sequence[str], str], View | None]  # From a command line and a claim's text.
    claim: str  # Where a process keeps that, below the profile: {pid}.
    overview_title: str  # A pattern in the terminal's title while it shows the list.


class ReturnMethods(Struct, frozen=True):
    """How a person returns to a session."""

    resume: Callable[[str], tuple[str, ...]]  # From an id, with no flag that loosens permissions.
    app: App | None = None
    links: Mapping[Client, str] = field(default_factory=dict)  # Documented ones: {id}, {editor}.
    background: Background | None = None
    resume_joins: bool = False  # A resume shows what the daemon holds, and starts nothing twice.


class Provider(Struct, Generic[D], frozen=True):
    name: str
    label: str
    root: str  # Below the home folder.
    root_variable: str  # Or nothing, if it has none.
    transcripts: Transcripts | Database
    begin: Callable[[str, str | None], D]  # From the session's id and its parent's.
    fold: Callable[[D, Record], D]  # Raises NotUnderstoodError to pass over a record.
    read: Callable[[Evidence[D]], Session | None]  # A draft, which `finalize` completes.
    return_methods: ReturnMethods
    program: Program = field(default_factory=Program)
    side_files: tuple[SideFile[Any], ...] = ()
    claims: Registry | RegistryList | Locks | None = None
    owners: Callable[[Evidence[D]], Iterable[Owner]] | None = None
    # Whether it has recorded an orderly exit. Without this, no death is called a crash.
    has_exited: Callable[[Evidence[D]], bool] | None = None
    titles: TitlePatterns | None = None
    spawned: Callable[[D], Iterable[str]] | None = None  # Subagents whose files name no parent.
    # If no record has their ids either.
    tasks: Callable[[Evidence[D]], TaskFingerprints] | None = None
    fork_of: Callable[[Evidence[D]], SessionSwitch | None] | None = None
    # Asked even with no draft.
    opening: Callable[[Evidence[D]], SessionOpened | None] | None = None
    due_at: Callable[[Evidence[D]], float] | None = None  # When the same files will read otherwise.
    old_layouts: tuple[OldLayout, ...] = ()
    count_turns: Callable[[D], TurnCount] | None = None  # If some versions mark no turn's end.
    other_roots: tuple[str, ...] = ()
    is_reported: bool = False  # It was never run: its format is known from others' reports.
    below_variable: str = ""  # Where the root is, if `root_variable` names a folder above it.
    hooks_miss_answers: bool = False  # A hook can report a dialog, but none its answer.

    def finalize(self, evidence: Evidence[D]) -> Session | None:
        return finalize(draft, evidence) if (draft := self.read(evidence)) else None

    @property
    def variables(self) -> tuple[str, ...]:
        """Every environment variable that moves its files."""
        storage_spec = self.transcripts
        others = (
            (storage_spec.variable,)
            if isinstance(storage_spec, Database)
            else storage_spec.variables
        )
        return tuple(filter(None, (self.root_variable, *others)))

    def variable_for(self, root: str) -> tuple[tuple[str, str], ...]:
        """The variable and value that make the agent use `root`, if any can."""
        if not self.below_variable:
            return ((self.root_variable, root),) if self.root_variable else ()
        path = PurePath(root)
        return ((self.root_variable, str(path.parent)),) if path.name == self.below_variable else ()
