"""The interface of a channel to the phone, with its messages and its errors."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from msgspec import Struct

from yourturn import wording
from yourturn.model import Card, Member
from yourturn.structs import replace
from yourturn.terms import Notice, Severity, Topic

_MAX_BODY_BYTES = 1800  # Discord takes 2,000 characters, and ntfy 4,095 bytes.


class Message(Struct, frozen=True):
    """A push's text. It passes through other people's servers, so by default it says little."""

    title: str
    body: str
    rings: bool = True
    blocked: bool = False


def compose(push: Card, now: float, *, rings: bool, details: bool) -> Message:
    if not details:
        push = replace(push, members=tuple(map(_redacted, push.members)))
    body = "\n".join(wording.lines(push, now, preview=details))
    if len(encoded := body.encode()) > _MAX_BODY_BYTES:
        body = encoded[:_MAX_BODY_BYTES].decode(errors="ignore") + "…"
    # ntfy and mail decode "=?UTF-8?B?...?=" in a title, which could then say anything.
    title = wording.heading(push).replace("=?", "=\N{ZERO WIDTH SPACE}?")
    if rings and push.interruptions > 1:
        title = f"Reminder · {title}"
    is_blocked = any(each.need.kind.blocks and not each.need.resumes for each in push.members)
    return Message(title, body, rings, is_blocked)


def _redacted(member: Member) -> Member:
    member = member.redacted()
    return replace(member, session=replace(member.session, repo="", id=""))


class ChannelError(Exception):
    """A channel has failed. The text never quotes an address, a library's error or a reply."""

    def __init__(
        self,
        cause: str,
        cure: str,
        *,
        transient: bool = False,
        may_have_arrived: bool = False,
        pause: float = 0.0,
    ) -> None:
        super().__init__(f"{cause} {cure}")
        self.cause, self.cure = cause, cure
        self.transient = transient  # True if the error may end without the person's help.
        self.may_have_arrived = may_have_arrived  # True if the request may have arrived anyway.
        self.pause = pause  # Seconds for which the server wants no request at all.

    def notice(self, channel: Channel) -> Notice:
        severity = Severity.WARNING if self.transient else Severity.ERROR
        return Notice(Topic.PHONE, severity, self.cause, self.cure, channel.key)


class TooOldError(ChannelError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is too old to delete a push.", "Upgrade it to 2.16 or later.")


class QuotaError(ChannelError):
    """The daily quota is too low for a push. Deletions go on, as the rest is kept for them."""


class Channel(Protocol):
    """One destination for pushes. Its methods block, and raise `ChannelError`."""

    @property
    def key(self) -> str:
        """Identifies the channel in the ledger without revealing its address."""

    @property
    def name(self) -> str:
        """Names the channel in messages without revealing any secret."""

    @property
    def withdraws(self) -> bool: ...

    def prepare(self) -> None:
        """Raises for any fault that can be found without the network."""

    def check(self) -> str:
        """Tests the channel without sending a push, and returns its status."""

    def check_quota(self, messages: int) -> None:
        """Raises `QuotaError` if fewer than `messages` are known to be left for today."""

    def publish(self, sequence: str, message: Message) -> bool:
        """Returns whether the push can be updated and deleted."""

    def has(self, sequence: str) -> bool | None:
        """Whether a push arrived and was not deleted since. None if that cannot be found out."""

    def delete(self, sequence: str) -> bool:
        """Deletes a push. Returns False if the server does not support deletion."""


@contextmanager
def wrapping_errors(channel: Channel) -> Iterator[None]:
    """Turns any exception into a `ChannelError`, since a traceback could show an address."""
    try:
        yield
    except ChannelError:
        raise
    except Exception as error:
        cause = f"{channel.name} failed with an unexpected {type(error).__name__}."
        raise ChannelError(cause, "Check [phone].", may_have_arrived=True) from None


def fingerprint(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:12]


def disable_loggers(*libraries: str) -> None:
    """Silences the libraries' logs, which quote addresses that are secrets here."""
    for logger in map(logging.getLogger, libraries):
        logger.handlers, logger.propagate = [logging.NullHandler()], False
