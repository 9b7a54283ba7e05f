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
from yourturn.answers.asking import Asking
from yourturn.answers.service import Answers
from yourturn.model import Need, Process, Session
from yourturn.notices import Notices
from yourturn.offers import Allow, Choose, Deny, Field, Option, Question
from yourturn.paths import Paths
from yourturn.settings.salvage import salvage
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


class Desk:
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
        asking = Asking(ref, hook.request, send, release, runners=frozenset(runners))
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
def desk(tmp_path):
    with Desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def asked(desk):
    desk.show()
    return desk.ask(), desk.offered()[0]


def test_a_verdict_is_sent_once_and_said_so_until_the_dialog_closes(desk, asked):
    hook, offer = asked
    assert [sent.verdict for sent in desk.click(offer)] == [Allow()]
    hook.end()
    assert desk.click(offer, Deny()) == []
    assert (hook.verdicts, desk.offered()) == ([Allow()], [replace(offer, is_sent=True)])
    desk.show(kind=None)
    assert desk.offered() == []


def test_a_click_is_checked_against_a_fresh_reading(desk, asked):
    hook, offer = asked
    desk.answers.take_afresh()
    desk._in_loop(lambda: desk.answers.click(offer.id, Allow()))
    assert desk.answers.take_afresh() == set(desk.sessions)
    desk.show()  # The terminal was quicker, and the next dialog has opened.
    following = desk.ask()
    assert (desk.tick(), hook.verdicts, following.verdicts) == ([], [], [])
    assert (hook.is_released, following.is_released) == (True, False)


@pytest.mark.parametrize("lock", [{"is_locked": True}, {"answers": False}])
def test_nothing_is_sent_unless_the_screen_is_known_to_be_unlocked(desk, asked, lock):
    hook, offer = asked
    vars(desk.lock).update(lock)
    desk.click(offer)
    vars(desk.lock).clear()
    assert (desk.tick(), hook.verdicts, hook.is_released) == ([], [], False)


def test_a_hook_may_come_just_before_its_dialog_but_does_not_wait_for_none(desk):
    desk.show(kind=None)
    early = desk.ask()
    assert desk.offered() == []
    desk.show()
    assert [offer.request for offer in desk.offered()] == [early.request]
    desk.show(kind=None)
    lone = desk.ask()
    desk.tick()
    desk.now += 1.1
    assert (desk.offered(), lone.is_released) == ([], True)


def test_of_two_requests_for_one_dialog_none_is_offered(desk, asked):
    hooks = asked[0], desk.ask()
    desk.tick()
    assert [hook.is_released for hook in hooks] == [True, True]
    desk.ask()
    assert desk.offered() == []
    desk.show()
    desk.ask()
    assert len(desk.offered()) == 1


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
def test_a_request_that_is_not_this_dialogs_is_let_go_at_once(desk, fields, asking):
    desk.show(**fields)
    hook = desk.ask(**asking)
    assert (desk.offered(), hook.is_released) == ([], True)


def test_a_dialog_that_follows_a_denial_with_no_gap_gets_its_own_buttons(desk, asked):
    desk.now += 60
    desk.click(asked[1], Deny())
    second = desk.ask()
    (offer,) = desk.offered()
    assert (offer.request, offer.is_sent) == (second.request, False)
    desk.click(offer)
    assert (asked[0].verdicts, second.verdicts) == ([Deny()], [Allow()])


def test_buttons_do_not_outlive_a_dialog_that_another_has_followed_with_no_gap(desk, asked):
    desk.now += 60
    desk.ask()
    assert (desk.offered(), asked[0].is_released) == ([], True)


def test_a_verdict_that_the_agent_does_not_take_is_overdue(desk, asked):
    desk.now += 60
    desk.click(asked[1])
    assert [offer.is_overdue for offer in desk.offered()] == [False]
    desk.now += 3
    assert [offer.is_overdue for offer in desk.offered()] == [True]


def test_a_request_long_after_the_dialog_opened_is_not_its_own(desk):
    desk.show()
    desk.now += 60
    hook = desk.ask()
    assert (desk.offered(), hook.is_released) == ([], True)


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
def test_the_settings_can_take_an_offer_back(desk, asked, text, tmp_path):
    hook, offer = asked
    (tmp_path / "config.toml").write_text(text)
    desk.policy = salvage(tmp_path / "config.toml").settings.policy
    assert (desk.click(offer), desk.offered(), hook.is_released) == ([], [], True)


def test_a_rule_alone_can_turn_answers_on(desk):
    desk.policy = settings_file.parse("[[rules]]\nproject = 'a'\nanswers = true").policy
    desk.show()
    desk.ask()
    assert len(desk.offered()) == 1


def test_without_an_island_every_hook_ends_and_the_reason_is_said(desk, asked):
    desk.has_island = False
    assert (desk.offered(), asked[0].is_released) == ([], True)
    assert ["only the island" in notice.cause for notice in desk.notices.current] == [True]


@pytest.mark.parametrize(
    ("mark", "words"), [("agent", "an agent"), ("takeover", "another desktop")]
)
def test_a_monitor_that_is_not_the_persons_own_says_why(desk, monkeypatch, mark, words, tmp_path):
    monkeypatch.setenv(trust.MARK, mark)
    desk.show()
    desk.ask()
    assert (desk.offered(), list(tmp_path.iterdir())) == ([], [])
    assert [words in notice.cause for notice in desk.notices.current] == [True]


CUT = offers.approval(Field("Command", "x" * offers.LONGEST_REQUEST))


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
def test_only_a_verdict_that_fits_the_request_is_sent(desk, asking, verdict, fits):
    desk.show(kind=asking.kind)
    hook = desk.ask(request=asking)
    desk.click(desk.offered()[0], verdict)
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
    with tempfile.TemporaryDirectory() as folder, Desk(folder) as desk:
        seen, matched = [], {}  # Every offer that was ever on screen, and its dialog by then.
        for step, name, back in steps:
            before = {hook: len(hook.verdicts) for hook in desk.hooks}
            clicked = seen[-1 - back % len(seen)] if step == "click" and seen else None
            if step in ("request", "dialog", "answer"):
                desk.show(name, None if step == "answer" else NeedKind.APPROVAL)
            if step in ("request", "hook"):
                desk.ask(name)
            elif step == "hang up" and desk.hooks:
                desk.hooks[-1 - back % len(desk.hooks)].end()
            elif step == "wait":
                desk.now += 0.5 * back**3
            elif step == "lock":
                desk.lock.is_locked = not desk.lock.is_locked
            elif step == "island":
                desk.has_island = not desk.has_island
            elif step == "restart":
                desk.restart()
            was_released = {hook for hook in desk.hooks if hook.is_released}
            if clicked:
                desk.click(clicked)
            for offer in desk.offered() if step in ("tick", "click", "request") else ():
                (hook,) = (each for each in desk.hooks if each.request == offer.request)
                assert matched.setdefault(hook, desk.dialog(hook.name)) == desk.dialog(hook.name)
                seen += [offer] * (offer not in seen)
            for hook in (each for each in desk.hooks if len(each.verdicts) > before.get(each, 0)):
                assert clicked
                assert (hook.request, hook.verdicts) == (clicked.request, [Allow()])
                assert matched[hook] == desk.dialog(hook.name)
                assert (desk.lock.is_locked, desk.has_island) == (False, True)
                assert hook not in was_released
