"""Each way in which a host can fail gets a message with the cure."""

import asyncio
import sys
import time

import pytest

from tests.hosts.machines import make_key, script
from tests.support.programs import has_ended
from tests.support.running import COMMAND, paths
from tests.support.waiting import until
from yourturn.settings import Host
from yourturn.sources.hosts import link_errors
from yourturn.sources.hosts.link import check

BUILD = Host("build", ssh="build")


def refusal(host=BUILD, **options):
    message = asyncio.run(check(host, **options)).message
    assert message.startswith(f"Cannot follow {host.name}: ")
    return message


def test_a_working_host_is_described(build, working):
    working(build.home)
    message = asyncio.run(check(BUILD))
    assert message.endswith("and has 1 session.")
    until(lambda: not build.processes())


def test_a_banner_is_no_failure_but_has_a_cure(build):
    build.program.write_text(build.program.read_text().replace("exec", "echo Welcome; exec"))
    message = asyncio.run(check(BUILD))
    assert "only when the shell is interactive" in message


def test_a_wrong_address(build):
    build.stop()
    assert "Connection refused). Check the address, and that `ssh build` works." in refusal()


def test_an_unknown_host_key_is_neither_asked_about_nor_trusted(network, build, monkeypatch):
    asked = network.folder / "asked"
    monkeypatch.setenv(
        "SSH_ASKPASS", str(script(network.folder / "ask", f"touch {asked}; echo yes"))
    )
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    network.known_hosts.write_text("")
    assert "its host key is not known. Run `ssh build` once" in refusal()
    assert network.known_hosts.read_text() == ""
    assert not asked.exists()


def test_a_changed_host_key(network, build):
    network.known_hosts.write_text(f"test {make_key(network.keys / 'other')}")
    assert "its host key has changed" in refusal()


def test_a_refused_login(network, build):
    (network.keys / "user.pub").write_text(make_key(network.keys / "other"))
    assert "`ssh-copy-id` installs a key" in refusal()


def test_a_missing_install(build):
    script(
        build.program, "exec env PATH=/nowhere yourturn"
    )  # This machine may have one of its own.
    assert "yourturn was not found there. Install it there, or link it" in refusal()


@pytest.mark.parametrize(
    ("does", "message"),
    [
        (
            """echo '{"type":"hello","format":2,"version":"9.0","more":[]}'; cat""",
            "its yourturn 9.0 has feed format 2, and this one reads 1. Upgrade yourturn here.",
        ),
        ("""echo '{"type":"hello","format":0}'; cat""", "Upgrade yourturn there."),
        (
            """echo "yourturn: error: argument COMMAND: invalid choice: 'feed'" >&2; exit 2""",
            "too old to have a feed. Install the same release",
        ),
    ],
)
def test_another_version(build, does, message):
    script(build.program, does)
    assert message in refusal()


def test_a_host_with_wrong_settings_says_so_and_is_followed_all_the_same(build):
    settings = paths(build.home).settings
    settings.parent.mkdir(parents=True)
    settings.write_text("[alerts]\ndelay = true")
    assert "delay cannot be true" in asyncio.run(check(BUILD)).partition("0 sessions.")[2]


def python(program):
    return Host("box", command=(sys.executable, "-c", program))


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (Host("box", command=("no-such-docker",)), "no-such-docker cannot be run here"),
        (python("print('Choose: 1, 2')"), 'it printed "Choose: 1, 2" but no feed'),
        (python("while True: print('y')"), 'it printed "y" but no feed'),
        (python("while True: print('y' * 999, end='')"), "a line is too long"),
        (python("exit('No such container: \\x1b[2Jbox')"), "(No such container: ␛[2Jbox)"),
        (Host("box", command=("sh", "-c", '"$@" </dev/null', "-", *COMMAND, "feed")), "need `-i`"),
    ],
)
def test_a_wrong_command(host, message):
    assert message in refusal(host)


def test_a_command_that_hangs_is_given_up_and_killed():
    began = time.monotonic()
    program = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(100)"
    assert "no feed began" in refusal(python(program), timeout=1)
    assert time.monotonic() - began < 20


def test_a_command_that_forks_and_exits_leaves_no_orphan(tmp_path):
    forks = 'trap "" TERM; sleep 600 & echo $! > "$0"'
    refusal(Host("box", command=("sh", "-c", forks, str(tmp_path / "pid"))))
    until(lambda: has_ended(int((tmp_path / "pid").read_text())), "the orphan end")


def test_tries_grow_rarer_and_rarest_where_only_a_person_can_help():
    assert [link_errors.LOST.pause(n) for n in (1, 2, 3, 6, 10**6)] == [1, 2, 4, 30, 30]
    assert [link_errors.invalid("").pause(n) for n in (1, 2, 3, 6)] == [1, 4, 16, 300]
