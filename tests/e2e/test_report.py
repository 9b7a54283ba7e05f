"""`yourturn report`, for other agents and long jobs."""

import json

import pytest

from tests.support.fake_agents import end, fake_process
from tests.support.running import Running, yourturn
from tests.support.waiting import until


@pytest.fixture
def report(home):
    def report(state, *more, provider="make", session="build-1"):
        flags = ["--provider", provider, "--session", session, "--state", state]
        result = yourturn(home, "report", *flags, *more)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

    return report


@pytest.fixture
def monitor(home, stack):
    return stack.enter_context(Running(home))


def rows(home):
    return json.loads(yourturn(home, "status", "--json").stdout)["sessions"]


def test_a_job_alerts_once_and_is_withdrawn_like_any_session(home, monitor, report):
    report("working", "--project", home / "site", "--title", "-O2 build")
    report("finished")
    assert monitor.wait_for("delivered", provider="make")["project"] == str(home / "site")
    report("Finished")
    report("working")
    monitor.wait_for("withdrawn")
    report("error")
    monitor.wait_for("delivered", need="error")
    report("closed")
    assert monitor.wait_for("withdrawn", 2)["reason"] == "closed"
    assert (len(monitor.named("pending")), rows(home)[0]["title"]) == (2, "-O2 build")


def test_with_no_monitor_it_is_listed_and_later_baselined(home, report):
    report("finished", session="../../a b\n$(x)")
    assert [(row["session"], row["need"]) for row in rows(home)] == [
        ("../../a b\n$(x)", "finished")
    ]
    with Running(home) as monitor:
        assert [event["event"] for event in monitor.events] == ["baselined", "ready"]


def test_the_card_goes_when_the_named_process_does(monitor, report):
    process = fake_process()
    try:
        report("approval", "--pid", process.pid)
        monitor.wait_for("delivered")
    finally:
        end(process)
    assert monitor.wait_for("withdrawn")["reason"] == "closed"


def test_a_report_merges_with_a_watched_session_until_its_files_move_on(
    home, monitor, report, codex
):
    agent = codex()
    agent.prompt()
    until(lambda: rows(home))
    report("approval", provider="codex", session=agent.id)
    assert monitor.wait_for("delivered", need="approval")["project"] == agent.project
    until(
        lambda: [(row["title"], row["need"]) for row in rows(home)] == [("Cart total", "approval")]
    )
    agent.finish()
    monitor.wait_for("withdrawn")
    monitor.wait_for("delivered", need="finished")
    report("finished", provider="codex", session=agent.id)
    agent.prompt()
    monitor.wait_for("withdrawn", 2)
    until(lambda: rows(home)[0]["state"] == "working")
    assert len(monitor.named("pending")) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "needs --provider, --session, --state"),
        (["--state"], "requires argument"),
        (["--nonsense"], "not recognized"),
        (["--provider=a", "--session=b", "--state=done"], "Allowed: working, finished"),
        (["--provider=a", "--session=b", "--state=error", "--pid=x"], "--pid"),
        (["--provider=a", "--session=b", "--state=error", "two", "words"], "quote"),
        (["--provider=a", "--state=error", "--session=" + "b" * 201], "200"),
    ],
)
def test_a_mistake_is_named_and_never_exits_2(home, arguments, cause):
    result = yourturn(home, "report", *arguments)
    assert (result.returncode, cause in result.stderr) == (1, True)
