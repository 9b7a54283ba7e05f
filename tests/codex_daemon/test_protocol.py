"""What the daemon's messages mean, and what is said in return."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codex_daemon.messages import (
    IDLE,
    NO_SUCH_CALL,
    NOT_LOADED,
    WAITING,
    WORKING,
    approval_request,
    changed,
)
from yourturn.providers.records import NotUnderstoodError
from yourturn.sources.codex_daemon.protocol import Threads, Wait, fold, handshake


class Exchange:
    def __init__(self, *loaded, cursor=None):
        self.threads, self.sent = Threads(), [handshake()]
        self.reply(self.sent[-1], result={})
        self.reply(self.sent[-1], result={"data": loaded, "nextCursor": cursor})

    def receive(self, message, now=100.0):
        self.threads, calls = fold(self.threads, json.dumps(message), now)
        self.sent += calls
        return calls

    def reply(self, call, **reply):
        return self.receive({"id": call["id"], **reply})

    def read(self, thread, status):
        [call] = [call for call in self.sent if call.get("params") == {"threadId": thread}]
        self.reply(call, result={"thread": {"status": status}})


def test_nothing_is_known_until_every_page_and_thread_is_read():
    exchange = Exchange("a", cursor="more")
    next_page = exchange.sent[-1]
    assert next_page["params"] == {"cursor": "more"}
    exchange.read("a", WAITING)
    assert not exchange.threads.complete
    exchange.reply(next_page, result={"data": ["b"]})
    assert not exchange.threads.complete
    exchange.read("b", IDLE)
    assert exchange.threads.complete
    assert exchange.threads.waiting == {"a": Wait(100, found=True)}


def test_a_wait_is_dated_by_the_daemon_and_lasts_through_other_flags():
    exchange = Exchange()
    exchange.receive(changed("a", WAITING, emittedAtMs=99_500))
    exchange.receive(
        changed("a", {**WAITING, "activeFlags": ["new", "waitingOnApproval"]}), now=105
    )
    assert exchange.threads.waiting == {"a": Wait(99.5)}
    exchange.receive(changed("a", WORKING))
    exchange.receive(changed("a", WAITING), now=110)
    assert exchange.threads.waiting == {"a": Wait(110)}


@pytest.mark.parametrize(
    "ending",
    [
        *(changed("a", {"type": kind}) for kind in ("idle", "notLoaded", "systemError", "new")),
        changed("a", {"type": "active", "activeFlags": ["waitingOnUserInput"]}),
        {"method": "thread/closed", "params": {"threadId": "a"}},
    ],
)
def test_any_other_status_ends_a_wait(ending):
    exchange = Exchange()
    exchange.receive(changed("a", WAITING))
    exchange.receive(ending)
    assert exchange.threads.waiting == {}


def test_a_reply_that_a_notification_overtook_is_stale():
    exchange = Exchange("a")
    exchange.receive(changed("a", WORKING))
    exchange.read("a", WAITING)
    assert exchange.threads.complete
    assert exchange.threads.waiting == {}


def test_a_thread_that_went_before_it_was_read_is_no_fault():
    exchange = Exchange("a")
    exchange.reply(exchange.sent[-1], error=NOT_LOADED)
    assert exchange.threads.complete


def test_a_subscription_that_the_daemon_made_is_left_and_its_request_unanswered():
    exchange = Exchange()
    [call] = exchange.receive({"method": "turn/started", "params": {"threadId": "child"}})
    assert (call["method"], call["params"]) == ("thread/unsubscribe", {"threadId": "child"})
    assert exchange.receive(approval_request("child")) == []
    exchange.reply(call, result={"status": "unsubscribed"})
    assert exchange.receive(approval_request("child")) == [call]


def test_a_thread_that_is_loaded_with_no_turn_is_left_too():
    exchange = Exchange()
    assert [call["method"] for call in exchange.receive(changed("child", IDLE))] == [
        "thread/unsubscribe"
    ]


@pytest.mark.parametrize(
    "message",
    [
        [],
        changed("a", "waiting"),
        changed("a", {"state": "active"}),
        changed("a", {"type": "active", "activeFlags": "waitingOnApproval"}),
        changed(None, WAITING),
        {"id": "initialize ", "error": NO_SUCH_CALL},
        {"id": "thread/read a", "error": NO_SUCH_CALL},
        {"id": "thread/read a", "result": {"status": WAITING}},
        {"id": "thread/unsubscribe a", "error": NO_SUCH_CALL},
        {"id": "thread/loaded/list ", "result": {"data": [{"id": "a"}]}},
        {"id": "thread/loaded/list x", "result": {"data": [], "nextCursor": "x"}},
    ],
)
def test_a_change_to_what_is_relied_on_is_a_fault(message):
    with pytest.raises(NotUnderstoodError):
        Exchange("a").receive(message)


_WORDS = st.sampled_from(
    [
        *("threadId", "status", "type", "active", "activeFlags", "data", "thread", "code", "a"),
        *("thread/status/changed", "thread/read a", "thread/loaded/list ", "item/started"),
    ]
)
_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=3),
)
_FIELDS = st.sampled_from(["id", "method", "params", "result", "error", "emittedAtMs"])


@given(st.dictionaries(_FIELDS, _JSON))
def test_no_message_crashes_it_or_draws_an_answer(message):
    try:
        calls = Exchange("a").receive(message)
    except NotUnderstoodError:
        return
    assert all(call.keys() == {"id", "method", "params"} for call in calls)
