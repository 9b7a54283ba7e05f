"""Finds the process outside a container through which a process inside it is seen.

For a sandbox such as bubblewrap, that process is an ancestor. A Docker or Podman container descends
from a runtime instead, and is shown by a client such as `docker exec`. Only data from outside the
container is trusted.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import Place, through
from yourturn.model import Ancestor

_START_WINDOW = 10.0  # A container's process starts within this many seconds of its client.
# The options that take no value, from docker-run(1), podman-run(1) and so on. Any other option is
# assumed to take one.
_SWITCHES = {
    *("-d", "-D", "-i", "-P", "-q", "-t", "--debug", "--detach", "--env-host", "--init"),
    *("--interactive", "--no-healthcheck", "--no-hosts", "--no-stdin", "--oom-kill-disable"),
    *("--privileged", "--publish-all", "--quiet", "--read-only", "--remote", "--replace", "--rm"),
    *("--rmi", "--sig-proxy", "--tls", "--tlsverify", "--tty", "--use-api-socket"),
}
_OF_START = {"-a", "--attach", *_SWITCHES}
_OTHER_SERVER = {"-H", "--host", "-c", "--context", "--connection", "--remote", "--url"}
_SERVER_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION")
_INSIDE = "a program in its container may be showing something else"
_BY_AGE = "only its age points to this terminal"


class _Container(NamedTuple):
    engine: str
    id: str
    name: str = ""


class _Client(NamedTuple):
    proc: ProcessInfo
    verb: str
    container: str  # The name or id as it was typed. It is empty for `run` without `--name`.
    is_local: bool


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not proc.in_container:
        return []
    inside = [each for each in proc.ancestors if not each.name]
    outside = next((each for each in proc.ancestors if each.name), None)
    if outside and outside.tty:
        return [through(outside.name, outside.pid, "" if proc.tty == outside.tty else _INSIDE)]
    first = system.process_info(inside[-1].pid) if inside else proc
    if outside and first and proc.tty and (container := _container_of(outside, system)):
        caveat = "" if proc.tty == first.tty else _INSIDE
        clients = _clients(container.engine, system)
        if found := _showing(first, outside, container, clients, system, is_direct=not caveat):
            return [through(container.engine, pid, caveat or guess) for pid, guess in found]
    raise LookupFailedError(
        "it is in a container, and no terminal here is known to be attached to it"
    )


def _container_of(runtime: Ancestor, system: System) -> _Container | None:
    """Identifies a container from its parent process's arguments.

    The parent is `containerd-shim -namespace moby -id ID` or `conmon -c ID`.
    """
    options = dict(zip(runtime.argv, runtime.argv[1:], strict=False))
    if runtime.name == "conmon" and "-c" in options:
        return _Container("podman", options["-c"], options.get("-n", ""))
    own = options.get("-id", "")
    if options.get("-namespace") != "moby" or not re.fullmatch("[0-9a-f]{64}", own):
        return None
    name = system.ask("docker", "container", "inspect", "--format", "{{.Name}}", own)
    return _Container("docker", own, name.strip().removeprefix("/"))


def _showing(
    first: ProcessInfo,
    runtime: Ancestor,
    container: _Container,
    clients: Sequence[_Client],
    system: System,
    *,
    is_direct: bool,
) -> list[tuple[int, str]]:
    """Returns the pid and caveat of each client that may show the runtime's child `first`."""

    def age(client: _Client) -> float:
        return first.started_at - client.proc.started_at

    named = [each for each in clients if _is_called(container, each.container)]
    earlier = sorted((each for each in clients if age(each) >= 0), key=age)
    if not is_direct:  # Any of the clients could be attached to a multiplexer in the container.
        guesses = [
            *named,
            *(each for each in earlier if not each.container and age(each) < _START_WINDOW),
        ]
    elif system.inner_pid(first.pid) == 1:
        if attached := [each for each in named if each.verb != "exec"]:
            return [(each.proc.pid, "" if each.is_local else _BY_AGE) for each in attached]
        guesses = [each for each in earlier if not each.container]
        if [each.verb for each in guesses] == ["run"] and age(guesses[0]) < _START_WINDOW:
            return [(guesses[0].proc.pid, "" if guesses[0].is_local else _BY_AGE)]
    else:
        execs = [each for each in earlier if each.verb == "exec" and each in named]
        guesses = [each for each in earlier if each in execs or each.verb == "compose"]
        recent = [each for each in guesses if age(each) < _START_WINDOW]
        if len(recent) == 1 and recent[0] in execs and recent[0].is_local:
            since = recent[0].proc.started_at
            others = (
                system.process_info(pid) for pid in system.children(runtime.pid) if pid != first.pid
            )
            if not any(
                each and each.tty and 0 <= each.started_at - since < _START_WINDOW
                for each in others
            ):
                return [(recent[0].proc.pid, "")]
    return [(each.proc.pid, _BY_AGE) for each in guesses[:1]]


def _is_called(container: _Container, word: str) -> bool:
    return bool(word) and (word == container.name or container.id.startswith(word))


def _clients(engine: str, system: System) -> list[_Client]:
    """Returns the engine's clients that are attached to a container's terminal."""
    found = []
    for proc in filter(None, map(system.process_info, system.running(engine))):
        general, words = _split(proc.argv[1:], _SWITCHES)
        verb, *rest = (words[1:] if words[:1] == ["container"] else words) or [""]
        options, operands = _split(rest, _OF_START if verb == "start" else _SWITCHES)
        is_local = not general.keys() & _OTHER_SERVER and all(
            proc.environ.get(name) == system.environ.get(name) for name in _SERVER_VARIABLES
        )
        if not proc.tty or not operands or options.keys() & {"-d", "--detach"}:
            continue
        if verb == "compose" and operands[0] in ("run", "exec"):
            found.append(_Client(proc, verb, "", is_local))
        elif verb in ("run", "exec") and options.keys() & {"-t", "--tty"}:
            container = options.get("--name", "") if verb == "run" else operands[0]
            found.append(_Client(proc, verb, container, is_local))
        elif verb == "attach" or (verb == "start" and options):
            found.append(_Client(proc, verb, operands[0], is_local))
    # Without root, Podman starts itself again in a user namespace.
    own = {each.proc.pid for each in found}
    return [each for each in found if not any(a.pid in own for a in each.proc.ancestors[:1])]


def _split(words: Sequence[str], switches: set[str]) -> tuple[dict[str, str], list[str]]:
    """Returns the leading options with their values, and the words that follow them."""
    options, rest = {}, list(words)
    while rest and rest[0].startswith("-") and (word := rest.pop(0)) != "--":
        while word[:2] in switches and word[2:3].isalpha():  # Switches can be joined, as in `-it`.
            options[word[:2]], word = "", f"-{word[2:]}"
        name, has_value, value = word.partition("=")
        if not word.startswith("--") and word[2:3].strip("="):
            name, value = word[:2], word[2:]
        elif not has_value and name not in switches and rest:
            value = rest.pop(0)
        if value != "false":
            options[name] = value
    return options, rest
