"""Slack, Telegram, Discord and the rest, through Apprise, which can only send."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from msgspec import Struct

from yourturn.sinks.phone.channel import ChannelError, Message, disable_loggers, fingerprint

if TYPE_CHECKING:
    from apprise import NotifyBase

LABEL = "This message cannot be withdrawn."
_LOADING = threading.Lock()  # Apprise finds its plugins on first use.


class Service(Struct, frozen=True):
    url: str
    number: int  # Its place in the settings, from 1.
    withdraws = False

    def __repr__(self) -> str:
        return f"Service({self.number})"  # Its URL is a secret.

    @property
    def key(self) -> str:
        return fingerprint(self.url)

    @property
    def name(self) -> str:
        return f"Apprise URL {self.number}"

    def prepare(self) -> None:
        self._plugin()

    def check(self) -> str:
        return f"{self.name} is valid, for {self._plugin().service_name}. It cannot withdraw."

    def check_quota(self, messages: int) -> None:
        """Does nothing, since no service reports its quota through Apprise."""

    def publish(self, sequence: str, message: Message) -> bool:
        plugin, began = self._plugin(), time.monotonic()
        import apprise

        title, body = (
            _without_mentions(message.title),
            _without_mentions(f"{message.body}\n{LABEL}"),
        )
        sender = apprise.Apprise(plugin, asset=plugin.asset)
        if sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            return False
        # Apprise does not say why it failed. After a timeout, or with several targets, the push may
        # have arrived.
        slow = time.monotonic() - began >= plugin.socket_read_timeout
        raise ChannelError(
            f"{self.name} ({plugin.service_name}) did not take a push.",
            "Check the network; `apprise -vv -b test URL` shows the cause.",
            transient=True,
            may_have_arrived=slow or len(plugin) > 1,
        )

    def has(self, sequence: str) -> bool | None:
        return None

    def delete(self, sequence: str) -> bool:
        return False

    def _plugin(self) -> NotifyBase:
        disable_loggers("apprise", "urllib3")
        with _LOADING:
            import truststore

            # Apprise takes no TLS context, and would otherwise use certifi's certificates.
            truststore.inject_into_ssl()
            try:
                import apprise
            except ImportError:
                cure = "Install yourturn with its [apprise] extra."
                raise ChannelError(f"{self.name} needs Apprise, which is missing.", cure) from None
            asset = apprise.AppriseAsset(
                app_id="yourturn",
                app_desc="yourturn",
                app_url="",
                # Apprise's icons are hosted, and would be fetched for each push.
                image_url_mask="",
                image_url_logo="",
                image_path_mask=False,
                http_redirects=False,
                service_timeout=0,  # Otherwise it uses threads that hold up our exit.
            )
            try:
                plugin = apprise.Apprise.instantiate(self.url, asset=asset)
            except Exception:  # Each plugin has its own URL parser, which may raise anything.
                plugin = None
        if plugin is None:
            raise ChannelError(
                f"Apprise rejects URL {self.number} of [phone] apprise.",
                "Correct it; `apprise -vv --dry-run URL` shows the cause.",
            )
        return plugin


def _without_mentions(text: str) -> str:
    """Breaks up mentions, so that an agent's "@everyone" cannot notify a whole channel."""
    return text.replace("@", "@\N{ZERO WIDTH SPACE}")
