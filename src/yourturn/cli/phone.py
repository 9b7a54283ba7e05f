"""`yourturn phone`."""

import contextlib
import io
import secrets
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from urllib.parse import urlsplit

from yourturn import settings
from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.settings import Phone, edit, kinds
from yourturn.sinks.phone import channels
from yourturn.sinks.phone.channel import (
    Channel,
    ChannelError,
    Message,
    TooOldError,
    wrapping_errors,
)
from yourturn.sinks.phone.ntfy import DeniedError, Ntfy

DEFAULT_SERVER = "https://ntfy.sh"
# A topic may be typed on a phone, so 0, o, 1, i and l are left out.
_TOPIC_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_TOPIC_LENGTH = 20  # 99 bits. On a public server the topic is the only password.
# segno draws the code's light parts as blocks. We paint backgrounds instead, which suit any theme
# and hide most gaps between lines.
_ON_LIGHT, _ON_DARK = "#000000 on #ffffff", "#ffffff on #000000"
_CELLS = {"█": (" ", _ON_LIGHT), "▀": ("▄", _ON_LIGHT), "▄": ("▄", _ON_DARK), " ": (" ", _ON_DARK)}
_TEST = Message("yourturn: a test", "Pushes arrive like this. No agent needs you.")


def setup(arguments: Namespace) -> None:
    path = Paths.of_user().settings
    phone = settings.load(path).phone
    ntfy = Ntfy(choose_url(phone, arguments.server, new_topic=arguments.new_topic), phone.token)
    denied = None
    try:
        with wrapping_errors(ntfy):
            ntfy.check()
    except DeniedError as error:
        denied = error
    except TooOldError:
        pass  # An old server still takes pushes, and the test will report its limits.
    except ChannelError as error:
        raise UserError(f"{error} Nothing was changed.") from None
    edit.put(path, "phone", "url", ntfy.url)
    print(f"{'Kept the topic' if ntfy.url == phone.url else 'Wrote the topic'} in {path}.\n")
    _show_code(ntfy.url)
    print(f"Scan this for the web app, or subscribe in the ntfy app:\n\n  Server  {ntfy.server}")
    print(f"  Topic   {ntfy.topic}\n\nKeep the topic secret: it may be all that a reader needs.")
    if denied:
        raise UserError(f"{denied} Then run `yourturn phone test`.")
    if sys.stdin and sys.stdin.isatty():
        with contextlib.suppress(EOFError):
            input("Press Enter once you have subscribed, and a test is sent. ")
    _send_test([ntfy], arguments.keep)


def test(arguments: Namespace) -> None:
    phone = settings.load(Paths.of_user().settings).phone
    if not phone.is_set_up:
        raise UserError("no phone is set up. Run `yourturn phone setup`.")
    _send_test(channels(phone), arguments.keep)


def choose_url(phone: Phone, server: str | None, *, new_topic: bool) -> str:
    old = Ntfy(phone.url)
    server = (old.server or DEFAULT_SERVER) if server is None else server.strip()
    server = (server if "://" in server else f"https://{server}").rstrip("/")
    fresh = "yourturn-" + "".join(secrets.choice(_TOPIC_ALPHABET) for _ in range(_TOPIC_LENGTH))
    try:
        url = kinds.topic_url(f"{server}/{fresh if new_topic or not old.topic else old.topic}")
    except ValueError:
        url = ""
    if not url or "://" not in server:
        raise UserError(f"--server takes a server's address alone, such as {DEFAULT_SERVER}.")
    if phone.url and phone.token and urlsplit(url).hostname != urlsplit(phone.url).hostname:
        raise UserError(
            f"[phone] token is for {old.name}, and must not go to another server. "
            "Remove it, run this again, and then add the new server's token."
        )
    return url


def _show_code(url: str) -> None:
    import segno
    from rich.console import Console
    from rich.text import Text

    code = io.StringIO()
    segno.make_qr(url).terminal(code, compact=True)
    try:
        code.getvalue().encode(sys.stdout.encoding)
    except UnicodeEncodeError:
        print("This terminal cannot draw a QR code.")
        return
    console = Console()
    if not console.color_system or console.no_color:
        print(code.getvalue())
        return
    # The last line is only half a margin.
    for line in code.getvalue().splitlines()[:-1]:
        console.print(Text.assemble(*(_CELLS[block] for block in line)), soft_wrap=True)
    print()


def _send_test(each: list[Channel], keep: float) -> None:
    sequence, errors = f"test-{secrets.token_hex(6)}", list[ChannelError]()
    sent: list[Channel] = []

    @contextlib.contextmanager
    def noting(channel: Channel) -> Iterator[None]:
        try:
            with wrapping_errors(channel):
                yield
        except ChannelError as error:
            errors.append(error)
            if not error.may_have_arrived and channel in sent:
                sent.remove(channel)

    try:
        for channel in each:
            with noting(channel):
                channel.check_quota(2)
                sent += [channel] if channel.withdraws else []
                if channel.publish(sequence, _TEST):
                    print(f"Sent a test through {channel.name}. It goes in {keep:g} s.", flush=True)
                elif channel.withdraws:
                    print(f"Sent a test through {channel.name}.")
                    raise TooOldError(channel.name)
                else:
                    print(f"Sent a test through {channel.name}, which cannot withdraw it.")
        if sent:
            time.sleep(keep)
    finally:  # The test is deleted even after Ctrl-C.
        for channel in list(sent):
            with noting(channel):
                if channel.delete(sequence):
                    print("Deleted it. If it stays on the phone, that app ignores deletions.")
    if errors:
        raise UserError("\n".join(dict.fromkeys(map(str, errors))))
