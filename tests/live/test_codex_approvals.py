"""The real Codex's approvals, heard from its real daemon."""

import json
import subprocess

from tests.live import cards, install
from tests.support.running import Running, environment
from tests.support.waiting import until
from yourturn.sources.codex_daemon.diagnosis import check

PROMPT = "Migrate the database"
# It runs until the test lets it end. Its output is not in its text, so that it can be a cue.
SLOW = "touch began; until [ -e end ]; do sleep 0.05; done; echo step$((1+1))"


def test_each_approval_alerts_once_until_it_is_answered(codex, project, monitor, desktop, home):
    interface = codex.start(project)
    interface.ask(PROMPT)
    codex.model.ask_to_run(PROMPT, SLOW)
    card = cards.shown(desktop, "Needs approval", "Codex", "touch began; until")
    first = monitor.wait_for("delivered", need="approval")
    assert [first["session"]] == codex.sessions()
    assert check(str(home / ".codex"), [])[0]

    interface.approve(SLOW)
    cards.withdrawn(desktop, card)
    until((project / "began").exists)
    assert not codex.model.has_seen("step2")

    codex.model.ask_to_run("step2", "./drop-tables.sh")
    (project / "end").touch()
    card = cards.shown(desktop, "./drop-tables.sh")
    second = monitor.wait_for("delivered", 2, need="approval")
    assert second["lease"] != first["lease"]

    monitor.kill()
    with Running(home, **desktop.env) as restarted:
        restarted.wait_for("restored", lease=second["lease"])
        assert cards.shown(desktop, "./drop-tables.sh").id == card.id
        interface.deny("./drop-tables.sh")
        cards.withdrawn(desktop, card)
    assert [e["event"] for e in restarted.events if "lease" in e] == ["restored", "withdrawn"]


def test_a_childs_approval_alerts_under_its_parent_until_the_daemon_dies(
    codex, project, monitor, desktop
):
    interface = codex.start(project)
    interface.ask(PROMPT)
    [parent] = codex.sessions()
    codex.model.delegate(PROMPT, "db", "Run the script")
    codex.model.ask_to_run("Run the script", "./migrate.sh")
    interface.wait_for_dialog("./migrate.sh")
    card = cards.shown(desktop, "Needs approval", "Codex", "./migrate.sh")
    assert len(codex.sessions()) == 2
    assert monitor.wait_for("delivered", need="approval")["session"] == parent

    codex.daemon().kill()
    cards.withdrawn(desktop, card)


def test_an_automatic_reviewer_is_silent_and_listening_changes_nothing(
    codex, project, monitor, desktop, home
):
    # The monitor is then the daemon's first client, whose name could go on every session.
    codex.prepare(project)
    start = [install.program("codex"), "app-server", "daemon", "start"]
    subprocess.run(start, env=environment(home), check=True, capture_output=True, timeout=60)
    interface = codex.start(project, "--approve-for-me")
    interface.ask(PROMPT)
    codex.model.ask_to_run(PROMPT, "echo step$((1+1))")
    codex.model.wait_for_review()
    assert check(str(home / ".codex"), [])[0]
    codex.model.allow()
    codex.model.say("step2", "It is migrated.")
    cards.shown(desktop, "It is migrated.")
    assert {event["need"] for event in monitor.events if "need" in event} == {"finished"}

    rollout = min(home.glob(".codex/sessions/*/*/*/*.jsonl"))
    assert json.loads(rollout.read_text().splitlines()[0])["payload"]["originator"] == "codex-tui"
