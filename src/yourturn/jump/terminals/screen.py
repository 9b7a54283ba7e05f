"""GNU screen: the window that $WINDOW numbers, seen through whichever terminal is attached."""

from collections.abc import Sequence

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import Place, command_of, stale, tty_owner


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (server := tty_owner(proc, "screen")):
        return []
    session, window = proc.environ.get("STY", ""), proc.environ.get("WINDOW", "")
    program = command_of("screen", proc, system, "SCREENDIR")
    screen = (*program, "-S", session)
    # The @ keeps the answer off the person's status line.
    ours = session.startswith(f"{server.pid}.") and window.isdecimal()
    if not (ours and (shown := system.ask(*screen, "-Q", "@number").split())):
        raise stale("STY", "session")
    if _may_have_moved(int(window), server.pid, screen, system):
        raise LookupFailedError(
            "its variable WINDOW may be stale, as screen's windows were renumbered"
        )
    # A setgid screen hides its open files. Its clients are then taken to be the one that started
    # the session and any whose arguments name it.
    held, names = system.open_files(server.pid), {session, *session.split(".", 1)}
    clients = [
        client.pid
        for client in map(system.process_info, system.running("screen"))
        if client and client.tty
        if client.tty in held
        or (not held and (names & {*client.argv} or client.pid in [a.pid for a in proc.ancestors]))
    ]
    select = (run(*screen, "-X", "select", window),)
    # With several clients, screen does not say which one its answer is about.
    focused = shown[0] == window if len(clients) == 1 else None
    places = [Place("screen", Precision.PANE, select, focused, client=pid) for pid in clients]
    attach = (*program, "-x", session, "-p", window)
    return places or [Place("screen", Precision.PANE, (), focused=False, attach=attach)]


def _may_have_moved(window: int, server: int, screen: Sequence[str], system: System) -> bool:
    """Returns whether the window may have been renumbered since its $WINDOW was set.

    Screen does not report a window's tty, so this compares the numbers that the windows began with.
    """
    procs = filter(None, map(system.process_info, system.children(server)))
    numbers = {proc.tty: proc.environ.get("WINDOW", "") for proc in procs if proc.tty}.values()
    began = [int(number) for number in numbers if number.isdecimal()]
    if began.count(window) > 1:
        return True
    if len({number for number in began if number < window}) == window:
        return False  # No lower number was free, so `collapse` cannot have moved the window.
    # The `windows` command is avoided, since its answer always shows on the person's status line.
    last = ("-p", str(max(began, default=window)), "-Q", "@number")
    return len({*began}) < len(began) or not system.ask(*screen, *last)
