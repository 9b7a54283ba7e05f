"""The cases. Each takes the agents that it needs from the scene, and may leave one for the next."""

import time

from tests.support.waiting import until

# It runs until the case lets it end.
COMMAND = "touch begun; until test -e enough; do sleep 0.1; done"
SLOW_SECONDS = 5  # A card for the slow command would be due well before it ends.
# Seconds. A new process works hard anyway, so its work cannot show whose turn it is.
SETTLED_AGE = 13
# Seconds, as a quick real model takes. The mock can answer before the monitor has read the prompt,
# and a turn's terminal is found by what it does while the turn lasts.
MODEL_LATENCY = 1


def turn(scene):
    """A finished turn alerts until the next prompt."""
    card = scene.turn(interface := scene.interface())
    scene.alerts.says(scene.last_answer)
    cue = scene.ask(interface)
    scene.alerts.goes(card, "the next prompt")
    scene.finish(interface, cue)
    scene.keep(interface)


def kill(scene):
    card = scene.turn(interface := scene.interface())
    interface.terminal.kill_job()
    scene.alerts.goes(card, "a kill")
    scene.alerts.none_comes("a kill between turns")


def close(scene):
    card = scene.turn(interface := scene.interface())
    interface.terminal.close()
    scene.alerts.goes(card, "closing the pane")


def quit(scene):  # noqa: A001 - The cases are named for what the person does.
    card = scene.turn(interface := scene.interface())
    interface.exit()
    interface.terminal.wait_for_exit()
    scene.alerts.goes(card, interface.exit_command)


def new(scene):
    """A terminal that goes on to a new session has left the old one's finished turn."""
    card = scene.turn(interface := scene.interface())
    interface.begin_new_session(scene.last_answer)
    scene.alerts.goes(card, interface.new_command)
    assert scene.turn(interface)["session"] != card["session"], "the session is the old one"
    scene.keep(interface)


def approval(scene):
    """A command's dialog alerts until it is answered, and not until the command ends."""
    interface, cue, card = _open_dialog(scene)
    interface.approve()
    until((scene.project / "begun").exists, "the command begin")
    scene.alerts.goes(card, "the approval")
    (scene.project / "enough").touch()
    scene.finish(interface, cue)
    scene.keep(interface)


def approval_until_done(scene):
    """Where the answer leaves no evidence, the dialog's card goes when the command ends."""
    interface, cue, card = _open_dialog(scene)
    interface.approve()
    (scene.project / "enough").touch()
    scene.model.wait_for(cue)
    scene.alerts.goes(card, "the command's end")
    scene.finish(interface, cue)
    scene.keep(interface)


def edit(scene):
    """The dialog of a tool that writes a file alerts until it is answered."""
    interface = scene.interface()
    path = scene.agent.guarded_file(scene.project)
    cue = interface.propose_to_write(scene.ask(interface), path)
    card = scene.alerts.comes("approval")
    interface.approve()
    until(path.exists, "the file written")
    scene.alerts.goes(card, "the approval")
    scene.finish(interface, cue)
    scene.keep(interface)


def slow(scene):
    """A slow command that needs no approval is not taken for a dialog."""
    interface = scene.interface()
    interface.allow_sleep()
    cue = interface.sleep(scene.ask(interface), SLOW_SECONDS)
    scene.alerts.none_comes("an allowed command began")
    assert not scene.model.has_seen(cue), "the command did not take its time"
    scene.model.wait_for(cue)
    scene.finish(interface, cue)
    scene.keep(interface)


def abandon(scene):
    interface, _, card = _open_dialog(scene)
    interface.terminal.close()
    scene.alerts.goes(card, "closing the pane during a dialog")
    scene.alerts.none_comes("closing the pane during a dialog")


def crash(scene):
    """A kill during a dialog withdraws its card. It is also a death in the middle of a turn."""
    interface, _, card = _open_dialog(scene)
    interface.terminal.kill_job()
    scene.alerts.goes(card, "a kill during a dialog")
    _check_death(scene, interface)


def death(scene):
    """A kill in the middle of a turn is an error, if a clean exit would have left a record."""
    card = scene.turn(interface := scene.interface())
    prompt = scene.ask(interface)
    scene.alerts.goes(card, "the next prompt")
    scene.agent.wait_for_record_of_prompt(prompt)
    interface.terminal.kill_job()
    _check_death(scene, interface)


def esc(scene):
    """A turn that is interrupted before the model's first byte neither alerts nor goes on."""
    card = scene.turn(interface := scene.interface())
    prompt = scene.ask(interface)
    scene.alerts.goes(card, "the next prompt")
    interface.interrupt()
    scene.agent.wait_for_record_of_interruption(prompt)
    scene.alerts.none_comes("an interruption")
    state = scene.alerts.sessions().get(card["session"], {}).get("state")
    assert state not in ("working", "stalled"), f"it is listed as {state} after an interruption"
    interface.terminal.press("C-u")  # Some put the prompt back for editing.
    scene.keep(interface)


def headless(scene):
    """A run with no interface raises nothing, though it has a terminal."""
    prompt = scene.new_prompt()
    shell = scene.open_shell(*scene.agent.headless(scene.project, prompt))
    until(lambda: scene.model.has_seen(prompt), shell.screen, timeout=90)
    scene.agent.answer_headless(prompt, answer := scene.new_answer())
    shell.wait_for(answer)
    shell.wait_for_exit()
    scene.alerts.none_comes("a headless run")


def two(scene):
    """Of two sessions in one folder that took turns, a kill withdraws only its own card."""
    first, second = scene.interface(), scene.interface()
    until(lambda: second.terminal.age() > SETTLED_AGE, "the second agent settle")
    first_card, second_card = _slow_turn(scene, first), _slow_turn(scene, second)
    first.terminal.kill_job()
    scene.alerts.goes(first_card, "a kill of one of two")
    scene.alerts.stays(second_card, "a kill of its neighbour")
    scene.keep(second)


def together(scene):
    """Two turns at once may leave it unclear whose is whose. No true card may go for that."""
    first, second = scene.interface(), scene.interface()
    first_cue, second_cue = scene.ask(first), scene.ask(second)
    answers = {first: "The first shelf is full.", second: "The second shelf is bare."}
    scene.model.say(first_cue, answers[first])
    scene.model.say(second_cue, answers[second])
    for interface, answer in answers.items():
        interface.wait_until_idle()
        scene.agent.wait_for_record(answer)
    cards = [scene.alerts.comes("finished") for _ in range(2)]
    listed = scene.alerts.sessions()
    [second_card] = [c for c in cards if "second shelf" in listed[c["session"]]["preview"]]
    first.terminal.kill_job()
    scene.alerts.stays(second_card, "a kill of its neighbour")
    second.terminal.kill_job()
    for card in cards:
        scene.alerts.goes(card, "a kill of both")


def resume(scene):
    """The session that the case before ended belongs to the process that resumes it."""
    session = scene.last_session
    assert session, "no earlier case left a session to resume"
    interface = scene.start(*(word.format(session) for word in scene.agent.resume_arguments))
    interface.terminal.wait_for(scene.last_answer)
    card = scene.turn(interface)
    assert card["session"] == session, "the session is another one"
    scene.alerts.stays(card, "a resume")
    interface.terminal.kill_job()
    scene.alerts.goes(card, "a kill of the resumed session")


def stay(scene):
    """A suspended agent has not ended."""
    card = scene.turn(interface := scene.interface())
    with interface.terminal.job_suspended():
        scene.alerts.stays(card, "its agent was suspended")
    interface.terminal.kill_job()
    scene.alerts.goes(card, "a kill")


def restart(scene):
    """A new monitor restores the card of an agent that lives, and not of one killed meanwhile."""
    lease = scene.turn(interface := scene.interface())["lease"]
    scene.alerts.stop()
    scene.alerts.start()
    card = scene.alerts.comes("finished")
    assert (card["event"], card["lease"]) == ("restored", lease), card
    scene.alerts.stop()
    interface.terminal.kill_job()
    scene.alerts.start()
    scene.alerts.none_comes("a kill while no monitor ran")
    scene.alerts.desktop_is_empty()


def _slow_turn(scene, interface):
    cue = scene.ask(interface)
    time.sleep(MODEL_LATENCY)
    return scene.finish(interface, cue)


def _open_dialog(scene):
    interface = scene.interface()
    cue = interface.propose(scene.ask(interface), COMMAND)
    card = scene.alerts.comes("approval")
    scene.alerts.says("touch begun")
    return interface, cue, card


def _check_death(scene, interface):
    if not scene.records_clean_exit:
        scene.alerts.none_comes("a kill that could have been an exit")
        return
    card = scene.alerts.comes("error")
    scene.alerts.stays(card, "a death whose pane is still open")
    interface.terminal.close()
    scene.alerts.goes(card, "closing the dead agent's pane")
