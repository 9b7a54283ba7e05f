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
        """True once a turn's start was read, so that earlier records cannot change the state."""

    @property
    def active_at(self) -> float:
        """The time of the last record that was not bookkeeping."""

    @property
    def passages(self) -> tuple[Passage, ...] | None:
        """The whole texts read so far. None, as in the monitor, means that none are collected."""

    def awaits_answer_to(self, text_id: str) -> bool:
        """Whether one of the open calls or dialogs has the text with that id."""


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

    An owner counts only once it has been seen alive, since its pid may be a container's.
    """

    pid: int = 0
    tty: str = ""
    # When the record was written. A process that began later is a different one.
    named_at: float = 0.0
    # If false, the pid is proof only if its process also has the agent's name.
    is_sure: bool = True


class SessionSwitch(NamedTuple):
    """A session from which a person went on to another, as by forking it."""

    session: str
    at: float


class TaskFingerprints(NamedTuple):
    """Fingerprints of prompts, for an agent whose files give no other link to a subagent."""

    # The session's first and latest prompts. If it is a subagent, its parent gave both.
    received: tuple[str, ...]
    given: tuple[str, ...]  # One for each call that handed work to a subagent.


class SessionOpened(NamedTuple):
    """A terminal opened a session, as `/new` does, and so left the one that it showed before.

    Without a pid, the terminal can be identified only if no other one runs the agent in the
    project.
    """

    at: float
    pid: int = 0
    project: str = ""


class Contents(NamedTuple):
    """What was read of a side file."""

    text: str
    name: str
    written_at: float
    is_cut: bool = False  # True if the text is only the end of the file.


class SideFile(Struct, Generic[T], frozen=True, eq=False):
    """A file beside the transcripts that is rewritten whole.

    `path` begins at the transcripts' folder, at `{root}` or at `~`, and may hold `*`. The file
    belongs to one session if `path` names a group of the transcripts' pattern, such as `{session}`,
    or is a function, which may use the side files listed before this one. Any other file is shared
    by all sessions. If a shared file is parsed into a mapping, its keys must be session ids, and a
    change affects only the sessions whose values differ.
    """

    path: str | Callable[[Evidence[Any]], str]
    # The second argument is the last result for the same file.
    parse: Callable[[Contents, T | None], T]
    # True for a shared file that must be read as soon as it changes, without waiting for a
    # transcript to change.
    watched: bool = False
    introduces: bool = False  # True if the sessions in the file are listed even with no transcript.
    # If given, a shared file is read only while a session passes this test.
    wanted: Callable[[Session], bool] | None = None
    end_only: bool = False  # True if the file grows without limit, and only its end is needed.


class Log(SideFile[T], frozen=True, eq=False):
    """A side file that only grows. `parse` gets the new whole lines, and at first the last few."""


class Evidence(Struct, Generic[D], frozen=True):
    """Everything on disk about one session."""

    id: str
    digest: D
    transcript: str = ""
    names: Mapping[str, str] = field(default_factory=dict)  # The groups of the pattern.
    side_files: Mapping[SideFile[Any], Sequence[Any]] = field(default_factory=dict)
    claim: Claim | None = None
    # True if the profile has a folder of claims, but none for this session.
    unclaimed: bool = False
    parent: Session | None = None
    children: Sequence[D] = ()
    spawned_by: str | None = None  # The session whose records say that it began this one.
    left_at: float = 0.0  # When the person last switched from this session to another.
    was_truncated: bool = False  # True if the transcript once had later records than it has now.
    in_editor: bool = False  # True if an editor started the agent, to drive it for a person.
    ended_at: float = 0.0  # When the session's process was found to have ended, if it has.
    now: float = 0.0
    paths: tuple[str, ...] = ()  # Every file that the digest was made of.

    def side_file(self, kind: SideFile[T]) -> T | None:
        """Returns the result of the file's last successful parse, if there was one."""
        return next(iter(self.side_file_values(kind)), None)

    def side_file_values(self, kind: SideFile[T]) -> Sequence[T]:
        """Returns the parsed value of each file that a path with `*` matches."""
        return self.side_files.get(kind, ())

    def liveness(self, *, writes_claims: bool) -> Liveness:
        if self.claim:
            return self.claim.liveness
        return Liveness.ENDED if self.unclaimed and writes_claims else Liveness.UNKNOWN


def has_removed_claim(evidence: Evidence[Any]) -> bool:
    """`Provider.has_exited` for an agent that removes its entry or its lock as it exits."""
    return not (evidence.claim and evidence.claim.process)


class Transcripts(Struct, frozen=True):
    """Transcripts in JSON Lines, in `folder` below the agent's root.

    `pattern` matches a path below `folder`. It has a group named `session`, and perhaps one named
    `parent`. It may also have a `slug`: the project's path, with dashes for all but letters and
    digits. If exactly one folder fits the slug, `Evidence.names` has that folder as `project`.
    """

    folder: str
    pattern: re.Pattern[str]
    has_header: bool = False  # True if the first record describes the file and must be read.
    header_records: int = 1  # How many records the header has.
    # Reduces the header's digest to what is still true when the middle of the file is skipped.
    of_header: Callable[[Any], Any] = lambda digest: digest
    # Given the first JSON line and the path, says whether the file is another agent's. Two agents
    # may share a folder.
    is_foreign: Callable[[Record, str], bool] | None = None
    # True if records have no reliable times. Each is then given the file's time, which
    # `records.written` returns.
    undated: bool = False
    # True if the agent deletes earlier files, even those of a running turn.
    is_pruned: bool = False
    # Merges the digests of a session's files, which come in the order of their paths. By default,
    # only the latest file counts.
    join: Callable[[Sequence[Any]], Any] | None = None
    # Returns the session's id, for an agent whose paths lack the whole id. It is given the first
    # JSON line, the groups of the pattern, and the end of the file `ids`, whose path may name those
    # groups.
    identify: Callable[[Record, Mapping[str, str], str], str] | None = None
    ids: str = ""
    # The folders to search. By default, all are searched.
    subfolders: re.Pattern[str] | None = None
    # These match a folder that belongs to one `session`, and holds its transcript or only its
    # subagents' transcripts. In a large history, such folders of old sessions are not watched.
    session_folders: re.Pattern[str] | None = None
    subagent_folders: re.Pattern[str] | None = None
    # Environment variables that move only the transcripts. Each maps to the transcripts' subfolder
    # under the variable's value.
    variables: Mapping[str, str] = field(default_factory=dict)
    suffix: str | tuple[str, ...] = ".jsonl"  # Files with any other ending are ignored.


class Documents(Transcripts, frozen=True):
    """Transcripts in which each `.json` file is one object that is rewritten whole.

    The object also serves as the file's header.
    """

    suffix: str | tuple[str, ...] = ".json"
    # Splits a document into the records to fold.
    records: Callable[[Record], Iterable[Record]] = lambda document: (document,)
    # For files that grow without limit: maps the end of a file's name to a function that makes a
    # short document from the end of its text. The function raises NotUnderstoodError while the file
    # is half written.
    abridge: Mapping[str, Callable[[str], Record]] = field(default_factory=dict)


class Layout(NamedTuple):
    """The tables in which one generation of an agent keeps its sessions, and how to read them.

    Every query is given `:since`, a Unix time, and `:kept`, a text with session ids in it. The
    sessions to follow are those used since that time and those in that text. A column named `data`
    holds a JSON object.
    """

    tables: frozenset[str]  # The queries are refused access to any other table.
    # This query returns one row for each session: its id, the Unix time of its last use, and then
    # any values that change when the session does. The work for each session must be bounded,
    # because one slow session would delay them all.
    sessions: str
    # These queries return the rows of one `:session`, which are folded in this order.
    # `fits('table', rowid)` says whether a row's `data` is small enough to read, without loading
    # it.
    records: tuple[str, ...]
    # These queries select the prompt and the edits of the turn that ran at `:until`, a Unix time.
    # They run only when a whole need is read, and their rows are folded before those of `records`.
    passages: tuple[str, ...] = ()


class Database(NamedTuple):
    """A SQLite file with every session in it."""

    file: str  # Below the root.
    variable: str  # The environment variable that names another file.
    # A file may hold several layouts. A session that is in two is read from the one in which it was
    # last used, or else from the first.
    layouts: tuple[Layout, ...]
    # Tables that are known to hold no conversations. Writes to an unlisted table may mean a new
    # layout.
    other_tables: frozenset[str] = frozenset()
    date_columns: frozenset[str] = frozenset()  # The columns that date a row, in milliseconds.

    @property
    def tables(self) -> frozenset[str]:
        return frozenset(table for layout in self.layouts for table in layout.tables)


class OldLayout(NamedTuple):
    """Where earlier versions keep transcripts that are not read. Writes there are reported."""

    versions: str  # Such as "version 2".
    folder: str  # Below the root.
    pattern: re.Pattern[str]  # Matches a path below `folder`.
    # The ending that tells the old files apart, if they lie among the current ones.
    suffix: str = ""

    @property
    def shares_current_folder(self) -> bool:
        return bool(self.suffix)


class TurnCount(NamedTuple):
    """What shows whether an agent marks the ends of its turns."""

    has_ended: bool  # True if the last turn has a marked end.
    unended: int  # How many turns gave their answer but have no marked end.
    # True if the version is known to mark no ends, so one such turn is proof.
    is_sure: bool = False


class Registry(Struct, frozen=True):
    """A folder of small JSON files, one for each process.

    No file is opened unless `pattern` matches its name. The groups of `pattern` are added to the
    record.
    """

    folder: str
    pattern: re.Pattern[str]
    # The second argument is the file's previous entry.
    parse: Callable[[Record, Entry | None], Entry]
    # True if a file is named by a pid alone, so that agents in different containers may share one.
    can_collide: bool = False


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
    bundle: str  # The bundle id, on macOS.
    program: str  # The program's name, on other systems.
    scheme: str = ""  # The URL scheme of its links. On Windows nothing else starts a packaged app.
    # An undocumented link to a session, in which {id} is the app's own id for it. The link may do
    # no more than raise the app.
    link: str = ""


class View(NamedTuple):
    """What one process shows of the background sessions."""

    job: str = ""  # The id of the job that the process was opened for, or the start of that id.
    is_overview: bool = False  # True if the process lists all jobs, and so may have opened any.


class Background(Struct, frozen=True):
    """How a terminal shows a session that runs without one."""

    attach: Callable[[str], tuple[str, ...]]  # Returns the command that shows the job with this id.
    # Says what a process shows, given its command line and the text of its claim.
    view: Callable[[Sequence[str], str], View | None]
    claim: str  # The path of a process's claim below the profile, with {pid} in it.
    overview_title: str  # A pattern in the terminal's title while it shows the list.


class ReturnMethods(Struct, frozen=True):
    """How a person returns to a session."""

    # Returns the command that resumes the session with this id. It must not loosen permissions.
    resume: Callable[[str], tuple[str, ...]]
    app: App | None = None
    # Documented links to a session, which may hold {id} and {editor}.
    links: Mapping[Client, str] = field(default_factory=dict)
    background: Background | None = None
    # True if a resume shows the session that the daemon already runs, and so starts no second copy.
    resume_joins: bool = False


class Provider(Struct, Generic[D], frozen=True):
    name: str
    label: str
    root: str  # Below the home folder.
    root_variable: str  # The environment variable that moves the root, or "" if there is none.
    transcripts: Transcripts | Database
    # Makes an empty digest from a session's id and its parent's.
    begin: Callable[[str, str | None], D]
    # Adds a record to a digest, or raises NotUnderstoodError to skip it.
    fold: Callable[[D, Record], D]
    read: Callable[[Evidence[D]], Session | None]  # Drafts the session, which `finalize` completes.
    return_methods: ReturnMethods
    program: Program = field(default_factory=Program)
    side_files: tuple[SideFile[Any], ...] = ()
    claims: Registry | RegistryList | Locks | None = None
    owners: Callable[[Evidence[D]], Iterable[Owner]] | None = None
    # Says whether the agent has recorded an orderly exit. Without this, a process's death is never
    # called a crash.
    has_exited: Callable[[Evidence[D]], bool] | None = None
    titles: TitlePatterns | None = None
    # Returns the ids of the subagents that a session began, if their own files name no parent.
    spawned: Callable[[D], Iterable[str]] | None = None
    # Links subagents to their parent by their prompts, if no record has their ids either.
    tasks: Callable[[Evidence[D]], TaskFingerprints] | None = None
    # Returns the session that this one was forked from.
    fork_of: Callable[[Evidence[D]], SessionSwitch | None] | None = None
    # Says when a terminal opened this session. It is called even if `read` returned no draft.
    opening: Callable[[Evidence[D]], SessionOpened | None] | None = None
    # Returns the time at which `read` must be called again, though no file has changed.
    due_at: Callable[[Evidence[D]], float] | None = None
    old_layouts: tuple[OldLayout, ...] = ()
    # Needed only if some versions do not mark the end of a turn.
    count_turns: Callable[[D], TurnCount] | None = None
    # More usual roots, below the home folder.
    other_roots: tuple[str, ...] = ()
    # True if the agent was never run, and its format is known only from other people's reports.
    is_reported: bool = False
    below_variable: str = ""  # The root's name, if `root_variable` names the folder above the root.
    hooks_miss_answers: bool = False  # True if a hook can report a dialog, but not its answer.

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
