"""The sink alone, with short waits, against servers that misbehave."""

import asyncio

import pytest

from tests.phone.pushes import push
from tests.phone.servers import TOPIC, relay
from tests.support.waiting import until
from yourturn.model import Push
from yourturn.notices import Notices
from yourturn.settings import Phone, Settings
from yourturn.sinks import Wanted
from yourturn.sinks.phone import PhoneSink, ntfy, operations, sender
from yourturn.state.ledger import Ledger


class Bench:
    """Its loop runs only within `until`."""

    def __init__(self, path, runner):
        self.messages, self._runner = [], runner
        self.notices = Notices(self.messages.append)
        self.ledger = Ledger(path, self.notices)
        self.sink = PhoneSink(self.ledger, self.notices)

    def show(self, phone, *cards, may_ring=True, burst_window=0):
        pushes = [Push(card, burst_window, may_ring) for card in cards]

        async def show():
            self.sink.show(Wanted(Settings(phone=phone), pushes=pushes))

        self._runner.run(show())

    def until(self, condition):
        return self._runner.run(asyncio.to_thread(until, condition))

    def settled(self, *fates):
        def recorded():
            channels = self.ledger.load_fact("phone", dict) or {}
            return tuple(h["fate"] for each in channels.values() for h in each.values())

        self.until(lambda: recorded() == fates)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "RETRY_DELAYS", (0.05,))
    with asyncio.Runner() as runner:
        yield (bench := Bench(tmp_path / "ledger.sqlite", runner))
        runner.run(bench.sink.close())
        bench.ledger.close()


def test_a_changed_burst_is_updated_in_place_and_without_a_sound(bench, serve, monkeypatch):
    monkeypatch.setattr(operations, "SHRINK_DEBOUNCE", 0.1)
    phone = Phone(url=(server := serve()).url)
    for count, projects in enumerate(["a", "ab", "b"], 1):
        bench.show(phone, push(*projects))
        bench.until(lambda count=count: len(server.events()) == count)
    assert [event["priority"] for event in server.events()] == [3, 2, 2]
    assert [event["title"] for event in server.phone()] == ["Your turn: b"]


def test_a_fault_of_our_own_is_told_and_the_push_is_still_sent(bench, serve, monkeypatch):
    def compose(*arguments, **options):
        monkeypatch.setattr(sender, "compose", real)
        raise KeyError

    server, real = serve(), sender.compose
    monkeypatch.setattr(sender, "compose", compose)
    bench.show(Phone(url=server.url), push("a"))
    bench.settled("arrived")
    assert server.kinds() == ["message"]
    assert "failed (KeyError in " in bench.messages[0]


def test_a_request_that_timed_out_but_arrived_is_not_repeated_and_is_deleted(
    bench, serve, scripted, monkeypatch
):
    monkeypatch.setattr(ntfy, "TIMEOUT", 1.0)
    server = serve()

    def answer(request):
        reply = relay(server, request)
        return front.over.wait() and None if request.method == "POST" else reply

    front = scripted(answer)
    bench.show(Phone(url=front.url), push("a"))
    bench.settled("arrived")
    bench.show(Phone(url=front.url))
    bench.settled()
    assert server.kinds()[:2] == ["message", "message_delete"]
    assert "did not answer" in bench.messages[0]


@pytest.mark.parametrize("failure", [None, (502, b""), (404, b"no such service")])
def test_a_request_that_was_lost_is_made_again(bench, serve, scripted, failure, monkeypatch):
    monkeypatch.setattr(operations, "IN_FLIGHT_TIMEOUT", 0.2)
    server = serve()
    front = scripted(lambda r: failure if len(front.requests) == 1 else relay(server, r))
    bench.show(Phone(url=front.url), push("a"))
    bench.settled("arrived")
    assert (server.kinds(), bench.notices.current) == (["message"], ())


@pytest.fixture
def slow(serve, scripted, monkeypatch):
    """The real ntfy, behind a front that hangs up on a publish and passes it on at `land()`."""
    monkeypatch.setattr(operations, "QUERY_INTERVAL", 0.05)
    monkeypatch.setattr(operations, "SHRINK_DEBOUNCE", 0)

    def slow(prompt_publishes=0, **options):
        def answer(request):
            if request.method == "POST" and front.methods.count("POST") > prompt_publishes:
                return front.held.append(request)
            return relay(server, request)

        server, front = serve(**options), scripted(answer)
        front.held, front.land = [], lambda: relay(server, front.held.pop())
        return server, front

    return slow


def test_a_push_that_lands_late_is_not_sent_twice(bench, slow):
    server, front = slow()
    bench.show(Phone(url=front.url), push("a"))
    bench.until(lambda: front.methods.count("GET") > 3)
    front.land()
    bench.settled("arrived")
    bench.show(Phone(url=front.url))
    bench.settled()
    assert (front.methods.count("POST"), server.kinds()) == (1, ["message", "message_delete"])


@pytest.mark.parametrize("earlier", [[], ["ab"]], ids=["a ring", "an update"])
def test_what_lands_after_the_answer_is_deleted(bench, slow, earlier):
    server, front = slow(len(earlier))
    for projects in earlier:
        bench.show(Phone(url=front.url), push(*projects))
        bench.until(server.phone)
    bench.show(Phone(url=front.url), push("a"))
    bench.until(lambda: front.held)
    bench.show(Phone(url=front.url))
    bench.settled("absent")
    bench.until(lambda: front.methods[-2:] == ["GET", "GET"])
    front.land()
    bench.settled()
    assert (server.phone(), server.kinds()[-2:]) == ([], ["message", "message_delete"])


def test_a_token_that_cannot_ask_still_deletes_what_lands_after_the_answer(bench, slow):
    server, front = slow(auth_default_access="deny-all")
    phone = Phone(url=front.url, token=server.grant())
    answer = front.answer
    front.answer = lambda request: (403, b"") if request.method == "GET" else answer(request)
    bench.show(phone, push("a"))
    bench.settled("arrived")
    bench.show(phone)
    bench.until(server.events)
    front.land()
    bench.until(lambda: "message" in server.kinds() and not server.phone())


def test_a_token_that_cannot_ask_takes_a_doubt_for_an_arrival(bench, serve, scripted):
    server = serve(auth_default_access="deny-all")
    front = scripted(lambda r: None if r.method == "POST" else relay(server, r))
    bench.show(Phone(url=front.url, token=server.grant("write-only")), push("a"))
    bench.settled("arrived")
    assert front.methods == ["POST", "GET"]


def test_retry_after_holds_every_request(bench, serve, scripted):
    server, limited = serve(), (429, b"", {"Retry-After": 1})
    front = scripted(lambda r: limited if len(front.requests) == 1 else relay(server, r))
    bench.show(Phone(url=front.url), push("a"), push("b", name="q"))
    bench.settled("arrived", "arrived")
    assert front.requests[1].at - front.requests[0].at >= 1


@pytest.mark.parametrize(("limit", "sent"), [(3, "a"), (4, "ab"), (5, "ab")])
def test_no_push_is_sent_that_the_daily_limit_would_leave_undeleted(bench, serve, limit, sent):
    phone = Phone(url=(server := serve(visitor_message_daily_limit=limit)).url)
    bench.show(phone, *(push(name, name=name) for name in "abc"))
    bench.until(lambda: bench.messages)
    assert [event["title"][-1] for event in server.phone()] == [*sent]
    bench.show(phone)
    bench.settled()
    assert (server.phone(), len(server.events())) == ([], 2 * len(sent))
    assert bench.messages == [notice.message for notice in bench.notices.current]
    assert "too near its daily limit" in bench.messages[0]


@pytest.mark.parametrize("then", [push("a", "b"), push("a", rings=2)], ids=["update", "reminder"])
def test_nothing_else_spends_the_message_that_a_deletion_needs(bench, serve, then):
    phone = Phone(url=(server := serve(visitor_message_daily_limit=2)).url)
    bench.show(phone, push("a"))
    bench.settled("arrived")
    bench.show(phone, then)
    bench.until(lambda: bench.messages)
    bench.show(phone)
    bench.settled()
    assert server.kinds() == ["message", "message_delete"]


def test_pushes_go_on_when_the_limit_allows_them_again(bench, serve):
    phone = Phone(url=(server := serve(visitor_message_daily_limit=2)).url)
    server.request("POST", "/another-topic", b"Someone else's")
    bench.show(phone, push("a"))
    bench.until(lambda: bench.messages)
    assert server.events() == []
    server.stop()
    server.start()  # It counts from nothing, as on a new day.
    bench.settled("arrived")
    assert bench.notices.current == ()


def test_a_deletion_that_keeps_failing_holds_up_no_push_and_is_given_up(
    bench, serve, scripted, monkeypatch
):
    server = serve()
    front = scripted(lambda r: (405, b"") if r.method == "DELETE" else relay(server, r))
    bench.show(phone := Phone(url=front.url), push("a"))
    bench.settled("arrived")
    bench.show(phone)
    bench.until(lambda: front.methods.count("DELETE") > 1)
    bench.show(phone, push("b", name="q"))
    bench.settled("arrived", "arrived")
    monkeypatch.setattr(sender, "GIVE_UP_AFTER", 0)
    bench.settled("arrived")


def test_a_delayed_push_waits_for_what_would_have_held_it(bench, serve):
    phone = Phone(url=(server := serve()).url)
    bench.show(phone, push("z", name="q"))
    bench.settled("arrived")
    bench.show(phone, push("a"), may_ring=False)
    bench.settled()  # A ring would have come before this deletion.
    assert server.kinds() == ["message", "message_delete"]
    bench.show(phone, push("a"))
    bench.until(server.phone)


def test_a_service_that_refused_is_tried_again_and_logs_nothing(bench, scripted, caplog):
    caplog.set_level(1)
    receiver = scripted(lambda _: (500 if len(receiver.requests) == 1 else 200, b""))
    bench.show(Phone(apprise=(f"json://{receiver.address}/{TOPIC}",)), push("a"))
    bench.settled("final")
    assert receiver.methods == ["POST", "POST"]
    assert "Apprise URL 1 (JSON) did not take a push" in bench.messages[0]
    assert TOPIC not in caplog.text + "".join(bench.messages)
