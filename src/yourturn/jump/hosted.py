"""The host's half of a return: what the terminal that ssh has opened here should become."""

import os

from yourturn.errors import Refusal
from yourturn.jump import owner, planner
from yourturn.jump.plan import Step, Target
from yourturn.jump.system import ObstacleError, Seat, System
from yourturn.jump.terminals.tmux import socket_of
from yourturn.providers import PROVIDERS
from yourturn.structs import replace
from yourturn.terms import Client, Liveness

_LOGIN_SHELLS = ("bash", "zsh", "fish", "ksh", "dash", "sh")  # These take -l together with -c.
_SCRIPT = "YOURTURN_RESUME"  # A variable, since each of them quotes in its own way.
_ON_FAILURE = "{ printf '\\nPress Enter to close. '; read -r line; }"


def in_tmux(target: Target, system: System) -> bool:
    """Good enough for a label. `attach` asks tmux itself."""
    return any(map(socket_of, _seats(target, system)))


def attach(target: Target, system: System) -> Step:
    if target.liveness is Liveness.ENDED:
        raise Refusal("it has just ended; open it again to resume it")
    if len(seats := owner.likeliest(_seats(target, system), target, system)) != 1:
        raise Refusal("no one terminal that shows it was found")
    tmux, panes = ("tmux", "-S", socket_of(seats[0])), ""
    try:
        if tmux[-1]:
            panes = system.ask(*tmux, "list-panes", "-a", "-F", "#{pane_tty} #{pane_id}")
    except ObstacleError as error:
        raise Refusal(error) from None
    for tty, _, pane in (line.partition(" ") for line in panes.splitlines()):
        if tty and tty == seats[0].tty:
            select = ("select-window", "-t", pane, ";", "select-pane", "-t", pane, ";")
            return Step("launch", (*tmux, *select, "attach-session", "-t", pane))
    raise Refusal("it is running outside tmux, so nothing can attach to it")


def resume(target: Target, system: System) -> Step:
    if target.liveness is not Liveness.ENDED:
        raise Refusal("it may be running again, and is never started twice")
    if not (provider := PROVIDERS.get(target.provider)):
        raise Refusal("there is no known way to resume it")
    if not target.project or not system.exists(target.project):
        raise Refusal("its folder is gone")
    script = f"{planner.resume_command(target, provider, system)} || {_ON_FAILURE}"
    shell = system.environ.get("SHELL", "")
    if os.path.basename(shell) not in _LOGIN_SHELLS:
        return Step("launch", ("sh", "-c", script))
    # The agent's PATH and keys are set up by the start-up files of an interactive login.
    argv = (shell, "-l", "-i", "-c", f'exec sh -c "${_SCRIPT}"')
    return Step("launch", argv, env=((_SCRIPT, script),))


def _seats(target: Target, system: System) -> list[Seat]:
    if target.liveness is Liveness.ENDED or target.client is not Client.TERMINAL:
        return []
    process = target.process if target.liveness is Liveness.ALIVE else None
    if provider := PROVIDERS.get(target.provider):
        return owner.seats(replace(target, process=process), provider, system)
    seat = system.seat(process.pid) if process else None
    return [seat] if seat else []
