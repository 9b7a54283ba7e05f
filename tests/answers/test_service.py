"""Which request a verdict reaches, with channels that are described and a made-up clock."""

import asyncio
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yourturn import offers
from yourturn import settings as settings_file
from yourturn.answers import service, trust
from yourturn.answers.asking import OpenRequest
from yourturn.answers.service import Answers
from yourturn.model import Need, Process, Session
from yourturn.notices import Notices
from yourturn.offers import Allow, Choose, Deny, Field, Option, Question
from yourturn.paths import Paths
from yourturn.settings.fallback import load_with_fallback
from yourturn.structs import replace
from yourturn.terms import LOCAL, Client, Driver, NeedKind, SessionRef, State

ON = "[answers]\nenabled = true\n"
COLOUR = offers.questions(Question("Which colour?", (Option("red"), Option("blue"))))


class Lock:
    is_locked, answers = False, True

    async def check(self):
        return self.answers


class Hook:
    """One request, and what became of it."""

    def __init__(self, name, dialog):
        self.name, self.dialog = name, dialog
        self.verdicts, self.is_released = [], False


class Harness:
    """A monitor's `Answers`, between agents and an island that do as they are told."""

    def __init__(self, folder, text=ON):
        self._folder, self._loop = Path(folder), asyncio.new_event_loop()
        self.now, self.lock, self.has_island = 1000.0, Lock(), True
        self.policy = settings_file.parse(text).policy
        self.sessions, self.hooks, self._changed = {}, [], set()
        self._clock = mock.patch.object(service, "time", SimpleNamespace(time=lambda: self.now))

    def __enter__(self):
        self._clock.start()
        self._start()
        return self

    def __exit__(self, *_):
        self._loop.run_until_complete(self.answers.close())
        self._loop.close()
        self._clock.stop()

    def _start(self):
        self.notices, self._changed = Notices(), set(self.sessions)
        paths = Paths(self._folder / "config.toml", self._folder)
        self.answers = Answers(paths, self.notices, self.lock, lambda: None)

    def restart(self):
        self._loop.run_until_complete(self.answers.close())
        self._start()

    def _in_loop(self, act):
        async def run():
            result = act()
            await asyncio.sleep(0)
            return result

        return self._loop.run_until_complete(run())

    def show(self, name="a", kind=NeedKind.APPROVAL, **fields):
        """Opens a new dialog in the terminal or, with no `kind`, answers the one that is there."""
        self.now += 0.01
        need = kind and Need(kind, "turn", self.now, str(self.now), dialog=True)
        state = State.WAITING if need else State.WORKING
        session = Session("claude", name, f"/code/{name}", state, 0, 0, need, process=Process(7))
        self.sessions[session.ref] = replace(session, **fields)
        self._changed.add(session.ref)

    def dialog(self, name):
        session = self.sessions.get(SessionRef(LOCAL, "claude", name))
        return session and session.need

    def ask(self, name="a", request=None, runners=(7,)):
        self.hooks.append(hook := Hook(name, self.dialog(name)))
        hook.request = request or offers.approval(Field("Command", f"step {len(self.hooks)}"))

        def release():
            hook.is_released = True

        ref, send = SessionRef(LOCAL, "claude", name), hook.verdicts.append
        asking = OpenRequest(ref, hook.request, send, release, runners=frozenset(runners))
        hook.end = self._in_loop(lambda: self.answers.open(asking))
        return hook

    def tick(self):
        changed, self._changed = self._changed, set()
        update = self.answers.update
        return self._in_loop(
            lambda: update(self.sessions, changed, self.policy, has_island=self.has_island)
        )

    def offered(self):
        self.tick()
        return list(self.answers.offers.values())

    def click(self, offer, verdict=None):
        self._in_loop(lambda: self.answers.click(offer.id, verdict or Allow()))
        return self.tick()


@pytest.fixture
def harness(tmp_path):
    with Harness(tmp_path) as harness:
        yield harness


@pytest.fixture
def asked(harness):
    harness.show()
    return harness.ask(), harness.offered()[0]


def test_a_verdict_is_sent_once_and_said_so_until_the_dialog_closes(harness, asked):
    hook, offer = asked
    assert [sent.verdict for sent in harness.click(offer)] == [Allow()]
    hook.end()
    assert harness.click(offer, Deny()) == []
    assert (hook.verdicts, harness.offered()) == ([Allow()], [replace(offer, is_sent=True)])
    harness.show(kind=None)
    assert harness.offered() == []


def test_a_click_is_checked_against_a_fresh_reading(harness, asked):
    hook, offer = asked
    harness.answers.take_rereads()
    harness._in_loop(lambda: harness.answers.click(offer.id, Allow()))
    assert harness.answers.take_rereads() == set(harness.sessions)
    harness.show()  # The terminal was quicker, and the next dialog has opened.
    following = harness.ask()
    assert (harness.tick(), hook.verdicts, following.verdicts) == ([], [], [])
    assert (hook.is_released, following.is_released) == (True, False)


@pytest.mark.parametrize("lock", [{"is_locked": True}, {"answers": False}])
def test_nothing_is_sent_unless_the_screen_is_known_to_be_unlocked(harness, asked, lock):
    hook, offer = asked
    vars(harness.lock).update(lock)
    harness.click(offer)
    vars(harness.lock).clear()
    assert (harness.tick(), hook.verdicts, hook.is_released) == ([], [], False)


def test_a_hook_may_come_just_before_its_dialog_but_does_not_wait_for_none(harness):
    harness.show(kind=None)
    early = harness.ask()
    assert harness.offered() == []
    harness.show()
    assert [offer.request for offer in harness.offered()] == [early.request]
    harness.show(kind=None)
    lone = harness.ask()
    harness.tick()
    harness.now += 1.1
    assert (harness.offered(), lone.is_released) == ([], True)


def test_of_two_requests_for_one_dialog_none_is_offered(harness, asked):
    hooks = asked[0], harness.ask()
    harness.tick()
    assert [hook.is_released for hook in hooks] == [True, True]
    harness.ask()
    assert harness.offered() == []
    harness.show()
    harness.ask()
    assert len(harness.offered()) == 1


@pytest.mark.parametrize(
    ("fields", "asking"),
    [
        ({}, {"runners": [8]}),
        ({}, {"name": "unknown"}),
        ({}, {"request": COLOUR}),
        ({"client": Client.EDITOR}, {}),
        ({"driver": Driver.PROGRAM}, {}),
    ],
)
def test_a_request_that_is_not_this_dialogs_is_let_go_at_once(harness, fields, asking):
    harness.show(**fields)
    hook = harness.ask(**asking)
    assert (harness.offered(), hook.is_released) == ([], True)


def test_a_dialog_that_follows_a_denial_with_no_gap_gets_its_own_buttons(harness, asked):
    harness.now += 60
    harness.click(asked[1], Deny())
    second = harness.ask()
    (offer,) = harness.offered()
    assert (offer.request, offer.is_sent) == (second.request, False)
    harness.click(offer)
    assert (asked[0].verdicts, second.verdicts) == ([Deny()], [Allow()])


def test_buttons_do_not_outlive_a_dialog_that_another_has_followed_with_no_gap(harness, asked):
    harness.now += 60
    harness.ask()
    assert (harness.offered(), asked[0].is_released) == ([], True)


def test_a_verdict_that_the_agent_does_not_take_is_overdue(harness, asked):
    harness.now += 60
    harness.click(asked[1])
    assert [offer.is_overdue for offer in harness.offered()] == [False]
    harness.now += 3
    assert [offer.is_overdue for offer in harness.offered()] == [True]


def test_a_request_long_after_the_dialog_opened_is_not_its_own(harness):
    harness.show()
    harness.now += 60
    hook = harness.ask()
    assert (harness.offered(), hook.is_released) == ([], True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"{ON}[alerts]\npreview = false",
        f"{ON}[[rules]]\nproject = 'a'\nanswers = false",
        "[[rules]]\nproject = 'b'\nanswers = true",
        f"{ON}[[rules]]\nproject = 'a'\nanswer = false",
        f"{ON}[island]\ntheme = 5",
    ],
)
def test_the_settings_can_take_an_offer_back(harness, asked, text, tmp_path):
    hook, offer = asked
    (tmp_path / "config.toml").write_text(text)
    harness.policy = load_with_fallback(tmp_path / "config.toml").settings.policy
    assert (harness.click(offer), harness.offered(), hook.is_released) == ([], [], True)


def test_a_rule_alone_can_turn_answers_on(harness):
    harness.policy = settings_file.parse("[[rules]]\nproject = 'a'\nanswers = true").policy
    harness.show()
    harness.ask()
    assert len(harness.offered()) == 1


def test_without_an_island_every_hook_ends_and_the_reason_is_said(harness, asked):
    harness.has_island = False
    assert (harness.offered(), asked[0].is_released) == ([], True)
    assert ["only the island" in notice.cause for notice in harness.notices.current] == [True]


@pytest.mark.parametrize(
    ("mark", "words"), [("agent", "an agent"), ("takeover", "another desktop")]
)
def test_a_monitor_that_is_not_the_persons_own_says_why(
    harness, monkeypatch, mark, words, tmp_path
):
    monkeypatch.setenv(trust.MARK, mark)
    harness.show()
    harness.ask()
    assert (harness.offered(), list(tmp_path.iterdir())) == ([], [])
    assert [words in notice.cause for notice in harness.notices.current] == [True]


CUT = offers.approval(Field("Command", "x" * offers.MAX_REQUEST_LENGTH))


@pytest.mark.parametrize(
    ("asking", "verdict", "fits"),
    [
        (CUT, Allow(), False),
        (CUT, Deny(), True),
        (CUT, Deny("This agent takes no reason."), False),
        (CUT, Choose(()), False),
        (COLOUR, Choose(((1,),)), True),
        *((COLOUR, Choose(wrong), False) for wrong in [((2,),), ((-1,),), ((0, 1),), ((),), ()]),
        (COLOUR, Allow(), False),
        (COLOUR, Deny(), False),
    ],
)
def test_only_a_verdict_that_fits_the_request_is_sent(harness, asking, verdict, fits):
    harness.show(kind=asking.kind)
    hook = harness.ask(request=asking)
    harness.click(harness.offered()[0], verdict)
    assert hook.verdicts == [verdict] * fits


_STEPS = st.tuples(
    st.sampled_from(
        [
            *("request", "click", "tick") * 3,
            *("dialog", "hook", "answer", "hang up", "wait", "lock", "island", "restart"),
        ]
    ),
    st.sampled_from("ab"),
    st.integers(0, 3),
)


@settings(max_examples=200)
@given(st.lists(_STEPS, min_size=10, max_size=40))
def test_in_any_order_a_verdict_reaches_only_the_request_that_was_shown_and_once(steps):
    with tempfile.TemporaryDirectory() as folder, Harness(folder) as harness:
        seen, matched = [], {}  # Every offer that was ever on screen, and its dialog by then.
        for step, name, back in steps:
            before = {hook: len(hook.verdicts) for hook in harness.hooks}
            clicked = seen[-1 - back % len(seen)] if step == "click" and seen else None
            if step in ("request", "dialog", "answer"):
                harness.show(name, None if step == "answer" else NeedKind.APPROVAL)
            if step in ("request", "hook"):
                harness.ask(name)
            elif step == "hang up" and harness.hooks:
                harness.hooks[-1 - back % len(harness.hooks)].end()
            elif step == "wait":
                harness.now += 0.5 * back**3
            elif step == "lock":
                harness.lock.is_locked = not harness.lock.is_locked
            elif step == "island":
                harness.has_island = not harness.has_island
            elif step == "restart":
                harness.restart()
            was_released = {hook for hook in harness.hooks if hook.is_released}
            if clicked:
                harness.click(clicked)
            for offer in harness.offered() if step in ("tick", "click", "request") else ():
                (hook,) = (each for each in harness.hooks if each.request == offer.request)
                assert matched.setdefault(hook, harness.dialog(hook.name)) == harness.dialog(
                    hook.name
                )
                seen += [offer] * (offer not in seen)
            for hook in (
                each for each in harness.hooks if len(each.verdicts) > before.get(each, 0)
            ):
                assert clicked
                assert (hook.request, hook.verdicts) == (clicked.request, [Allow()])
                assert matched[hook] == harness.dialog(hook.name)
                assert (harness.lock.is_locked, harness.has_island) == (False, True)
                assert hook not in was_released
