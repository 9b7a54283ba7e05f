"""`doctor --try`: a pretend agent's turns, through a real monitor to this desktop and back."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from yourturn.doctor import machine, trial_steps
from yourturn.doctor.fake_agent import Sandbox
from yourturn.doctor.trial_steps import Outcome, ReturnAttempt, Step
from yourturn.jump.execute import Visits
from yourturn.jump.plan import Plan, Target
from yourturn.jump.route import route
from yourturn.jump.system import System
from yourturn.leases.values import Event, EventKind, Reason
from yourturn.model import Card
from yourturn.monitor.loop import Controls
from yourturn.settings import Settings
from yourturn.sinks import Open, Wanted
from yourturn.sinks.terminal import Output
from yourturn.system import desktop_state
from yourturn.system.threads import in_thread
from yourturn.terms import Topic

# These times are in seconds.
CLICK_TIMEOUT = 30.0  # The person has this long to click.
READING_SECONDS = 3.0  # A card that is not to be clicked stays up this long.
_STEP_TIMEOUT = 30.0  # This limits each step that needs no person.
_RETURN_TIMEOUT = 150.0  # macOS may ask for the person's consent on the way.
_SOUND_TIMEOUT = 5.0
_POLL_INTERVAL = 0.05


class Result(NamedTuple):
    steps: list[Step]
    notices: list[str]
    is_complete: bool


def run(settings: Settings) -> Result:
    """Runs the trial, with only those of the person's `settings` that affect delivery."""
    alerts = settings.alerts
    with tempfile.TemporaryDirectory(prefix="yourturn-try-") as folder:
        sandbox = Sandbox(
            Path(folder),
            alerts={"surface": alerts.surface, "sound": alerts.sound, "delay": 0.5},
            island={"theme": settings.island.theme, "peek": 0},
            watch={"poll": settings.watch.poll},
        )
        recorder, outcomes = _Recorder(), dict[str, Outcome]()
        running = sandbox.run(
            recorder, lambda held: _Trial(sandbox, recorder, held, outcomes).run()
        )
        is_complete = asyncio.run(running)
    steps = trial_steps.steps(outcomes, is_complete=is_complete)
    said = {outcome.message for outcome in outcomes.values()}
    return Result(list(steps), [n for n in recorder.notices if n not in said], is_complete)


class _Recorder(Output):
    """Notes what the monitor decides. Standard output is kept for the report."""

    def __init__(self) -> None:
        super().__init__()
        self.is_ready = False
        self.wanted = Wanted(Settings())
        self.left: dict[str, Reason | None] = {}  # Why each lease left its card.
        self.notices: list[str] = []  # Every notice so far, even if it has been cleared.

    def ready(self) -> None:
        self.is_ready = True

    def show(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.notices += (
            n.message for n in wanted.snapshot.notices if n.message not in self.notices
        )

    def on_events(self, events: Sequence[Event], wanted: Wanted) -> None:
        self.left |= {e.lease.key.id: e.reason for e in events if e.name is EventKind.WITHDRAWN}

    def show_message(self, message: str) -> None:
        pass

    def say(self, line: str) -> None:
        self._print(line, sys.stderr)


class _Trial:
    def __init__(
        self,
        sandbox: Sandbox,
        recorder: _Recorder,
        controls: Controls,
        outcomes: dict[str, Outcome],
    ) -> None:
        self._agent, self._visits = sandbox.agent, sandbox.paths.visits
        self._recorder, self._controls, self._outcomes = recorder, controls, outcomes
        self._desktop = controls.desktop

    async def run(self) -> None:
        recorder, outcomes = self._recorder, self._outcomes
        recorder.say("A pretend agent ends its turn in this terminal. Yours are not involved.")
        if await desktop_state.do_not_disturb():
            recorder.notices.append("Do-not-disturb is on, and may hide a notification.")
        await _until(lambda: recorder.is_ready)
        if not (card := await self._end_turn("This is a trial. Its terminal says what to do.")):
            outcomes["watching"] = trial_steps.failed("The monitor did not see the turn end.")
            return
        outcomes["watching"] = trial_steps.confirmed("The monitor saw the turn end.")
        is_shown = await self._appears(card)
        outcomes["card"] = trial_steps.card(is_shown=is_shown, on_island=self._desktop.has_island)
        outcomes["sound"] = await self._listen()
        await self._go_back(card, is_shown=is_shown)
        if not recorder.wanted.cards:
            card = await self._end_turn("Leave this card alone. A pretend reply takes it down.")
        if card:
            outcomes["withdrawal"] = await self._reply(card)

    async def _end_turn(self, answer: str) -> Card | None:
        self._agent.prompt("Try yourturn")
        self._agent.answer(answer)
        await _until(lambda: self._recorder.wanted.cards)
        return next(iter(self._recorder.wanted.cards), None)

    async def _appears(self, card: Card) -> bool:
        def has_failed() -> bool:
            notice = self._recorder.wanted.snapshot.notice(Topic.NOTIFICATIONS)
            return not self._desktop.has_island and bool(notice)

        await _until(lambda: self._is_up(card) or self._left(card) or has_failed())
        return self._is_up(card)

    async def _listen(self) -> Outcome:
        def fault() -> str:
            notice = self._recorder.wanted.snapshot.notice(Topic.SOUND)
            return notice.message if notice else ""

        is_on = self._recorder.wanted.settings.alerts.sound
        await _until(lambda: not is_on or self._desktop.player or fault(), _SOUND_TIMEOUT)
        player = os.path.basename(self._desktop.player)
        return trial_steps.sound(is_on=is_on, player=player, fault=fault())

    async def _go_back(self, card: Card, *, is_shown: bool) -> None:
        leader, outcomes, actions = card.members[0], self._outcomes, self._controls.actions
        plan = await in_thread(lambda: Visits(self._visits, ()).plan(Target.of(leader.session)))
        # The plan could at most copy a command, which would overwrite the clipboard.
        if plan.focus_pid is None:
            outcomes["return"] = await in_thread(lambda: _no_return_reason(plan))
            outcomes["click"] = trial_steps.unconfirmed("The card has no way back to click on.")
            return
        then = f"click {await self._button(plan)}" if is_shown else "wait"
        self._recorder.say(
            f"Now go to another window or tab, and {then}. You have {CLICK_TIMEOUT:g} s."
        )
        focus = await self._await_person(card, plan.focus_pid, is_shown=is_shown)
        is_clicked = self._visits.exists()  # Every return records a visit before its first step.
        if is_shown:
            left = self._left(card)
            outcomes["click"] = trial_steps.click(
                is_clicked=is_clicked, left=left, seconds=CLICK_TIMEOUT
            )
        was_up = is_clicked or self._is_up(card)
        if not is_clicked:
            self._controls.handle_request(Open(leader.session.ref))
        await _until(lambda: actions.arrival or (is_clicked and self._left(card)), _RETURN_TIMEOUT)
        if actions.arrival and actions.arrival.arrived:
            await _until(lambda: self._left(card))
        is_dismissed = self._left(card) is Reason.ACKNOWLEDGED
        attempt = ReturnAttempt(
            actions.arrival, is_dismissed, focus, await _has_focus(plan.focus_pid)
        )
        outcomes["return"] = trial_steps.going_back(attempt)
        if is_shown and was_up:
            has_gone = is_dismissed and await self._goes(card)
            outcomes["dismissal"] = trial_steps.dismissal(attempt, has_gone=has_gone)

    async def _button(self, plan: Plan) -> str:
        if self._desktop.has_island:
            return f'"{plan.label}" on the card'
        is_dunst = await in_thread(machine.notifier) == "dunst"  # Its left click dismisses.
        return "the notification with the middle button" if is_dunst else "the notification"

    async def _await_person(self, card: Card, proc: int, *, is_shown: bool) -> bool | None:
        """Waits for a click, and returns the last reading of the focus from before any return."""

        def has_acted() -> bool:
            return self._visits.exists() or bool(self._left(card))

        deadline, focus = time.monotonic() + CLICK_TIMEOUT, None
        while time.monotonic() < deadline and (is_shown or focus is not False):
            reading = await _has_focus(proc)
            if has_acted():
                break
            focus = reading
            await _until(has_acted, 5 * _POLL_INTERVAL)
        return focus

    async def _reply(self, card: Card) -> Outcome:
        if await self._appears(card):
            self._recorder.say("Leave the card alone now. A pretend reply takes it down.")
            await asyncio.sleep(READING_SECONDS)
        was_shown = self._is_up(card)
        self._agent.prompt("That is all")
        has_gone = await _until(lambda: self._left(card)) and await self._goes(card)
        return trial_steps.withdrawal(left=self._left(card), was_shown=was_shown, has_gone=has_gone)

    async def _goes(self, card: Card) -> bool:
        """Waits for the card to go. It does not count if the island died or froze instead."""
        had_island = self._desktop.has_island
        is_gone = await _until(lambda: not self._is_up(card))
        return is_gone and self._desktop.has_island == had_island

    def _is_up(self, card: Card) -> bool:
        return card.id in self._desktop.on_screen

    def _left(self, card: Card) -> Reason | None:
        return self._recorder.left.get(card.members[0].lease)


def _no_return_reason(plan: Plan) -> Outcome:
    proc = System().process_info(os.getpid())
    if sys.stderr.isatty() or (proc and proc.tty):
        return trial_steps.failed(f"No way back: {plan.reason}.")
    return trial_steps.unconfirmed("The trial was not started from a terminal.")


async def _has_focus(pid: int) -> bool | None:
    found_route = await in_thread(lambda: route(System().process_info(pid), "", System()))
    readings = [place.focused for place in found_route.places]
    return False if False in readings else (all(readings) and bool(readings)) or None


async def _until(condition: Callable[[], object], seconds: float = _STEP_TIMEOUT) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(_POLL_INTERVAL)
    return True
