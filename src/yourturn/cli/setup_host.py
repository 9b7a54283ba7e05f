"""`yourturn setup host`."""

import asyncio
import re
from argparse import Namespace

from yourturn.errors import UserError
from yourturn.jump import logins
from yourturn.jump.system import System
from yourturn.paths import Paths
from yourturn.settings import Host, edit, kinds
from yourturn.sources.hosts import link
from yourturn.terms import Notice, Transport

_LOGIN = ("user", "hostname", "port", "proxyjump", "proxycommand")
_MARK = logins.MARKS[Transport.SSH]
_MARKING = f"""
Its connection is {{how}}, so which of your terminals shows a session there is only a guess,
and what you are looking at alerts too. To make it certain, add to your shell's start-up file here:

    export {_MARK}=$$        # in fish: set -gx {_MARK} $fish_pid

and to ~/.ssh/config, unless `SendEnv LC_*` is set already:

    SendEnv {_MARK}

The host's sshd must accept the variable, as it does with `AcceptEnv LC_*`."""


def host(arguments: Namespace) -> None:
    path = Paths.of_user().settings
    new = _host(arguments.destination.strip(), arguments.name)
    known, system = edit.hosts(path), System()
    options = logins.configuration(new.ssh, system)
    same = next((each for each in known if each.ssh == new.ssh), None)
    same = same or next((each for each in known if _is_alias(each, options, system)), None)
    if not same and any(each.name.casefold() == new.name.casefold() for each in known):
        raise UserError(f"another host is called {new.name}. Choose a name with --name.")
    result = asyncio.run(link.check(same or new))
    if isinstance(result, Notice):
        raise UserError(f"{result.cause} {result.cure} The settings are unchanged.")
    print(result)
    if same:
        renaming = f" To rename it, edit {path}." if arguments.name not in (None, same.name) else ""
        print(f"It is in the settings already, as {same.name}.{renaming}")
    else:
        edit.add_host(path, new.name, new.ssh)
        print(f"Added {new.name} to {path}. A running monitor follows it from now on.")
    if (how := _indirection(options)) and _MARK not in system.environ:
        print(_MARKING.format(how=how))


def _host(destination: str, name: str | None) -> Host:
    try:
        kinds.destination(destination)
    except ValueError as allowed:
        raise UserError(f"{destination!r} is no destination. Allowed: {allowed}") from None
    if re.fullmatch(r"[^:]+:\d+", destination):
        raise UserError(f"ssh takes a port only in this form: ssh://{destination}")
    name = _name_of(destination) if name is None else name.strip()
    try:
        return Host(name=kinds.host_name(name), ssh=destination)
    except ValueError as allowed:
        raise UserError(f"{name!r} cannot be its name. Give --name, with {allowed}.") from None


def _name_of(destination: str) -> str:
    """`me@build.example` is build. An address keeps all of its numbers."""
    address = re.sub(r"^(ssh://)?(.*@)?|:\d+$", "", destination)
    return address if re.fullmatch(r"[\d.]+", address) else address.partition(".")[0]


def _is_alias(known: Host, options: dict[str, str], system: System) -> bool:
    """Whether ssh would make the same login for both, so that each alert would come twice."""
    # The command may depend on the alias itself.
    if not (known.ssh and options) or "proxycommand" in options:
        return False
    theirs = logins.configuration(known.ssh, system)
    return all(theirs.get(name) == options.get(name) for name in _LOGIN)


def _indirection(options: dict[str, str]) -> str:
    if options.keys() & {"proxyjump", "proxycommand"}:
        return "relayed"
    is_shared = "controlpath" in options and options.get("controlmaster", "false") != "false"
    return "shared" if is_shared else ""
