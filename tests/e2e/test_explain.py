"""`yourturn explain` answers "why?"."""

import json
import re

from tests.support.running import Running, yourturn
from yourturn.leases.values import EventKind, Reason
from yourturn.wording import explanation


def test_it_tells_each_decision_with_its_reason_even_after_the_monitor_stopped(
    home, claude, configure
):
    configure().write_text("[alerts]\ndelay = 60\n")
    agent = claude(title="\x1b[2JCart")
    with Running(home) as monitor:
        agent.prompt()
        agent.finish()
        monitor.wait_for("pending")
        agent.prompt()
        monitor.wait_for("cancelled")
    said = yourturn(home, "explain", "shop").stdout
    assert re.search(
        r"\d\d:\d\d:\d\d  the turn ended\n.*waiting out the delay\n"
        r".*you replied, or it carried on, \d+\.\d s later; cancelled\n"
        r"  Now: It has been working since .* No monitor is running",
        said,
    )
    assert (str(agent.transcript) in said, "\x1b" in said) == (True, False)
    (output,) = json.loads(yourturn(home, "explain", "--json").stdout)["sessions"]
    assert [event["event"] for event in output["events"]] == ["pending", "cancelled"]
    assert (output["session"], len(output["timeline"])) == (agent.id, 3)

    agent.exit()
    agent.transcript.unlink()
    assert "cancelled" in yourturn(home, "explain", agent.id[:8]).stdout


def test_it_says_why_a_headless_run_is_silent(home, claude):
    agent = claude(entrypoint="sdk-cli")
    agent.prompt()
    agent.finish()
    assert "[alerts] headless = true" in yourturn(home, "explain", agent.id).stdout


def test_with_nothing_to_tell_it_points_to_doctor(home):
    assert "yourturn doctor" in yourturn(home, "explain").stdout


def test_every_event_and_reason_has_words():
    assert (explanation._DECISIONS.keys(), explanation._REASONS.keys()) == (
        set(EventKind),
        set(Reason),
    )
