"""`yourturn setup host`."""

import asyncio
import re
from argparse import Namespace

from yourturn import settings
from yourturn.errors import Refusal
from yourturn.jump import logins
from yourturn.jump.system import System
from yourturn.paths import Paths
from yourturn.settings import Host, edit, kinds
from yourturn.sources.hosts import link
from yourturn.terms import Notice, Transport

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
    known = settings.load(path).hosts
    same = next((each for each in known if each.ssh == new.ssh), None)
    if not same and any(each.name.casefold() == new.name.casefold() for each in known):
        raise Refusal(f"another host is called {new.name}. Choose a name with --name.")
    result = asyncio.run(link.check(same or new))
    if isinstance(result, Notice):
        raise Refusal(f"{result.cause} {result.cure} The settings are unchanged.")
    print(result)
    if same:
        print(f"It is in the settings already, as {same.name}.")
    else:
        edit.append(path, "hosts", {"name": new.name, "ssh": new.ssh})
        print(f"Added {new.name} to {path}. A running monitor follows it from now on.")
    system = System()
    if (how := _indirection(logins.configuration(new.ssh, system))) and _MARK not in system.environ:
        print(_MARKING.format(how=how))


def _host(destination: str, name: str | None) -> Host:
    try:
        kinds.destination(destination)
    except ValueError as allowed:
        raise Refusal(f"{destination!r} is no destination. Allowed: {allowed}") from None
    name = _name_of(destination) if name is None else name.strip()
    try:
        return Host(name=kinds.host_name(name), ssh=destination)
    except ValueError as allowed:
        raise Refusal(f"{name!r} cannot be its name. Give --name, with {allowed}.") from None


def _name_of(destination: str) -> str:
    """`me@build.example` is build. An address keeps all of its numbers."""
    address = re.sub(r"^(ssh://)?(.*@)?|:\d+$", "", destination)
    return address if re.fullmatch(r"[\d.]+", address) else address.partition(".")[0]


def _indirection(options: dict[str, str]) -> str:
    if options.keys() & {"proxyjump", "proxycommand"}:
        return "relayed"
    is_shared = "controlpath" in options and options.get("controlmaster", "false") != "false"
    return "shared" if is_shared else ""
