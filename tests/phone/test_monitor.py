"""The real monitor and a real ntfy server."""

import json
import subprocess
import sys
import time

import pytest

from tests.phone.servers import TOPIC, old_ntfy, relay
from tests.support.running import Running, environment, paths, yourturn
from tests.support.waiting import until

SENT_AND_DELETED = ["message", "message_delete"]


@pytest.fixture
def phone(configure):
    def phone(url, more="", after=0, alerts=""):
        configure(f"[phone]\nurl = '{url}'\nafter = {after}\n{more}", alerts)

    return phone


@pytest.fixture
def start(home, stack):
    """Starts a monitor. In the end, none may have let a secret or a traceback out."""
    monitors = []

    def start():
        monitors.append(stack.enter_context(Running(home)))
        return monitors[-1]

    yield start
    for monitor in monitors:
        monitor.stop()
    kept = [file.read_bytes() for file in paths(home).state.rglob("*") if file.is_file()]
    output = "".join([*(m.report() for m in monitors), *(k.decode("latin-1") for k in kept)])
    assert [word for word in (TOPIC, "tk_", "Cart total", "Traceback") if word in output] == []


@pytest.fixture
def finished(claude):
    def finished(project="shop"):
        agent = claude(project)
        agent.prompt()
        agent.finish()
        return agent

    return finished


def titles(ntfy):
    return [event["title"] for event in ntfy.events() if event["event"] == "message"]


def await_title(ntfy, title):
    """A later push proves that an earlier one, had it been wanted, has had its chance."""
    until(lambda: title in titles(ntfy), title)


def said(monitor, words):
    until(lambda: words in monitor.stderr, lambda: f"{words!r} in\n{monitor.report()}")


def test_a_push_follows_the_wait_says_little_and_goes_with_the_reply(ntfy, phone, start, finished):
    phone(ntfy.url, after=1.5)
    monitor, agent = start(), finished()
    (push,) = until(ntfy.phone)
    assert time.time() >= monitor.wait_for("delivered")["time"] + 1.5
    assert (push["title"], push["message"]) == ("Your turn: shop", "Claude Code")
    assert monitor.wait_for("pushed")["session"] == agent.id
    agent.prompt()
    until(lambda: not ntfy.phone())
    assert ntfy.kinds() == SENT_AND_DELETED


def test_nothing_is_sent_for_what_is_answered_sooner(ntfy, phone, start, finished):
    phone(ntfy.url, after=4)
    monitor, agent = start(), finished()
    monitor.wait_for("delivered")
    agent.prompt()
    monitor.wait_for("withdrawn")
    finished("later")
    await_title(ntfy, "Your turn: later")
    assert ntfy.kinds() == ["message"]


def test_a_burst_is_one_push_and_one_deletion(ntfy, phone, start, finished):
    phone(ntfy.url, after=4)
    monitor, agents = start(), [finished(name) for name in ("api", "web", "docs")]
    (push,) = until(ntfy.phone)
    assert all(name in push["title"] + push["message"] for name in ("api", "web", "docs"))
    for count, agent in enumerate(agents, 1):
        agent.prompt()
        monitor.wait_for("withdrawn", count)
    until(lambda: not ntfy.phone())
    assert ntfy.kinds() == SENT_AND_DELETED


def test_details_are_sent_on_request_and_ack_deletes(home, ntfy, phone, start, finished):
    phone(ntfy.url, "details = true")
    start(), finished()
    (push,) = until(ntfy.phone)
    assert push["message"].endswith("· Cart total\nThe total is rounded once now.")
    assert yourturn(home, "ack").returncode == 0
    until(lambda: not ntfy.phone())


@pytest.mark.parametrize("which", [["shop"], ["--all"]])
def test_ack_deletes_the_push_of_a_card_that_expired(home, ntfy, phone, start, finished, which):
    phone(ntfy.url, alerts="fresh_for = 3")
    monitor, _ = start(), finished()
    until(ntfy.phone)
    monitor.wait_for("withdrawn", reason="expired")
    assert ntfy.phone()
    assert yourturn(home, "ack", *which).stdout.startswith("Dismissed")
    until(lambda: not ntfy.phone())
    assert ntfy.kinds() == SENT_AND_DELETED


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_after_a_restart_answered_pushes_go_and_the_rest_do_not_ring(
    ntfy, phone, start, finished, end
):
    phone(ntfy.url, alerts="burst_window = 0")
    monitor, answered = start(), finished("answered")
    until(ntfy.phone)
    finished("waiting")
    until(lambda: len(ntfy.phone()) == 2)
    getattr(monitor, end)()
    answered.prompt()
    assert len(ntfy.phone()) == 2
    start()
    until(lambda: len(ntfy.phone()) == 1)
    assert [push["title"] for push in ntfy.phone()] == ["Your turn: waiting"]
    assert ntfy.kinds() == ["message", *SENT_AND_DELETED]


def test_killed_before_the_server_replied_it_does_not_ring_twice(
    ntfy, scripted, phone, start, finished
):
    front = scripted(lambda request: relay(ntfy, request) and front.over.wait() and None)
    phone(front.url)
    monitor, agent = start(), finished()
    until(ntfy.phone)
    monitor.kill()
    front.answer = lambda request: relay(ntfy, request)
    start()
    until(lambda: "GET" in front.methods)
    agent.prompt()
    until(lambda: not ntfy.phone())
    assert front.methods == ["POST", "GET", "DELETE"]


@pytest.mark.parametrize("killed", [False, True], ids=["timed out", "killed"])
def test_a_push_that_lands_after_the_answer_is_deleted(
    ntfy, scripted, phone, start, finished, killed
):
    front = scripted(lambda r: front.over.wait() and None if r.method == "POST" else relay(ntfy, r))
    phone(front.url)
    monitor, agent = start(), finished()
    until(lambda: front.requests)
    agent.prompt()
    if killed:
        monitor.kill()
        start()
    until(ntfy.events)
    relay(ntfy, front.requests[0])
    until(lambda: not ntfy.phone())
    assert ntfy.kinds() == ["message_delete", *SENT_AND_DELETED]


def test_when_the_server_is_back_only_what_is_still_true_is_on_the_phone(
    ntfy, phone, start, finished
):
    phone(ntfy.url, alerts="burst_window = 0")
    monitor, before = start(), finished("before")
    until(ntfy.phone)
    ntfy.stop()
    before.prompt()
    during = finished("answered")
    monitor.wait_for("pushed", session=during.id)
    said(monitor, f"Cannot reach ntfy at 127.0.0.1:{ntfy.port}")
    during.prompt()
    monitor.wait_for("pushed", session=finished("waiting").id)
    ntfy.start()
    until(lambda: [push["title"] for push in ntfy.phone()] == ["Your turn: waiting"])
    assert titles(ntfy) == ["Your turn: before", "Your turn: waiting"]
    said(monitor, "works again")


def test_a_push_that_went_stale_in_an_outage_is_dropped(ntfy, phone, start, finished):
    phone(ntfy.url, alerts="fresh_for = 4")
    ntfy.stop()
    monitor, _ = start(), finished()
    monitor.wait_for("pushed")
    monitor.wait_for("withdrawn", reason="expired")
    ntfy.start()
    monitor.stop()  # The next has no retry to wait for.
    start(), finished("later")
    await_title(ntfy, "Your turn: later")
    assert ntfy.kinds() == ["message"]


def test_a_refused_token_is_explained_and_mending_it_sends_the_push(serve, phone, start, finished):
    ntfy = serve(auth_default_access="deny-all")
    token = ntfy.grant()
    phone(ntfy.url, "token = 'tk_wrong'")
    monitor, _ = start(), finished()
    said(monitor, "refused the token. Put a valid one in [phone] token.")
    assert ntfy.events() == []
    phone(ntfy.url, f"token = '{token}'")
    until(ntfy.phone)


def test_the_servers_rate_limit_is_waited_out(serve, scripted, phone, start, finished):
    ntfy = serve(visitor_request_limit_burst=1, visitor_request_limit_replenish="4s")
    statuses = []

    def answer(request):
        if not statuses:
            ntfy.events()  # Uses up the allowance.
        reply = relay(ntfy, request)
        statuses.append(reply[0])
        return reply

    front = scripted(answer)
    phone(front.url)
    monitor, _ = start(), finished()
    said(monitor, "rate limit is reached")
    until(lambda: 200 in statuses)
    assert statuses == [429, 200]


def test_a_reminder_rings_anew_and_replaces_the_push(ntfy, phone, start, claude):
    phone(ntfy.url, "reminders = 1\nremind_every = 3")
    monitor, agent = start(), claude()
    agent.prompt()
    agent.ask_approval()
    monitor.wait_for("reminded")
    until(lambda: len(ntfy.events()) == 3)
    first, second, deletion = ntfy.events()
    assert first["sequence_id"] == deletion["sequence_id"] != second["sequence_id"]
    assert (second["title"], second["priority"]) == ("Reminder · Needs approval: shop", 4)
    assert second["message"] == "Claude Code"
    agent.approve()
    until(lambda: not ntfy.phone())


def test_a_push_moves_with_the_topic_and_goes_with_the_phone(ntfy, phone, start, finished):
    phone(ntfy.url)
    start(), finished()
    until(ntfy.phone)
    phone(f"{ntfy.server}/other")
    until(lambda: ntfy.phone("other") and not ntfy.phone())
    phone("")
    until(lambda: not ntfy.phone("other"))


def test_a_server_that_hangs_holds_up_no_card_no_other_channel_and_no_exit(
    scripted, phone, start, finished
):
    hung = scripted(lambda _: hung.over.wait() and None)
    receiver = scripted(lambda _: (200, b""))
    phone(hung.url, f"apprise = ['json://{receiver.address}']", alerts="burst_window = 0")
    monitor, _ = start(), finished()
    until(lambda: hung.requests and receiver.requests)
    monitor.wait_for("delivered", session=finished("later").id)
    assert monitor.stop() == 0
    assert "did not answer" not in monitor.stderr  # All that took less than one timeout.


def test_a_server_too_old_to_delete_is_named(scripted, phone, start, finished):
    phone(scripted(old_ntfy).url)
    monitor, _ = start(), finished()
    said(monitor, "too old to delete a push. Upgrade it to 2.16")


def test_apprise_gets_a_burst_once_labelled_and_with_no_hosted_icon(
    ntfy, scripted, phone, start, finished
):
    receiver = scripted(lambda _: (200, b""))
    urls = [
        f"json://{receiver.address}/{TOPIC}",
        f"ntfy://127.0.0.1:{ntfy.port}/{TOPIC}?mode=private",
    ]
    phone("", f"apprise = {[*urls, f'nonsense://{TOPIC}']}", alerts="burst_window = 3")
    monitor = start()
    said(monitor, "Apprise rejects URL 3")
    finished("api")
    monitor.wait_for("pushed")
    finished("@everyone")
    sent, (relayed,) = json.loads(until(lambda: receiver.requests)[0].body), until(ntfy.events)
    assert sent["title"] == "Your turn: @\u200beveryone and 1 more"
    assert sent["message"].endswith(
        "api: your turn · Claude Code\nThis message cannot be withdrawn."
    )
    assert "icon" not in relayed
    monitor.stop()
    start(), finished("later")
    until(lambda: b"later" in receiver.requests[-1].body)
    assert len(receiver.requests) == 2


def test_the_monitor_loads_nothing_heavy_for_the_phone_at_the_start(home):
    code = "import sys, yourturn.cli.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment(home), text=True)
    assert "yourturn.sinks.phone" in loaded.split()
    assert {"httpx", "apprise", "segno"}.isdisjoint(loaded.split())
