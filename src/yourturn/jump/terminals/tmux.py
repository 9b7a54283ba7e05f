"""tmux: the exact pane, seen through whichever client suits best."""

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import Place, stale, tty_owner
from yourturn.structs import replace
from yourturn.text import plain

# A dead pane, which `remain-on-exit` keeps, still names a tty that may now be another's.
_PANES = "#{?pane_dead,dead,pane} #{pane_tty} #{pane_id} #{session_id} #{pane_title}"
_CLIENTS = (
    "client #{client_tty} #{pane_id} #{session_id} #{client_pid} #{client_activity} #{client_flags}"
)
_MESSAGE_MS = 4000
_IN_CONTROL_MODE = "with tmux -CC it is not known which tab has it"


def socket_of(proc: ProcessInfo) -> str:
    return proc.environ.get("TMUX", "").rsplit(",", 2)[0]


def show_in_status_line(message: str, system: System) -> bool:
    """Shows the message in tmux's status line if `run-shell` started us. Returns whether it did."""
    proc = system.process_info(system.pid)
    socket, _, rest = system.environ.get("TMUX", "").partition(",")
    # The server runs the command through `sh -c`, in no terminal.
    parents = [str(each.pid) for each in proc.ancestors[:2]] if proc and not proc.tty else []
    if rest.partition(",")[0] not in parents:
        return False
    text = plain(message).replace("#", "##").replace("%", "%%").replace("#[", "# [")
    argv = ("tmux", "-S", socket, "display-message", "-d", str(_MESSAGE_MS), "--", text)
    return system.run(argv, system.timeout).code == 0


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    server = tty_owner(proc, "tmux")  # On macOS the process's variables may be unreadable.
    if not (socket := socket_of(proc) or (server and system.socket(server.pid))):
        return []
    tmux = ("tmux", "-S", socket)
    listing = ("list-panes", "-a", "-F", _PANES, ";", "list-clients", "-F", _CLIENTS)
    answer = system.ask("tmux", "-u", *tmux[1:], *listing)  # Without -u, tmux may mangle titles.
    rows = [line.split(" ") for line in answer.split("\n")]
    mine = [row[2:] for row in rows if row[:2] == ["pane", proc.tty]]
    if not mine:
        if server:
            raise stale("TMUX", "server")
        return []
    pane, sessions, title = mine[0][0], {row[1] for row in mine}, " ".join(mine[0][2:])
    # A client that runs in this very pane cannot be the one to show it.
    clients = [row[1:] for row in rows if row[0] == "client" and row[1] not in ("", proc.tty)]
    # A suspended client's terminal shows a shell.
    clients = [c for c in clients if "suspended" not in c[5]]
    # To disturb as little as possible, prefer a client that shows the pane, then one in the pane's
    # session, and then the most recently used.
    clients.sort(key=lambda c: (c[1] == pane, c[2] in sessions, int(c[4])), reverse=True)
    places = [
        Place(
            "tmux",
            Precision.PANE,
            (run(*tmux, "switch-client", "-c", tty, "-t", pane),),
            focused=shown == pane,
            client=int(pid),
            native_pane=pane if "control-mode" in flags else "",
            typed_at=int(activity),
            title=title,
            caveat=_IN_CONTROL_MODE if "control-mode" in flags else "",
        )
        for tty, shown, _, pid, activity, flags in clients
    ]
    select = run(*tmux, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
    attach = (*tmux, "attach-session", "-t", pane)
    detached = Place("tmux", Precision.PANE, (select,), False, attach=attach, title=title)
    return [replace(place, join=attach) for place in places or [detached]]
