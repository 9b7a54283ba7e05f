"""Claude Code's `sessions/<pid>.json`: the live status of one process.

- The status is `busy`, `waiting`, `idle` or `shell`. `idle` follows a finish, a failure, Esc and a
  denial alike, so the transcript must say which. The two files change in either order.
- An entry outlives a killed process, so its pid and start time are checked, also in a container. An
  entry from another machine proves nothing, and the transcript decides alone.
- A missing entry means an exit only if the folder exists and the version is 2.1.150 or later.
- The reasons `sandbox request`, `worker request` and `goal proposal` (reported) count as approvals,
  and an unknown reason as a question. `dialog open` is an approval while a call waits to begin.
  Otherwise it is a menu that the person opened, and is no need.
- An entrypoint that begins with `sdk` is headless, unless a known editor drives it. 2.1.50 and
  earlier record no entrypoint, so their `claude -p` alerts like any session.
"""

from yourturn.model import Process
from yourturn.providers.claude.attach import job_id
from yourturn.providers.contract import Entry
from yourturn.providers.records import NotUnderstoodError, Record, number, string, version
from yourturn.structs import replace
from yourturn.terms import Client, Driver, NeedKind, State
from yourturn.text import plain


class Status(Entry, frozen=True):
    project: str = ""
    title: str = ""
    client: Client = Client.TERMINAL
    prompted_at: float = 0.0
    background: bool = False
    reason: str = ""  # Why the session waits, from `waitingFor`.
    unknown_dialog: bool = False  # True if `reason` is not one that is known here.
    is_spare: bool = False  # True if the process was started in advance, and has no session yet.
    job: str = ""  # The id of its job. Only a background session has one.
    is_unwatched: bool = False  # True if no terminal shows that job.
    parked_at: float = 0.0  # When its conversation went on in a background session.
    first_session: str = ""  # The first that its process was seen to have.
    version: str = ""

    @property
    def in_menu(self) -> bool:
        """Whether a menu is open. Only the transcript can tell who opened it."""
        return self.reason == _MENU


_MENU = "dialog open"
FORM, GOAL = "input needed", "goal proposal"
# With any other status, or none, the transcript decides.
_STATES = {"busy": State.WORKING, "idle": State.IDLE, "shell": State.IDLE, "waiting": State.IDLE}
_DIALOGS = {
    "permission prompt": NeedKind.APPROVAL,
    "sandbox request": NeedKind.APPROVAL,
    "worker request": NeedKind.APPROVAL,
    GOAL: NeedKind.APPROVAL,
    FORM: NeedKind.QUESTION,
}


def _dialog(reason: str) -> NeedKind | None:
    if reason.startswith("approve "):  # Before 2.1.150, the reason names the tool.
        return NeedKind.QUESTION if reason == "approve AskUserQuestion" else NeedKind.APPROVAL
    return _DIALOGS.get(reason)


def driver_of(entrypoint: str) -> Driver:
    """Editors and the desktop app use the SDK too, but under entrypoints of their own."""
    headless = entrypoint.startswith("sdk") or entrypoint in ("mcp", "claude-code-github-action")
    return Driver.PROGRAM if headless else Driver.PERSON


def client_of(entrypoint: str) -> Client:
    if entrypoint.startswith(("claude-desktop", "local-agent")):
        return Client.DESKTOP
    return Client.EDITOR if entrypoint == "claude-vscode" else Client.TERMINAL


def parse(record: Record, previous: Entry | None) -> Status:
    session, pid = string(record, "sessionId"), int(number(record, "pid"))
    if not session or not pid:
        raise NotUnderstoodError("a registry entry names no session or no process")
    status = string(record, "status")
    started = number(record, "startedAt") / 1000
    stamped = number(record, "statusUpdatedAt") / 1000
    # A derived name is made up, such as "shop-3b".
    named = string(record, "nameSource") != "derived"
    reason = string(record, "waitingFor") if status == "waiting" else ""
    dialog = _dialog(reason)
    is_unknown = status == "waiting" and not dialog and reason != _MENU
    updated = number(record, "updatedAt") / 1000
    entry = Status(
        session=session,
        process=Process(
            pid, str(record.get("procStart") or ""), string(record, "pidDomain"), started or None
        ),
        project=string(record, "cwd"),
        title=plain(string(record, "name")) if named else "",
        driver=driver_of(string(record, "entrypoint")),
        client=client_of(string(record, "entrypoint")),
        state=_STATES.get(status),
        since=stamped or updated or started,
        dialog=NeedKind.QUESTION if is_unknown else dialog,
        prompted_at=number(record, "promptedAt") / 1000,
        background=status == "shell",
        reason=reason,
        unknown_dialog=is_unknown,
        is_spare=record.get("spare") is True,
        job=job_id(record, "jobId"),
        is_unwatched=record.get("unwatched") is True,
        version=version(record, "version"),
    )
    same = previous if isinstance(previous, Status) and previous.process == entry.process else None
    entry = replace(entry, first_session=same.first_session if same else session)
    if record.get("parkedJobId"):
        parked_at = (same and same.parked_at) or max(updated, entry.since, entry.prompted_at)
        entry = replace(entry, parked_at=parked_at)
    was_open = previous and entry.dialog and entry.dialog is previous.dialog
    if not stamped and previous and (was_open or (same and same.in_menu and entry.in_menu)):
        # Older versions date every rewrite, and a new title is not a new dialog.
        return replace(entry, since=previous.since)
    return entry
