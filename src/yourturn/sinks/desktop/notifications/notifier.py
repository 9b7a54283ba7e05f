"""The interface between the notification sink and each system's notifications."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from yourturn.sinks import Request
from yourturn.sinks.desktop.notifications.servers import Traits
from yourturn.state.ledger import Ledger
from yourturn.terms import SessionRef

TRANSIENT_SECONDS = 8.0  # Seconds for which a message stays.
PERSISTENT = "standing"  # Stands in for a card's id on a message that stays until it is removed.


class NotifierError(Exception):
    """Notifications do not work. The message says why, and gives the fix if there is one."""


class Banner(NamedTuple):
    """The content of one notification. A banner with no leader is a message, and not a card."""

    card: str
    heading: str
    lines: tuple[str, ...]
    leader: SessionRef | None = None  # Where a click leads.
    action: str = ""  # What the click will do, if anything.
    leases: frozenset[str] = frozenset()
    interruptions: tuple[tuple[str, int], ...] = ()  # The count for each card that it covers.
    project: str = ""  # The name by which the leading session's project is muted.


class Callbacks(NamedTuple):
    on_request: Callable[[Request], None]
    changed: Callable[[], None]  # A server has come or gone.
    failed: Callable[[str], None]  # Reports a failure that happens after its call has returned.
    lost: Callable[[str], None]  # Reports a card whose banner closed without being dismissed.


class Notifier:
    """One system's notifications. Banners are addressed by card id, even after a restart."""

    fact = "native"  # The ledger key under which the posted banners are stored.
    traits = Traits()
    withdraws = True
    update_pops_up = False

    def __init__(self, ledger: Ledger, callbacks: Callbacks) -> None:
        self._ledger, self._callbacks = ledger, callbacks

    def posted(self) -> Collection[str]:
        """Returns the banners that were last recorded as posted, perhaps before a crash."""
        return self._ledger.load_fact(self.fact, list[str]) or ()

    async def prepare(self) -> bool:
        """Connects if need be. Returns True for a new server, which must be sent every banner."""
        return False

    async def post(self, banner: Banner, *, sound: bool) -> None:
        """Shows the banner in place of the card's earlier one. macOS and Windows ignore `sound`."""
        raise NotImplementedError

    async def restore(self, banner: Banner) -> None:
        """Shows again, as quietly as possible, a banner that the person has already seen."""
        await self.post(banner, sound=False)

    async def amend(self, banner: Banner) -> bool:
        """Updates the banner's text if it is still shown, and returns whether it was."""
        raise NotImplementedError

    async def remove(self, card: str) -> None:
        """Removes the card's banner. It is no error if the banner has already gone."""
        raise NotImplementedError

    def record(self, posted: Collection[str]) -> None:
        """Stores which banners are posted, so that a crash cannot orphan one.

        It is called before a banner is shown, and after one is removed.
        """
        self._ledger.store(self.fact, sorted(posted))
