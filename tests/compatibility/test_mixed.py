"""The two versions at once: a host that has not been upgraded, or a monitor that has not."""

import json

from tests.support.fake_agents import Claude
from tests.support.running import COMMAND, Running, yourturn
from tests.support.waiting import until


def test_each_follows_the_others_feed(home, tmp_path, versions, configure, stack):
    ours, theirs = versions
    agent = stack.enter_context(Claude(box := tmp_path / "box"))
    agent.prompt()
    variables = [f"{name}={value}" for name, value in {"HOME": box, **theirs}.items()]
    command = ["env", "-u", "PYTHONPATH", *variables, *COMMAND, "feed"]
    configure(f'[[hosts]]\nname = "box"\ncommand = {json.dumps(command)}')
    with Running(home, **ours) as monitor:
        until(lambda: agent.id in yourturn(home, "status", "--json", **ours).stdout, monitor.report)
        for need, arise, answer in (
            ("finished", agent.finish, agent.prompt),
            ("approval", agent.ask_approval, agent.approve),
        ):
            arise()
            alert = monitor.wait_for("delivered", host="box", session=agent.id, need=need)
            assert alert["project"] == agent.project
            answer()
            assert monitor.wait_for("withdrawn", lease=alert["lease"])["reason"] == "answered"
        assert "box" not in monitor.stderr


def test_an_earlier_monitor_is_given_no_command_but_stop(home, release, claude):
    (agent := claude()).prompt()
    with Running(home, **release) as monitor:
        until(lambda: "old monitor" in yourturn(home, "status", "--format", "plain").stdout)
        refused = yourturn(home, "mute", "shop")
        assert (refused.returncode, "`yourturn start` replaces it" in refused.stderr) == (1, True)
        assert "from an earlier release" in yourturn(home, "doctor", "--json").stdout
        agent.finish()
        monitor.wait_for("delivered")
        assert yourturn(home, "stop").stdout == "Stopped.\n"


def test_start_replaces_an_earlier_monitor_with_its_cards(home, release, desktop, claude, stack):
    stack.callback(yourturn, home, "stop")
    old = stack.enter_context(Running(home, **desktop.env, **release, PATH=home))
    (agent := claude()).ask_approval()
    until(desktop.notifications)
    started = yourturn(home, "start", **desktop.env, PATH=home)
    assert (started.stdout.startswith("Took over"), old.has_ended) == (True, True)
    until(lambda: desktop.displayed() == 1)
    assert sum("sound-name" in each.hints for each in desktop.sent) == 1
    agent.approve()
    until(lambda: desktop.displayed() == 0)
