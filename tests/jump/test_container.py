"""The way back from a container: bubblewrap for real, Docker and Podman as they are documented."""

import shlex
import sys
from contextlib import ExitStack, closing

import pytest

from tests.jump.test_plans import FakeSystem, argvs, plan
from yourturn.errors import UserError
from yourturn.jump import host_side
from yourturn.jump.plan import Target
from yourturn.jump.route import route, title_of
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import container
from yourturn.model import Ancestor
from yourturn.structs import replace
from yourturn.terms import Client, Liveness

ID = "4f1c" * 16
SHIM = Ancestor(
    50,
    "containerd-shim",
    argv=("/usr/bin/containerd-shim-runc-v2", "-namespace", "moby", "-id", ID),
)
CONMON = Ancestor(50, "conmon", argv=("conmon", "--api-version", "1", "-c", ID, "-n", "box", "-t"))
INNER_TTY, STARTED = "container:/dev/pts/0", 1000.0
TMUX = {"TMUX": "/tmp/tmux-1/default,9,0"}


class Machine(FakeSystem):
    """The agent is pid 7. Client `n` is pid `100 + n`, in the tmux pane `%n` on /dev/pts/n."""

    def __init__(self, *clients, runtime=SHIM, is_first=True, more=()):
        agent = ProcessInfo(
            7, INNER_TTY, {}, (runtime,), ("claude",), "", STARTED, in_container=True
        )
        procs = [
            ProcessInfo(
                100 + n, f"/dev/pts/{n}", TMUX, (), tuple(shlex.split(line)), "", STARTED - age
            )
            for n, (line, age) in enumerate(clients)
        ]
        panes = "\n".join(f"pane /dev/pts/{n} %{n} $0 title {n}" for n in range(4))
        answers = {"inspect": "/box\n", "list-panes": panes}
        super().__init__("linux", agent, *procs, *more, answers=answers)
        self._is_first = is_first

    def inner_pid(self, pid):
        return 1 if self._is_first else 31


def found(machine):
    places = container.find(machine.process_info(7), "", machine)
    return [(place.client - 100, bool(place.caveat)) for place in places]


@pytest.mark.parametrize(
    "line",
    [
        "docker run -it --rm -v /a:/b --name box image claude",
        "docker container run --name=box -e X=--name -ti image",
        "docker --log-level error run --interactive --tty -uroot --name box image",
        "docker attach box",
        f"docker attach --detach-keys ctrl-x {ID[:12]}",
        "docker start -ai box",
    ],
)
def test_a_client_that_names_the_container_is_certain(line):
    assert found(Machine(("docker run -it --name other image", 1), (line, 300))) == [(1, False)]


def test_podman_is_not_asked_for_the_name():
    machine = Machine(("podman run -it --name box image", 1), runtime=CONMON)
    del machine.answers["inspect"]
    assert found(machine) == [(0, False)]


def test_an_unnamed_run_is_certain_only_if_no_other_can_have_started_it():
    run = "docker run -it image"
    assert found(Machine((run, 1), (run, -5))) == [(0, False)]
    assert found(Machine((run, 600), (run, 1))) == [(1, True)]
    assert found(Machine((run, 600))) == [(0, True)]
    assert found(Machine(("docker compose run --rm agent", 1))) == [(0, True)]


def test_an_exec_is_certain_only_if_nothing_else_began_there_with_it():
    line = "docker exec -it -w /workspace box bash"
    others = ("docker attach box", 500), ("docker exec -it other bash", 0.1)
    assert found(Machine((line, 600), (line, 0.2), *others, is_first=False)) == [(1, False)]
    assert found(Machine((line, 0.3), (line, 0.2), is_first=False)) == [(1, True)]
    sibling = ProcessInfo(8, "container:/dev/pts/1", {}, (SHIM,), started_at=STARTED - 1)
    assert found(Machine((line, 2), is_first=False, more=[sibling])) == [(0, True)]


def test_a_client_of_another_server_is_a_guess():
    assert found(Machine(("docker -H ssh://far attach box", 1))) == [(0, True)]


def test_a_guess_is_labelled_so_is_never_held_and_lends_no_title():
    sure, guess = Machine(("docker attach box", 1)), Machine(("docker run -it image", 600))
    assert (title_of(sure.process_info(7), sure), title_of(guess.process_info(7), guess)) == (
        "title 0",
        "",
    )
    client = "\nclient /dev/pts/9 %0 $0 99 1 attached"
    guess.answers["list-panes"] += client
    made = plan(guess, in_container=True)
    assert (made.label, made.exact, argvs(made)[0][-1]) == ("Try likely pane", False, "%0")


def test_a_multiplexer_in_the_container_makes_any_client_a_guess():
    machine = Machine(("docker exec -it box tmux attach", -60))
    inside = (Ancestor(6, ""), Ancestor(5, ""), SHIM)
    machine.procs[7] = replace(machine.procs[7], ancestors=inside)
    machine.procs[5] = ProcessInfo(5, "", {}, (SHIM,), started_at=STARTED, in_container=True)
    assert found(machine) == [(0, True)]


@pytest.mark.parametrize(
    "line", ["docker run -dit --name box image", "docker exec -i box sh", "docker logs -f box"]
)
def test_with_no_client_its_own_terminal_is_not_taken_for_ours_of_that_number(line):
    made = plan(Machine((line, 1)), in_container=True)
    assert (made.steps, made.command) == ((), "")
    assert "no terminal here is known to be attached" in made.reason


@pytest.mark.parametrize("liveness", [Liveness.ENDED, Liveness.UNKNOWN])
@pytest.mark.parametrize("client", list(Client))
def test_it_is_never_resumed_outside_nor_taken_for_a_terminal_there(liveness, client):
    outside = ProcessInfo(9, "/dev/pts/1", TMUX, (), ("codex",), "/code/shop")
    system = FakeSystem("linux", outside, programs=["xterm", "xclip", "xdg-open"], DISPLAY=":0")
    fields = {"liveness": liveness, "client": client, "process": None, "in_container": True}
    made = plan(system, "codex", **fields)
    assert (made.steps, made.command) == ((), "")
    assert "never resumed outside" in made.reason


def test_a_host_does_not_resume_it_either():
    target = Target("local", "claude", "abc", "/code/shop", liveness=Liveness.ENDED)
    with pytest.raises(UserError, match="never resumed outside"):
        host_side.resume(replace(target, in_container=True), FakeSystem("linux"))


@pytest.mark.parametrize("liveness", [Liveness.ENDED, Liveness.UNKNOWN])
def test_no_command_is_offered_for_a_folder_that_is_not_here(liveness):
    system = FakeSystem("linux", programs=["xterm", "xclip"], DISPLAY=":0")
    made = plan(system, project="/gone", liveness=liveness, process=None)
    assert (made.steps, made.command, made.reason) == ((), "", "its folder /gone is not here")


@pytest.mark.programs
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has containers on its own kernel")
class TestBubblewrap:
    @pytest.fixture
    def contain(self):
        from tests.support.containers import Contained

        with ExitStack() as stack:
            yield lambda name, *options, **more: stack.enter_context(
                closing(Contained(name, None, [], *options, **more))
            )

    @pytest.mark.parametrize("options", [(), ("--new-session",)])
    def test_it_is_seen_through_bwrap_and_its_variables_are_not_used(self, contain, options):
        names = ("TMUX", "NVIM", "KITTY_LISTEN_ON", "STY", "WEZTERM_UNIX_SOCKET")
        variables = [word for name in names for word in ("--setenv", name, "/tmp/chosen")]
        box, asked = contain("claude", *options, *variables), []

        class Watched(System):
            def run(self, argv, timeout):
                asked.append(argv)
                return super().run(("true",), timeout)

        proc = Watched().process_info(box.pid)
        [place] = container.find(proc, "", Watched())
        assert (proc.tty, place.client, place.caveat) == (box.tty, box.outside.pid, "")
        assert (proc.environ, proc.cwd) == ({}, "")
        route(proc, "/tmp/chosen", Watched())
        assert "chosen" not in str(asked)

    def test_a_terminal_of_its_own_is_marked_and_makes_a_guess(self, contain):
        box = contain("claude", command=("script", "-qc", "/opt/claude -c 'read x'", "/dev/null"))
        proc = System().process_info(box.pid)
        [place] = container.find(proc, "", System())
        assert (proc.tty, System().tty(box.pid)) == (INNER_TTY, INNER_TTY)
        assert (place.client, bool(place.caveat)) == (box.outside.pid, True)
        assert "script" not in str(proc.ancestors[:2])

    def test_it_cannot_pass_itself_off_as_one_of_our_programs(self, contain):
        assert contain("ssh").pid not in System().running("ssh")
