"""An ntfy topic: https://docs.ntfy.sh/publish/#updating-deleting-notifications

A server with `upstream-base-url` passes no deletion upstream, so none rings an iPhone.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import json
import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from yourturn.sinks.phone.channel import (
    ChannelError,
    Message,
    QuotaError,
    TooOldError,
    disable_loggers,
    fingerprint,
)
from yourturn.system.privacy import LOCAL_NETWORK

if TYPE_CHECKING:
    import ssl

TIMEOUT = 10.0  # Seconds.
_MAX_REPLY_BYTES = 2**21
_SILENT, _NORMAL, _HIGH = 2, 3, 4  # Priorities. At 1, Android would hide a push that is still true.
# Seconds to wait after a 429. ntfy sends no Retry-After, but a proxy may.
_PAUSE = 5.0  # The pace at which ntfy allows requests again.
_QUOTA_PAUSE = 600.0
_MAX_PAUSE = 86_400.0
# ntfy's own error codes.
_BAD_PRIORITY, _BAD_SEQUENCE, _BAD_TOPIC, _NO_ROUTE, _QUOTA = 40007, 40049, 40010, 40401, 42908


class DeniedError(ChannelError):
    """The server was reached, but the token is missing, invalid or not allowed to publish."""


class _Reply(NamedTuple):
    status: int
    body: bytes
    whole: bool
    retry_after: str

    def get(self, name: str) -> Any:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value.get(name)
        return None


class Ntfy(Struct, frozen=True):
    url: str
    token: str = ""
    withdraws = True

    def __repr__(self) -> str:
        return "Ntfy()"  # Both fields are secrets.

    @property
    def server(self) -> str:
        return self.url.rpartition("/")[0]

    @property
    def topic(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def key(self) -> str:
        return fingerprint(self.url)

    @property
    def name(self) -> str:
        return f"ntfy at {urlsplit(self.url).netloc}"

    def prepare(self) -> None:
        """The settings have checked the address already."""

    def check(self) -> str:
        # Every ntfy version rejects priority 9, but only after it has checked the right to publish.
        # So this tests the token without sending a push.
        reply = self._request("POST", "", topic=self.topic, priority=9, sequence_id="not:valid")
        if reply.get("code") not in (_BAD_SEQUENCE, _BAD_PRIORITY):
            raise self._error(reply)
        if reply.get("code") != _BAD_SEQUENCE and not self.delete("yourturn-check"):
            raise TooOldError(self.name)
        self.check_quota(2)
        return f"{self.name} takes pushes, and can delete them."

    def check_quota(self, messages: int) -> None:
        # ntfy answers this with or without an account, and it does not count against the quota.
        stats = self._request("GET", "v1/account").get("stats")
        left = stats.get("messages_remaining") if isinstance(stats, dict) else None
        if isinstance(left, int) and left < messages:
            raise QuotaError(
                f"{self.name} is too near its daily limit to take a push and delete it later, so "
                "pushes wait.",
                "If that recurs, raise [phone] after or the server's limit.",
            )

    def publish(self, sequence: str, message: Message) -> bool:
        reply = self._request(
            "POST",
            "",
            topic=self.topic,
            sequence_id=sequence,
            title=message.title,
            message=message.body,
            priority=(_HIGH if message.blocked else _NORMAL) if message.rings else _SILENT,
        )
        if reply.status != 200 or reply.get("event") != "message":
            raise self._error(reply)
        return bool(reply.get("sequence_id") == sequence)  # An old server ignores sequence ids.

    def has(self, sequence: str) -> bool | None:
        reply = self._request("GET", f"{self.topic}/json?poll=1")
        if reply.status == 403:  # The token may be write-only.
            return None
        if reply.status != 200:
            raise self._error(reply)
        lines = reply.body.splitlines()
        # An old server keeps no sequence ids, so any of its messages might be this push.
        if not reply.whole or any(b'"sequence_id"' not in line for line in lines):
            return None
        events = [line for line in lines if f'"{sequence}"'.encode() in line]
        return bool(events) and b'"event":"message_delete"' not in events[-1]

    def delete(self, sequence: str) -> bool:
        reply = self._request("DELETE", f"{self.topic}/{sequence}")
        if reply.get("code") == _NO_ROUTE:  # Any other 404 may be a proxy's, in an outage.
            return False
        if reply.status != 200 or reply.get("event") != "message_delete":
            raise self._error(reply)
        return True

    def _request(self, method: str, path: str, **fields: object) -> _Reply:
        import httpx

        disable_loggers("httpx", "httpcore")
        headers = {"User-Agent": "yourturn", "Accept-Encoding": "identity"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        try:
            client = httpx.Client(verify=_trust(), timeout=TIMEOUT, follow_redirects=False)
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise ChannelError(
                f"Cannot set up a connection to {self.name}.",
                "Check SSL_CERT_FILE, and that HTTPS_PROXY and ALL_PROXY name an HTTP proxy "
                "or none.",
            ) from None
        url, body, give_up = f"{self.server}/{path}", bytearray(), time.monotonic() + TIMEOUT
        try:
            with client, client.stream(method, url, json=fields or None, headers=headers) as reply:
                for chunk in reply.iter_raw():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES or time.monotonic() > give_up + TIMEOUT:
                        break
                whole, retry_after = reply.is_closed, reply.headers.get("Retry-After", "")
                return _Reply(reply.status_code, bytes(body), whole, retry_after)
        except (httpx.InvalidURL, UnicodeError):
            raise ChannelError(
                f"{self.name} is no valid address.", "Correct [phone] url."
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self._unreachable(error) from None
        except httpx.HTTPError:
            cure = "Check the network, and that the server runs."
            raise ChannelError(
                f"{self.name} did not answer.", cure, transient=True, may_have_arrived=True
            ) from None

    def _unreachable(self, error: Exception) -> ChannelError:
        import ssl

        # The causes are checked by type, since each system words them differently.
        causes = list(_causes(error))
        if any(isinstance(each, ssl.SSLCertVerificationError) for each in causes):
            cure = "Check [phone] url, or add its authority to the system or to SSL_CERT_FILE."
            cause = f"The certificate of {self.name} is not trusted."
        elif "[SSL" in str(error):
            cause = f"{self.name} does not speak TLS."
            cure = "Check https and the port in [phone] url."
        else:
            cause = f"Cannot reach {self.name}."
            cure = "Check the network, and the address in [phone] url."
            numbers = {each.errno for each in causes if isinstance(each, OSError)}
            if sys.platform == "darwin" and errno.EHOSTUNREACH in numbers:
                cure = f"{cure} {LOCAL_NETWORK}"
        # These errors count as transient, since a hotel's captive portal can cause any of them.
        return ChannelError(cause, cure, transient=True)

    def _error(self, reply: _Reply) -> ChannelError:
        name, status, code = self.name, reply.status, reply.get("code")
        if status in (401, 403) and not self.token:
            return DeniedError(f"{name} wants a token for this topic.", "Put one in [phone] token.")
        if status == 401:
            return DeniedError(f"{name} refused the token.", "Put a valid one in [phone] token.")
        if status == 403:
            return DeniedError(
                f"{name} does not let this token write to the topic.", "Grant it access."
            )
        if status == 429:
            asked = retry_after(reply.retry_after, time.time())
            return ChannelError(
                f"{name} says that its {'daily' if code == _QUOTA else 'rate'} limit is reached, "
                "so pushes wait.",
                "If that recurs, raise [phone] after or the server's limit.",
                transient=True,
                pause=asked or (_QUOTA_PAUSE if code == _QUOTA else _PAUSE),
            )
        if status >= 500:
            return ChannelError(
                f"{name} is failing (HTTP {status}).",
                "Check the server.",
                transient=True,
                may_have_arrived=status != 503,
                pause=retry_after(reply.retry_after, time.time()),
            )
        if 300 <= status < 400:
            return ChannelError(
                f"{name} redirects.", "Put the address that it leads to in [phone] url."
            )
        if code == _BAD_TOPIC:
            return ChannelError(
                f"{name} reserves that topic.", "Run `yourturn phone setup --new-topic`."
            )
        return ChannelError(
            f"{name} does not answer as ntfy does (HTTP {status}).",
            "Check that [phone] url is a server and a topic, and that any proxy passes POST and "
            "DELETE.",
        )


def retry_after(header: str, now: float) -> float:
    """Returns the seconds that a Retry-After number or date asks for, or 0 if it is invalid."""
    from email.utils import parsedate_to_datetime

    try:
        is_number = header.strip().isdecimal()
        seconds = float(header) if is_number else parsedate_to_datetime(header).timestamp() - now
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _MAX_PAUSE)


@functools.cache
def _trust() -> ssl.SSLContext:
    """Returns a TLS context with the system's certificates. Python's would miss the Keychain."""
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file, folder = (os.environ.get(name) or None for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    if file or folder:  # The system's store honours these variables only on Linux.
        context.load_verify_locations(file, folder)
    return context


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
