"""Runs yourturn on a host through ssh. Host keys are left to the person's own ssh.

If no local terminal shows a host's session, a new one is opened, in which ssh runs the command
`yourturn feed --attach` or `--resume` on the host. The host's data only chooses between fixed plans
and supplies the provider's name and the session's id, which are both validated.
"""

import re
from collections.abc import Sequence

from yourturn.errors import UserError
from yourturn.jump import steps
from yourturn.jump.plan import Plan, Precision, Step, Target, no_plan
from yourturn.jump.system import System
from yourturn.model import Remote
from yourturn.providers import PROVIDERS
from yourturn.terms import Client, Liveness

NO_PROMPTS = (("SSH_ASKPASS_REQUIRE", "never"),)  # BatchMode does not apply to a jump host's ssh.

_ALWAYS = (
    # The next three options need OpenSSH 8.7. This replaces the person's own IgnoreUnknown list.
    "IgnoreUnknown=*",
    "SessionType=default",
    "StdinNull=no",
    "ForkAfterAuthentication=no",
    "BatchMode=yes",
    "ConnectTimeout=8",
    "LogLevel=ERROR",
    "RemoteCommand=none",
    "ControlMaster=no",  # Use a shared connection, but never own one: it would end with us.
    "ClearAllForwardings=yes",
)
_UNATTENDED = ("ForwardAgent=no", "ForwardX11=no", "PermitLocalCommand=no")
# Installers put programs in these folders, which a non-interactive shell often leaves off PATH.
_PATH = "$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"


def _is_word(text: str) -> bool:
    """Returns whether the text needs no quoting in any shell and cannot be read as an option."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}", text))


def unattended(destination: str, *arguments: str) -> tuple[str, ...]:
    return _command("-T", (*_ALWAYS, *_UNATTENDED), destination, arguments)


def _command(
    tty: str, options: tuple[str, ...], destination: str, arguments: tuple[str, ...]
) -> tuple[str, ...]:
    if not all(_is_word(argument.removeprefix("--")) for argument in arguments):
        raise ValueError(f"not safe for a host's shell: {arguments!r}")
    # The command runs through sh, since the login shell may be fish or csh.
    remote = f"sh -c 'exec env PATH=\"{_PATH}\" yourturn {' '.join(arguments)}'"
    return "ssh", tty, *(f"-o{option}" for option in options), "--", destination, remote


def plan(target: Target, terminal: Sequence[str], system: System) -> Plan:
    host, remote = target.host, target.remote or Remote()
    if reason := _why_unavailable(target, remote):
        return no_plan(reason)
    resuming = target.liveness is Liveness.ENDED
    words = ("feed", "--resume" if resuming else "--attach", target.provider, target.session)
    argv = _command("-t", _ALWAYS, remote.ssh, words)
    command = steps.as_shell_command(("ssh", "-t", remote.ssh, "yourturn", *words), "", (), system)
    if system.platform == "win32":
        return no_plan(f"it is on {host}, and on Windows no terminal is opened for that", command)
    try:
        launch = steps.new_terminal(argv, system.home, NO_PROMPTS, terminal, system)
    except UserError as error:
        return no_plan(str(error), command)
    # Check with the host first. A terminal whose command fails closes before its error can be read,
    # and the card would be gone by then.
    both = Step("run", unattended(remote.ssh, *words, "--check"), env=NO_PROMPTS), launch
    if resuming:
        report = f"Opened a new terminal to resume it on {host}, as it has ended."
        return Plan(Precision.RESUME, f"Resume on {host}", both, "it has ended", command, report)
    report = f"Opened a new terminal to attach to its tmux pane on {host}."
    return Plan(Precision.PANE, f"Attach on {host}", both, command=command, report=report)


def _why_unavailable(target: Target, remote: Remote) -> str:
    host = target.host
    if not remote.ssh:
        return f"it is on {host}, whose `command` gives a feed but no terminal"
    if target.client is not Client.TERMINAL:
        return f"it is in an app on {host}, where only terminals can be reached"
    if not (_is_word(target.provider) and _is_word(target.session)):
        return f"its id is not safe to pass to a shell on {host}"
    if target.liveness is Liveness.ENDED:
        known = target.provider in PROVIDERS
        return "" if known else f"it has ended on {host}, and there is no known way to resume it"
    if remote.in_tmux:
        return ""
    if target.liveness is Liveness.ALIVE:
        return f"it is running on {host} outside tmux, and no terminal here is logged in to it"
    return f"it is not known whether it still runs on {host}"
