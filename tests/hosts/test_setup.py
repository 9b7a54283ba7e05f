"""`yourturn setup host`, against a real sshd."""

import codecs

import pytest

from tests.hosts.machines import script
from tests.support.running import paths, yourturn
from yourturn import settings


@pytest.fixture
def build(network):
    return network.add("build")


def hosts(home):
    return [(host.name, host.ssh) for host in settings.load(paths(home).settings).hosts]


def write(home, content):
    paths(home).settings.parent.mkdir(parents=True, exist_ok=True)
    paths(home).settings.write_bytes(content)


def test_a_host_is_added_once_and_a_running_monitor_follows_it(home, build, working, start, listed):
    agent = working(build.home)
    start()
    result = yourturn(home, "setup", "host", "build")
    assert (result.returncode, "has 1 session." in result.stdout) == (0, True)
    assert "LC_YOURTURN" not in result.stdout
    listed(agent, host="build")
    assert "in the settings already" in yourturn(home, "setup", "host", " build").stdout
    assert hosts(home) == [("build", "build")]


@pytest.mark.parametrize(
    "old",
    [
        codecs.BOM_UTF8
        + b'# Mine.\r\n[[Hosts]]\r\nname = "a"\r\nssh = "a"\r\n[alerts]\r\ndelay = 1',
        b'# Mine.\nhosts = [{ name = "a", ssh = "a" }]\n',
    ],
)
def test_the_rest_of_the_settings_stays_as_it_was_written(home, build, old):
    write(home, old)
    assert yourturn(home, "setup", "host", "build", "--name", "box").returncode == 0
    assert hosts(home) == [("a", "a"), ("box", "build")]
    assert paths(home).settings.read_bytes().startswith(old.rstrip(b"]\n"))


def test_another_spelling_of_a_known_login_is_not_added_again(home, build):
    write(home, b'[[hosts]]\nname = "box"\nssh = "build"')
    said = yourturn(home, "setup", "host", f"ssh://127.0.0.1:{build.port}", "--name", "new").stdout
    assert "in the settings already, as box. To rename it" in said
    assert hosts(home) == [("box", "build")]


def test_rules_may_name_hosts_that_are_still_to_be_added(home, network, build):
    network.add("etl")
    write(home, b'rules = [{ host = "build", sound = false }, { host = "etl", sound = false }]')
    assert [yourturn(home, "setup", "host", name).stderr for name in ("build", "etl")] == ["", ""]
    assert hosts(home) == [("build", "build"), ("etl", "etl")]


def test_what_is_missing_is_said_and_nothing_is_added(home, network, build):
    build.program.unlink()
    result = yourturn(home, "setup", "host", "build")
    assert (result.returncode, "yourturn was not found there" in result.stderr) == (1, True)
    network.known_hosts.write_text("")
    assert "its host key is not known" in yourturn(home, "setup", "host", "build").stderr
    assert not paths(home).settings.exists()


def test_an_older_release_is_added_with_what_it_lacks(home, build):
    hello = '{"type":"hello","format":1,"version":"0.1.0"}'
    script(
        build.program, f'echo \'{hello}\'; read r; echo \'{{"type":"heartbeat","answers":1}}\'; cat'
    )
    assert "older than the release here" in yourturn(home, "setup", "host", "build").stdout
    assert hosts(home) == [("build", "build")]


@pytest.mark.parametrize(
    ("connection", "word"), [("ControlMaster", "shared"), ("ProxyJump", "relayed")]
)
def test_an_indirect_connection_gets_the_line_that_makes_it_certain(
    home, network, build, connection, word
):
    network.route("build", connection)
    said = yourturn(home, "setup", "host", "build").stdout
    assert (f"connection is {word}" in said, "export LC_YOURTURN=$$" in said) == (True, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", "-oProxyCommand=x"], "is no destination"),
        (["build -p 22"], "options go in ~/.ssh/config"),
        (["me@build:2222"], "ssh://me@build:2222"),
        (["build"], "Install OpenSSH's client"),
        (["me@local"], "Give --name"),
        (["me@Taken.example"], "another host is called Taken"),
    ],
)
def test_bad_input_is_refused_before_anything_is_tried(home, words, cause):
    write(home, b'[[hosts]]\nname = "taken"\ncommand = ["cat"]')
    result = yourturn(home, "setup", "host", *words, PATH="")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
