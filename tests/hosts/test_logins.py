"""Which terminal here is the near end of a login, on machines that are only described."""

from unittest.mock import Mock, call

import pytest

from tests.jump.test_plans import FakeSystem
from yourturn.jump import host_side, logins, planner
from yourturn.jump.plan import Plan, Precision, Target
from yourturn.jump.system import ProcessInfo
from yourturn.model import Ancestor, Login, Remote
from yourturn.structs import replace
from yourturn.system.programs import Completed
from yourturn.terms import Liveness, Transport

AT = 1000.0
LOGIN = Login("a", Transport.SSH, AT, (40001, 22), in_front=True)
ADDRESSES = {"build": "10.0.0.1", "me@build.example": "10.0.0.1", "gate": "10.0.0.2"}


class LocalSystem(FakeSystem):
    def __init__(self, *procs, platform="linux", ports=(), listening=(), suspended=(), **options):
        super().__init__(platform, *procs, **options)
        self._ports, self._listening, self.suspended = dict(ports), listening, suspended
        self.ran = []

    def ports(self, pid):
        return {self._ports[pid]} if pid in self._ports else set()

    def socket(self, pid):
        return "/tmp/master" if pid in self._listening else ""

    def run(self, argv, timeout):
        self.ran.append(argv)
        return Completed(0, f"hostname {ADDRESSES.get(argv[-1], argv[-1])}\nport 22\n")


def client(pid, command="ssh build", before=1, parent=1, tty=None, **environ):
    tty = f"/dev/pts/{pid}" if tty is None else tty
    ancestors = (Ancestor(parent, "xterm"),)
    return ProcessInfo(pid, tty, environ, ancestors, tuple(command.split()), "/", AT - before)


def found(system, login=LOGIN, destination="build"):
    match = logins.find(login, destination, system)
    return match and (match.client.pid, "guess" if match.caveat else "certain")


def test_the_ports_tell_two_logins_of_one_moment_apart():
    ports = {2: (40001, 22), 3: (40002, 22)}
    assert found(LocalSystem(client(2, before=0.2), client(3, before=0.1), ports=ports)) == (
        2,
        "certain",
    )


def test_the_likeliest_client_is_asked_first_and_the_monitors_own_are_never_looked_at():
    system = LocalSystem(
        client(2, before=900), client(3), client(4, tty=""), ports={3: (40001, 22)}
    )
    system.ports, system.process_info = Mock(wraps=system.ports), Mock(wraps=system.process_info)
    assert found(system) == (3, "certain")
    assert (system.ports.mock_calls, call(4) in system.process_info.mock_calls) == (
        [call(3)],
        False,
    )


def test_the_ports_of_a_shared_connection_prove_nothing():
    system = LocalSystem(client(2, before=50), client(3), ports={2: (40001, 22)}, listening=[2])
    assert found(system) == (3, "guess")


def test_a_mark_is_certain_where_the_connection_is_relayed():
    relay = client(4, "ssh -W [build]:22 gate", parent=2, tty="/dev/pts/2", LC_YOURTURN="20")
    system = LocalSystem(client(2, before=5, LC_YOURTURN="20"), client(3, LC_YOURTURN="30"), relay)
    assert found(system, replace(LOGIN, mark="20")) == (2, "certain")
    assert found(system, replace(LOGIN, mark="another machine's")) is None


def test_a_mark_that_two_clients_have_inherited_is_a_guess():
    system = LocalSystem(client(2, before=5, LC_YOURTURN="20"), client(3, LC_YOURTURN="20"))
    assert found(system, replace(LOGIN, mark="20")) == (3, "guess")


def test_a_mark_that_came_by_way_of_another_machine_is_a_guess():
    system = LocalSystem(client(2, "ssh gate", LC_YOURTURN="20"))
    assert found(system, replace(LOGIN, mark="20")) == (2, "guess")


@pytest.mark.parametrize(
    "command", ["ssh me@build.example", "ssh -At build tmux attach", "ssh build -o Compression=yes"]
)
def test_the_host_may_be_typed_in_any_way(command):
    system = LocalSystem(client(2, command, LC_YOURTURN="20"))
    assert found(system, replace(LOGIN, mark="20")) == (2, "certain")


@pytest.mark.parametrize(
    "proc",
    [
        client(2, "ssh gate"),
        client(2, "ssh -p 2222 build"),
        client(2, "ssh -N -L 80:web:80 build"),
        client(2, "ssh build git-upload-pack shop"),
        client(2, "ssh --no-such-option"),
        client(2, tty=""),
        client(2, before=-30),
        client(2, before=3600),
    ],
)
def test_what_cannot_be_its_client_is_not_even_guessed(proc):
    assert found(LocalSystem(proc)) is None


def test_a_suspended_client_shows_nothing():
    assert found(LocalSystem(client(2), ports={2: (40001, 22)}, suspended=[2])) is None


def test_another_processes_arguments_choose_no_option():
    system = LocalSystem(client(2, "ssh -F /evil other"), client(3, "ssh `reboot`"))
    assert found(system) is None
    assert set(system.ran) <= {("ssh", "-G", "--", x) for x in ("build", "other")}


def test_mosh_is_known_by_its_mark():
    system = LocalSystem(client(2, "mosh-client", LC_YOURTURN="20"), client(3, LC_YOURTURN="20"))
    assert found(system, Login("a", Transport.MOSH, AT, mark="20")) == (2, "certain")


def test_wsl_is_found_by_its_tab_in_windows_terminal():
    def wsl(pid, tab, **options):
        return client(pid, "wsl", tty="", WT_SESSION=tab, **options)

    feed = replace(wsl(5, "one"), argv=("wsl", "--exec", "sh", "-lc", "yourturn feed"))
    system = LocalSystem(
        wsl(2, "one"), wsl(3, "one", parent=2), wsl(4, "two"), feed, platform="win32"
    )
    assert found(system, Login("a", Transport.WSL, AT, mark="one"), "") == (2, "certain")


def plan(*own, in_tmux=False, ports=((2, (40001, 22)),)):
    answers = {"wmctrl": "0x01  0 1 here xterm", "xdotool": "1"}
    programs = ["xdotool", "xterm", "ssh"]
    system = LocalSystem(client(2), ports=ports, answers=answers, programs=programs, DISPLAY=":0")
    remote = Remote("build", in_tmux, own)
    target = Target("build", "claude", "abc", "/code", liveness=Liveness.ALIVE, remote=remote)
    return planner.plan(target, (), system)


def test_only_a_certain_login_that_has_it_in_front_can_hold_an_alert():
    assert plan(LOGIN).exact
    assert not plan(replace(LOGIN, in_front=False)).exact
    assert not plan(replace(LOGIN, caveat="Neovim is waiting for a key")).exact
    guessed = plan(LOGIN, ports=())
    assert (guessed.label, guessed.exact) == ("Try likely window", False)


def test_a_new_terminal_is_opened_only_if_no_login_is_ours():
    ours = replace(LOGIN, layer="tmux", in_front=False)
    others = Login("b", Transport.SSH, AT - 5000, (50000, 22), layer="tmux", in_front=True)
    both = plan(others, ours, in_tmux=True)
    assert (both.label, both.steps[0].argv) == ("Go to pane", ("build", "claude", "abc", "a"))
    assert [step.action for step in both.steps] == ["select", "run"]
    assert plan(others, in_tmux=True).label == "Attach on build"


@pytest.mark.parametrize(
    ("server", "variables", "expected"),
    [
        ("sshd-session", {"SSH_CONNECTION": "::1 9 ::1 22"}, (Transport.SSH, (9, 22), "")),
        ("sshd", {"SSH_CONNECTION": "nonsense", "LC_YOURTURN": "7"}, (Transport.SSH, None, "7")),
        ("mosh-server", {"SSH_CONNECTION": "::1 9 ::1 22"}, (Transport.MOSH, None, "")),
        ("Relay(9)", {"WSL_DISTRO_NAME": "U", "WT_SESSION": "t"}, (Transport.WSL, None, "t")),
        ("init", {"WT_SESSION": "t"}, None),
        ("xterm", {"SSH_CONNECTION": "::1 9 ::1 22"}, None),
    ],
)
def test_a_host_reads_a_login_from_its_first_process(server, variables, expected):
    shell = ProcessInfo(5, "/dev/pts/1", variables, (Ancestor(4, server),))
    lineage = (Ancestor(5, "bash", shell.tty), *shell.ancestors)
    agent = ProcessInfo(6, shell.tty, variables | {"LC_YOURTURN": "set again on the host"}, lineage)
    target = Target("local", "claude", "abc", "/code")
    remote, _ = host_side.describe_remote(
        Plan(Precision.NONE, "", focus_pid=6), target, LocalSystem(shell, agent)
    )
    assert [(x.transport, x.ports, x.mark) for x in remote.logins] == [expected] * bool(expected)
