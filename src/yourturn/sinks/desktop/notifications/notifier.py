"""What the sink asks of a system's notifications."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from yourturn.sinks import Request
from yourturn.sinks.desktop.notifications.servers import Traits
from yourturn.state.ledger import Ledger
from yourturn.terms import SessionRef

TRANSIENT_SECONDS = 8.0  # Seconds for which a message stays.
PERSISTENT = "standing"  # In place of a card's id, for a message that stays until it is removed.


class NotifierError(Exception):
    """Its message says why, and the cure if there is one."""


class Banner(NamedTuple):
    """A card in words. One with no leader is a passing message."""

    card: str
    heading: str
    lines: tuple[str, ...]
    leader: SessionRef | None = None  # Where a click leads.
    action: str = ""  # What the click will do, if anything.
    leases: frozenset[str] = frozenset()
    interruptions: tuple[tuple[str, int], ...] = ()  # Of each card that it stands for.
    project: str = ""  # The name by which the leader's is muted.


class Callbacks(NamedTuple):
    on_request: Callable[[Request], None]
    changed: Callable[[], None]  # A server has come or gone.
    failed: Callable[[str], None]  # For what fails only after its call has returned.
    lost: Callable[[str], None]  # The server has closed this card's banner, and the person has not.


class Notifier:
    """Banners are known by their card's id, also to a later process."""

    fact = "native"  # The name under which the ledger keeps what it has posted.
    traits = Traits()
    withdraws = True
    update_pops_up = False

    def __init__(self, ledger: Ledger, callbacks: Callbacks) -> None:
        self._ledger, self._callbacks = ledger, callbacks

    def posted(self) -> Collection[str]:
        """What was last recorded, perhaps before a crash."""
        return self._ledger.load_fact(self.fact, list[str]) or ()

    async def prepare(self) -> bool:
        """Returns whether it has found a server anew, which must then be given every banner."""
        return False

    async def post(self, banner: Banner, *, sound: bool) -> None:
        """Shows it in place of the card's earlier one. macOS and Windows ignore `sound`."""
        raise NotImplementedError

    async def restore(self, banner: Banner) -> None:
        """Puts back what the person has seen already, as quietly as it can."""
        await self.post(banner, sound=False)

    async def amend(self, banner: Banner) -> bool:
        """Rewords it if it is still there, and returns whether it was."""
        raise NotImplementedError

    async def remove(self, card: str) -> None:
        """Harmless if it has gone."""
        raise NotImplementedError

    def record(self, posted: Collection[str]) -> None:
        """Called before a banner is shown, so that a crash cannot orphan it, and after it goes."""
        self._ledger.store(self.fact, sorted(posted))
