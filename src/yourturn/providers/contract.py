"""What a provider tells the scanner, and what it gets back. Nothing here touches a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct, field

from yourturn.model import Process, Session
from yourturn.providers.judge import judge
from yourturn.providers.records import Record
from yourturn.terms import Client, Driver, Liveness, NeedKind, State


class Digest(Protocol):
    """All that a provider keeps of one transcript."""

    @property
    def anchored(self) -> bool:
        """It has seen a turn begin, so that earlier records cannot change its state."""

    @property
    def active_at(self) -> float:
        """The time of the last record that was not bookkeeping."""


D = TypeVar("D", bound=Digest)


class Entry(Struct, frozen=True):
    """What a running agent says of itself in its registry."""

    session: str
    process: Process
    project: str = ""
    title: str = ""
    driver: Driver = Driver.PERSON
    client: Client = Client.TERMINAL
    state: State | None = None
    since: float = 0.0
    dialog: NeedKind | None = None
    prompted_at: float = 0.0
    background: bool = False
    in_menu: bool = False
    unknown_dialog: bool = False  # It waits for something that has no meaning here yet.
    first_session: str = ""  # The first that its process was seen to have.
    version: str = ""


def boot_domain(boot: str, namespace: int) -> str:
    """The domain of a process whose agent records Linux's boot id in place of the machine's."""
    return f"linux:boot-{boot}:pid:[{namespace}]"


class Claim(Struct, frozen=True):
    """A process's hold on a session: a registry entry or a lock."""

    session: str
    liveness: Liveness
    made_at: float = 0.0
    entry: Entry | None = None
    process: Process | None = None


class Typed(NamedTuple):
    """A line that a person entered."""

    at: float
    terminal: str
    leaves: bool  # It closes the session that the terminal shows.


class Left(NamedTuple):
    """A session from which a person went on to another, as by forking it."""

    session: str
    at: float


class Aside(NamedTuple):
    """What the sidecars of a transcript say."""

    project: str = ""
    title: str = ""
    driver: Driver | None = None
    typed: tuple[Typed, ...] | None = None  # Oldest first, if the agent keeps such a list.
    context: int | None = None  # How full it is, in percent.
    working_since: float = 0.0  # Or 0, unless the agent says that it is at work.
    fork_of: Left | None = None


class Team(NamedTuple):
    """Sessions that work for another, each perhaps in a process of its own."""

    name: str
    lead: str
    lead_pid: int
    at_work: Mapping[str, bool | None]  # By each member's name; None where it does not say.
    has_panes: bool
    at: float = 0.0  # When its file was written,
    changed_at: float = 0.0  # and when that last changed who is not at rest.

    @property
    def not_resting(self) -> set[str]:
        return {name for name, at_work in self.at_work.items() if at_work is not False}


class Evidence(Struct, Generic[D], frozen=True):
    """Everything on disk about one session."""

    id: str
    digest: D
    transcript: str = ""
    claim: Claim | None = None
    unclaimed: bool = False  # The profile has a folder of claims, and none is for this session.
    title: str = ""
    parent: Session | None = None
    children: Sequence[D] = ()
    aside: Aside = field(default_factory=Aside)
    spawned_by: str | None = None  # The session whose records say that it began this one.
    left_at: float = 0.0  # When the person last went on from it to another.
    cut_back: bool = False  # The transcript once went further than it does now.
    teams: Collection[Team] = ()  # All that the profile has.
    in_editor: bool = False  # An editor started its process, to drive it for a person.
    now: float = 0.0

    def liveness(self, *, writes_claims: bool) -> Liveness:
        if self.claim:
            return self.claim.liveness
        return Liveness.ENDED if self.unclaimed and writes_claims else Liveness.UNKNOWN


class Sidecar(NamedTuple):
    """A small file that is rewritten whole. Of a long one, only the end is read."""

    # Below the transcripts' folder. Fields name groups of their pattern. A function finds it from
    # what the sidecars before it said, or gives nothing.
    path: str | Callable[[Aside], str]
    parse: Callable[[str, str, Aside], Aside]  # From its text, the session's id and what was known.
    watched: bool = False  # It cannot wait to be asked for. Every session must share its path.


class Transcripts(Struct, frozen=True):
    """`pattern` matches a path below `folder`, and names its `session` and perhaps `parent`.

    It may also name a `slug`: the project's path, with dashes for all but letters and digits.
    """

    folder: str
    pattern: re.Pattern[str]
    has_header: bool = False  # The first record describes the file, and is always read.
    header_records: int = 1  # If it takes more than one.
    of_header: Callable[[Any], Any] = lambda digest: digest  # What still holds far from the start.
    # From the first record and the path, whether the file is another agent's in a shared folder.
    disowns: Callable[[Record, str], bool] | None = None
    undated: bool = False  # Records lack true times, so each has the file's: `records.written`.
    # One digest from those of a session's files, in the order of their paths. By default, the
    # latest file speaks alone.
    join: Callable[[Sequence[Any]], Any] | None = None
    keeper: Callable[[Any], int] | None = None  # From a digest, a pid whose death ends the session.
    identify: Callable[[Record], str] | None = None  # From the header, if no path has the id.
    subfolders: re.Pattern[str] | None = None  # Those that are worth entering; by default, all.
    sidecars: tuple[Sidecar, ...] = ()
    pid_file: re.Pattern[str] | None = None  # A name beside a transcript, with its process's `pid`.
    # Those that move the transcripts alone, each with their folder below its value.
    variables: Mapping[str, str] = field(default_factory=dict)
    suffix: str | tuple[str, ...] = ".jsonl"  # No file with another ending is so much as measured.


class Documents(Transcripts, frozen=True):
    """Each `.json` file is one object that is rewritten whole. It is its own header."""

    suffix: str | tuple[str, ...] = ".json"
    records: Callable[[Record], Iterable[Record]] = lambda document: (document,)  # To be folded.


class Layout(NamedTuple):
    """The tables in which one generation of an agent keeps its sessions, and how to read them.

    Every query is given `:since`, a Unix time, and `:kept`, a text with ids in it. They select the
    sessions that are followed. A column named `data` holds a JSON object.
    """

    tables: frozenset[str]  # No others can be read.
    # One row for each session: its id, the Unix time of its last use, and then whatever changes
    # with it. The work for each session must be bounded, because they all share this query.
    sessions: str
    # The rows of one `:session`, which are folded in this order. `fits('table', rowid)` says,
    # without loading it, whether a row's `data` is small enough to be read.
    records: tuple[str, ...]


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


class Registry(Struct, frozen=True):
    """Small JSON files, one a process. No file is opened unless `pattern` matches its name.

    The groups of `pattern` are added to the record.
    """

    folder: str
    pattern: re.Pattern[str]
    parse: Callable[[Record, Entry | None], Entry]  # Also given the file's previous entry.


class Roster(NamedTuple):
    """One JSON list with an item for each process, rewritten whole."""

    file: str
    parse: Callable[[Record], Entry]


class Locks(Struct, frozen=True):
    """Empty files, locked while a session is loaded. `pattern` names the `session`."""

    folder: str
    pattern: re.Pattern[str]


class Teams(Struct, frozen=True):
    """A folder for each team, with a JSON file that describes it."""

    folder: str
    file: str
    parse: Callable[[Record], Team]


class Terminals(NamedTuple):
    """A small file for each terminal, which names the session that it shows."""

    folder: str
    parse: Callable[[str], str]  # From its text, the session's id or nothing.


class Titles(Struct, frozen=True):
    """One growing file whose records give a session's id and its title."""

    file: str
    parse: Callable[[Record], tuple[str, str]]


class Filed(Struct, frozen=True):
    """What a desktop app has on file about a session."""

    session: str
    title: str
    archived: bool
    at: float
    app_id: str = ""


class Catalog(Struct, frozen=True):
    """A desktop app's JSON files, one a session, as globs below the home folder by system."""

    patterns: Mapping[str, tuple[str, ...]]
    parse: Callable[[Record], Filed]


class App(Struct, frozen=True):
    """An agent's own desktop app."""

    name: str
    bundle: str  # On macOS.
    program: str  # Elsewhere.
    scheme: str = ""  # Of its links. On Windows nothing else starts a packaged app.
    link: str = ""  # An undocumented one, with its own {id} for a session. It may only raise it.


class WayBack(Struct, frozen=True):
    """How a person returns to a session."""

    resume: Callable[[str], tuple[str, ...]]  # From an id, with no flag that loosens permissions.
    # Where no claim names the terminal's process, it is sought by this program's name. One with
    # any of the words in `not_terminal` among its arguments is something else.
    program: str = ""
    package: str = ""  # Its npm package, if that is called otherwise and so is its script.
    not_terminal: frozenset[str] = frozenset()
    takes_name: frozenset[str] = frozenset()  # Options whose value may happen to be such a word.
    app: App | None = None
    links: Mapping[Client, str] = field(default_factory=dict)  # Documented ones: {id}, {editor}.


class Provider(Struct, Generic[D], frozen=True):
    name: str
    label: str
    root: str  # Below the home folder.
    root_variable: str  # Or nothing, if it has none.
    transcripts: Transcripts | Database
    begin: Callable[[str, str | None], D]  # From the session's id and its parent's.
    fold: Callable[[D, Record], D]  # Raises NotUnderstoodError to pass over a record.
    read: Callable[[Evidence[D]], Session | None]  # A draft, which `judge` completes.
    way_back: WayBack
    claims: Registry | Roster | Locks | None = None
    spawned: Callable[[D], Iterable[str]] | None = None  # Subagents whose files name no parent.
    fork_of: Callable[[Evidence[D]], Left | None] | None = None
    terminals: Terminals | None = None
    other_roots: tuple[str, ...] = ()
    is_reported: bool = False  # It was never run: its format is known from others' reports.
    titles: Titles | None = None
    catalog: Catalog | None = None
    teams: Teams | None = None
    below_variable: str = ""  # Where the root is, if `root_variable` names a folder above it.
    # If nothing names its process: the options with which an editor starts it.
    editor_options: frozenset[str] = frozenset()
    hooks_miss_answers: bool = False  # A hook can report a dialog, but none its answer.

    def judge(self, evidence: Evidence[D]) -> Session | None:
        return judge(draft, evidence) if (draft := self.read(evidence)) else None

    @property
    def variables(self) -> tuple[str, ...]:
        """Every environment variable that moves its files."""
        kept = self.transcripts
        others = (kept.variable,) if isinstance(kept, Database) else kept.variables
        return tuple(filter(None, (self.root_variable, *others)))

    def variable_for(self, root: str) -> tuple[tuple[str, str], ...]:
        """The variable and value that make the agent use `root`, if any can."""
        if not self.below_variable:
            return ((self.root_variable, root),) if self.root_variable else ()
        path = PurePath(root)
        return ((self.root_variable, str(path.parent)),) if path.name == self.below_variable else ()
