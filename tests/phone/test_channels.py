"""What is sent, and what is said of each thing that can be wrong."""

import sys

import pytest

from tests.phone.pushes import push
from tests.phone.servers import TOPIC, free_port, old_ntfy
from tests.support.timeline import Timeline
from yourturn.leases.rules import PushPolicy
from yourturn.model import Need
from yourturn.settings import Alerts, Phone, Settings
from yourturn.sinks.phone import check
from yourturn.sinks.phone.channel import ChannelError, Message, compose
from yourturn.sinks.phone.ntfy import Ntfy, retry_after
from yourturn.sinks.phone.services import Service
from yourturn.terms import NeedKind


def fault(**phone):
    (notice,) = check(Phone(**phone))
    assert notice.cure
    text = notice.message
    assert TOPIC not in text
    assert "tk_" not in text
    return text


@pytest.mark.parametrize(
    ("details", "preview", "body"),
    [
        (False, True, "Codex"),
        (True, False, "Codex · A title · fix · took 4m"),
        (True, True, "Codex · A title · fix · took 4m\nAn answer."),
    ],
)
def test_conversation_is_sent_only_on_request(details, preview, body):
    settings = Settings(alerts=Alerts(preview=preview), phone=Phone(details=details))
    t = Timeline(preview=settings.policy.rules.preview, push_policy=PushPolicy(after=0))
    need = Need(NeedKind.FINISHED, "turn", t.now, preview="An answer.", took=250)
    t.put("shop", need, host="build", agent="Codex", title="A title", is_named=True, branch="fix")
    message = compose(t.at(5).outcome.pushes[0].card, t.now, rings=True, details=details)
    assert message == Message("Your turn: shop on build", body)


def test_any_text_and_any_burst_arrive_as_text(ntfy):
    odd = "=?UTF-8?B?aGk=?= {{.x}} 店\r\nX: \udc80"
    card = push(odd, *(f'{n}"\N{ROCKET}' * 10 for n in range(300)))
    message = compose(card, 0, rings=True, details=False)
    assert Ntfy(ntfy.url).publish("p-1", message)
    (event,) = ntfy.events()
    assert (event["title"], event["message"]) == (message.title, message.body)
    assert "aGk=" in event["title"]
    assert "attachment" not in event


def test_a_check_sends_nothing_and_logs_nothing(serve, scripted, caplog):
    caplog.set_level(1)
    ntfy, receiver = serve(auth_default_access="read-only"), scripted(lambda _: (200, b""))
    phone = Phone(
        url=ntfy.url, token=ntfy.grant("write-only"), apprise=(f"json://{receiver.address}",)
    )
    assert check(phone) == [
        f"ntfy at 127.0.0.1:{ntfy.port} takes pushes, and can delete them.",
        "Apprise URL 1 is valid, for JSON. It cannot withdraw.",
    ]
    ntfy.token = ""
    assert (ntfy.events(), receiver.requests, check(Phone())) == ([], [], [])
    assert TOPIC not in caplog.text


def test_each_refusal_of_a_real_server_has_its_cure(serve):
    ntfy = serve(auth_default_access="deny-all")
    assert "wants a token" in fault(url=ntfy.url)
    assert "refused the token" in fault(url=ntfy.url, token="tk_wrong")
    assert "Grant it access" in fault(url=ntfy.url, token=ntfy.grant("read-only"))
    assert "--new-topic" in fault(url=f"{ntfy.server}/docs")
    assert "a server and a topic" in fault(url=f"{ntfy.url}/{TOPIC}")
    assert "does not speak TLS" in fault(url=ntfy.url.replace("http", "https"))


def test_a_daily_limit_is_waited_out_for_longer(serve):
    channel = Ntfy(serve(visitor_message_daily_limit=1).url)
    channel.publish("p-1", Message("a", "b"))
    with pytest.raises(ChannelError, match="daily limit") as error:
        channel.publish("p-2", Message("a", "b"))
    assert (error.value.pause, error.value.may_have_arrived) == (600, False)


@pytest.mark.parametrize("body", [TOPIC.encode(), b"[]", b"[" * 3_000_000], ids=len)
def test_a_server_that_is_not_ntfy_is_no_success(scripted, body):
    with pytest.raises(ChannelError, match="does not answer as ntfy does"):
        Ntfy(scripted(lambda _: (200, body)).url).publish("p-1", Message("a", "b"))


def test_nobody_listening_and_an_old_server_have_their_cures(scripted):
    assert "Cannot reach" in fault(url=f"http://127.0.0.1:{free_port()}/{TOPIC}")
    assert "Upgrade it to 2.16" in fault(url=scripted(old_ntfy).url)


def test_no_redirect_is_followed(scripted):
    elsewhere = scripted(lambda _: (200, b""))
    front = scripted(lambda _: (307, b"", {"Location": elsewhere.url}))
    assert "redirects" in fault(url=front.url, token="tk_secret")
    with pytest.raises(ChannelError):
        Service(f"json://{front.address}", 1).publish("p-1", Message("a", "b"))
    assert (len(front.requests), elsewhere.requests) == (2, [])


def test_apprise_missing_or_rejecting_has_its_cure(monkeypatch):
    assert "rejects URL 1" in fault(apprise=(f"nonsense://{TOPIC}",))
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "[apprise] extra" in fault(apprise=(f"json://127.0.0.1/{TOPIC}",))


def test_a_librarys_surprise_shows_no_secret(monkeypatch):
    def fail(channel):
        raise KeyError(channel.url)

    monkeypatch.setattr(Ntfy, "check", fail)
    assert "unexpected KeyError" in fault(url=f"http://127.0.0.1/{TOPIC}")


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("30", 30), ("Thu, 01 Jan 1970 00:02:00 GMT", 20), ("9" * 400, 86_400), ("-1", 0), ("", 0)],
)
def test_retry_after_is_a_number_or_a_date(header, seconds):
    assert retry_after(header, now=100) == seconds
