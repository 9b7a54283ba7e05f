"""The ssh commands that run yourturn on a host. Host keys are left to the person's own ssh."""

from __future__ import annotations

import re

NO_PROMPTS = (("SSH_ASKPASS_REQUIRE", "never"),)  # BatchMode does not reach a jump host's ssh.

_ALWAYS = (
    "BatchMode=yes",
    "ConnectTimeout=8",
    "LogLevel=ERROR",
    "RemoteCommand=none",
    "ControlMaster=no",  # It uses a shared connection, but must not take one down with it.
    "ClearAllForwardings=yes",
)
_UNATTENDED = ("ForwardAgent=no", "ForwardX11=no", "PermitLocalCommand=no")
# Where installers put programs, which a shell that is not interactive often leaves out.
_PATH = "$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"


def is_word(text: str) -> bool:
    """Whether every shell takes it as it is, and no program for an option."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}", text))


def unattended(destination: str, *arguments: str) -> tuple[str, ...]:
    return _command("-T", (*_ALWAYS, *_UNATTENDED), destination, arguments)


def in_terminal(destination: str, *arguments: str) -> tuple[str, ...]:
    return _command("-t", _ALWAYS, destination, arguments)


def _command(
    tty: str, options: tuple[str, ...], destination: str, arguments: tuple[str, ...]
) -> tuple[str, ...]:
    if not all(is_word(argument.removeprefix("--")) for argument in arguments):
        raise ValueError(f"not safe for a host's shell: {arguments!r}")
    # Through sh, as the login shell may be fish or csh.
    remote = f"sh -c 'exec env PATH=\"{_PATH}\" yourturn {' '.join(arguments)}'"
    return "ssh", tty, *(f"-o{option}" for option in options), "--", destination, remote
