"""Claude Code's `sessions/<pid>.json`: the live status of one process."""

from yourturn.model import Process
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
    in_menu: bool = False
    unknown_dialog: bool = False  # It waits for something that has no meaning here yet.
    first_session: str = ""  # The first that its process was seen to have.
    version: str = ""


# With any other status, or none, the transcript decides.
_STATES = {"busy": State.WORKING, "idle": State.IDLE, "shell": State.IDLE, "waiting": State.IDLE}
# Not "dialog open", which is a menu that the person opened.
_DIALOGS = {
    "permission prompt": NeedKind.APPROVAL,
    "sandbox request": NeedKind.APPROVAL,
    "worker request": NeedKind.APPROVAL,
    "input needed": NeedKind.QUESTION,
}


def _dialog(reason: str) -> NeedKind | None:
    if reason.startswith("approve "):  # Before 2.1.150, it names the tool.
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
    named = string(record, "nameSource") != "derived"  # Else a made-up name, such as "shop-3b".
    reason = string(record, "waitingFor") if status == "waiting" else ""
    dialog, in_menu = _dialog(reason), reason == "dialog open"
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
        since=stamped or number(record, "updatedAt") / 1000 or started,
        dialog=dialog,
        prompted_at=number(record, "promptedAt") / 1000,
        background=status == "shell",
        in_menu=in_menu,
        unknown_dialog=status == "waiting" and not (dialog or in_menu),
        version=version(record, "version"),
    )
    same = previous if isinstance(previous, Status) and previous.process == entry.process else None
    entry = replace(entry, first_session=same.first_session if same else session)
    if not stamped and previous and entry.dialog and entry.dialog is previous.dialog:
        # Older versions date every rewrite, and a new title is not a new dialog.
        return replace(entry, since=previous.since)
    return entry
