"""The real Codex, the real monitor and a real notification server."""

from tests.live import cards

PROMPT = "Fix the dates in the feed"
ANSWER = "The feed now gives dates in UTC."


def test_a_finished_turn_shows_a_card_until_the_reply(codex, project, monitor, desktop):
    interface = codex.start(project)
    interface.turn(PROMPT, ANSWER)
    [session] = codex.sessions()

    card = cards.shown(desktop, "Codex", codex.model.title, ANSWER)
    assert card.summary.startswith("Your turn")
    assert project.name in card.summary
    event = monitor.wait_for("delivered", provider="codex", need="finished")
    assert (event["session"], event["project"]) == (session, str(project))

    interface.ask("Now add a test")
    cards.withdrawn(desktop, card)
    monitor.wait_for("withdrawn", lease=event["lease"])

    codex.model.say("Now add a test", "Added one for a leap day.")
    cards.shown(desktop, "Added one for a leap day.")
    monitor.stop()
    assert len(monitor.named("delivered")) == 2


def test_killing_codex_withdraws_its_card(codex, project, monitor, desktop):
    # With the daemon, a session outlives its terminal.
    interface = codex.start(project, "--no-daemon")
    interface.turn(PROMPT, ANSWER)
    [session] = codex.sessions()
    card = cards.shown(desktop, ANSWER)

    interface.kill()
    cards.withdrawn(desktop, card)
    monitor.wait_for("withdrawn", session=session)
