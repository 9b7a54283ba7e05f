"""The real monitor, following real feeds through a real sshd."""

import contextlib
import time

import psutil
import pytest

from tests.codex_daemon.daemon import Daemon
from tests.codex_daemon.messages import WAITING, WORKING
from tests.support.fake_agents import Codex
from tests.support.programs import require
from tests.support.running import Running, paths, yourturn
from tests.support.waiting import until


def has_printed(monitor, words):
    until(lambda: words in monitor.stderr, lambda: f"{words!r} in {monitor.report()}")


def story(monitor, agent):
    return [event["event"] for event in monitor.events if event.get("session") == agent.id]


def test_a_card_names_the_host_and_goes_with_the_reply(build, working, start, desktop, home):
    agent = working(build.home)
    monitor = start(agent, **desktop.env)
    agent.finish()
    [card] = until(desktop.notifications)
    assert card.summary == "Your turn: shop on build"
    assert "The total is rounded once now." in card.body
    assert "shop on build" in yourturn(home, "status").stdout
    agent.prompt()
    monitor.wait_for("withdrawn", host="build", reason="answered")
    until(lambda: not desktop.notifications())
    assert not paths(build.home).ledger.exists()


def test_no_option_of_the_persons_own_breaks_the_feed(network, build, working, start):
    for option in (
        *("SessionType none", "StdinNull yes", "ForkAfterAuthentication yes", "RequestTTY force"),
        *("RemoteCommand tmux", "PermitLocalCommand yes", "LocalCommand echo hello"),
        *("UseKeychain yes", "IgnoreUnknown UseKeychain"),
    ):
        network.prefer(option)
    agent = working(build.home)
    monitor = start(agent)
    agent.finish()
    monitor.wait_for("delivered", host="build")  # Which takes a request through its input.
    assert "Cannot follow" not in monitor.stderr


def test_what_a_host_had_before_it_first_connected_is_history(build, working, start):
    finished, blocked = working(build.home), working(build.home, "api")
    finished.finish()
    blocked.ask_approval()
    build.stop()
    monitor = start()
    has_printed(monitor, "cannot be reached")
    build.start()
    monitor.wait_for("restored", session=blocked.id)
    assert story(monitor, finished) == ["baselined"]
    assert story(monitor, blocked) == ["restored"]


def test_an_outage_repeats_nothing_and_loses_nothing(build, working, start, listed, home):
    kept, answered, fresh = (working(build.home, name) for name in ("kept", "answered", "fresh"))
    monitor = start(kept, answered, fresh)
    for agent in (kept, answered):
        agent.finish()
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 2)
    build.stop()
    for agent in (kept, answered, fresh):
        listed(agent, state="unknown", alive=None)
    assert "Cannot follow build" in yourturn(home, "status").stdout
    answered.prompt()
    fresh.ask_approval()
    assert not monitor.named("withdrawn")
    build.start()
    monitor.wait_for("withdrawn", session=answered.id, reason="answered")
    monitor.wait_for("delivered", session=fresh.id)
    listed(kept, state="waiting")
    assert story(monitor, kept) in (["pending", "delivered"], ["pending", "folded"])
    assert "Cannot follow" not in yourturn(home, "status").stdout


def test_a_codex_approval_is_one_lease_across_links(build, start, listed, stack):
    daemon, codex = map(stack.enter_context, (Daemon(build.home / ".codex"), Codex(build.home)))
    daemon.start()
    codex.prompt()
    monitor = start(codex)
    call = {"type": "function_call", "name": "exec_command", "call_id": "a", "arguments": "{}"}
    codex.append(codex.record("response_item", call))
    daemon.set(codex.id, WAITING)
    lease = monitor.wait_for("delivered", need="approval")["lease"]
    build.stop()
    listed(codex, state="unknown")
    with Running(build.home) as own:  # It has a name of its own for that dialog.
        own.wait_for("restored")
        build.start()
        assert listed(codex, state="waiting")["lease"] == lease
    daemon.set(codex.id, WORKING)
    monitor.wait_for("withdrawn", lease=lease, reason="answered")
    assert story(monitor, codex) == ["pending", "delivered", "withdrawn"]


def test_nothing_is_shown_while_its_fresh_read_goes_unanswered(
    network, build, working, start, home
):
    network.configure(home, "delay = 3")
    agent, local = working(build.home), working(home)
    monitor = start(agent)
    agent.finish()
    monitor.wait_for("pending", session=agent.id)
    build.freeze()
    local.finish()
    agent.prompt()
    monitor.wait_for("delivered", session=local.id)
    assert "Cannot follow" not in monitor.stderr  # So the local alert did not wait for it.
    has_printed(monitor, "it has stopped answering")
    monitor.wait_for("cancelled", session=agent.id, reason="answered")
    assert story(monitor, agent) == ["pending", "cancelled"]


def test_cards_outlast_a_restart_until_their_host_has_spoken(build, working, start, home):
    kept, answered = working(build.home, "kept"), working(build.home, "answered")
    first = start(kept, answered)
    kept.finish("Said in confidence.")
    lease = first.wait_for("delivered")["lease"]
    answered.ask_approval()
    first.wait_for("delivered", session=answered.id)
    first.kill()
    build.stop()
    answered.approve()
    second = start()
    has_printed(second, "cannot be reached")
    second.wait_for("restored", 2)
    assert story(second, kept) == story(second, answered) == ["restored"]
    build.start()
    second.wait_for("withdrawn", session=answered.id, reason="answered")
    kept.prompt()
    second.wait_for("withdrawn", lease=lease)
    assert story(second, kept) == ["restored", "withdrawn"]
    assert not any(b"confidence" in f.read_bytes() for f in paths(home).state.glob("ledger*"))


def test_a_restart_keeps_the_old_card_of_a_dialog(network, build, working, start, listed, home):
    agent = working(build.home, clock=lambda: time.time() - 3600)
    agent.ask_approval()
    first = start()
    first.wait_for("restored")
    first.stop()
    second = start()
    listed(agent, state="waiting")
    assert story(second, agent) == ["restored"]


@pytest.mark.parametrize("offset", [3600, -3600])
def test_a_clock_that_is_an_hour_off_changes_nothing(build, working, start, listed, offset):
    require(faketime="faketime")
    real = ("NO_FAKE_STAT=1", "DONT_FAKE_MONOTONIC=1")
    build.install("env", *real, "faketime", "-m", "-f", f"{offset:+}")
    old, new = (working(build.home, clock=lambda: time.time() + offset) for _ in range(2))
    old.finish()
    monitor = start(old, new)
    before = time.time()
    new.finish()
    delivered = monitor.wait_for("delivered", session=new.id)
    assert before - 0.01 <= listed(new, state="waiting")["since"] <= delivered["time"]
    assert story(monitor, old) == ["baselined"]


def test_a_burst_across_hosts_is_one_card(network, working, start, home):
    agents = [working(network.add(f"box{number}").home) for number in range(3)]
    network.configure(home, "delay = 2")
    monitor = start(*agents)
    agents[0].finish()
    agents[1].ask_approval()
    agents[2].finish()
    monitor.wait_for("folded", 2)
    [delivered] = monitor.named("delivered")
    assert delivered["host"] == "box1"
    assert {event["card"] for event in monitor.named("folded")} == {delivered["card"]}


def test_a_killed_agent_loses_its_card(build, working, start):
    agent = working(build.home)
    monitor = start(agent)
    agent.ask_approval()
    monitor.wait_for("delivered")
    agent.close()
    monitor.wait_for("withdrawn", reason="closed")


def test_our_own_settings_decide_about_headless_runs(network, build, working, start, home):
    network.configure(home, "delay = 0.2\nheadless = true")
    agent = working(build.home, entrypoint="sdk-cli")
    monitor = start(agent)
    agent.finish()
    monitor.wait_for("delivered", host="build")


def test_one_project_on_two_machines_is_told_apart(build, working, start, home):
    there, here = working(build.home), working(home)
    monitor = start(there, here)
    there.finish()
    here.finish()
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 2)
    assert "ambiguous" in yourturn(home, "ack", "shop").stderr
    assert yourturn(home, "ack", "build:shop").returncode == 0
    assert monitor.wait_for("withdrawn", reason="acknowledged")["host"] == "build"


def test_hosts_come_and_go_with_the_settings(network, working, start, listed, home):
    network.configure(home)
    monitor = start()
    machine = network.add("build")
    agent = working(machine.home)
    network.configure(home)
    listed(agent)
    agent.finish()
    monitor.wait_for("delivered")
    network.machines.clear()
    network.configure(home)
    monitor.wait_for("withdrawn", reason="gone")
    until(lambda: not machine.processes())


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_nothing_outlives_the_monitor(build, working, start, end):
    monitor = start(working(build.home))
    started = [*psutil.Process(monitor.pid).children(recursive=True), *build.processes()]
    assert len(started) >= 3
    getattr(monitor, end)()

    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    until(lambda: not any(map(runs, started)))
    assert [line for line in monitor.stderr.splitlines() if "desktop" not in line] == []


def test_a_banner_is_passed_over_and_told_of(build, working, start):
    build.program.write_text(
        build.program.read_text().replace("exec", "printf 'Welcome!\\n{}\\nno newline'; exec")
    )
    agent = working(build.home)
    monitor = start(agent)
    agent.finish()
    monitor.wait_for("delivered")
    has_printed(monitor, 'Its login prints "Welcome!"')
