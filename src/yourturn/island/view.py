"""What the island shows of a scene, and what it remembers between scenes.

The most urgent thing is in front, unless the person's hand is on the island. Then all keeps its
place: what is new goes below, and what is over leaves a gap until the hand has gone.
"""

from collections.abc import Mapping

from msgspec import Struct, field

from yourturn.island.protocol import (
    Scene,
    SceneCard,
    SceneMember,
    SceneMute,
    SceneNotice,
    SceneSession,
)
from yourturn.structs import replace
from yourturn.terms import State

Members = tuple[SceneMember, ...]  # Of one card. The first leads.


class IslandView(Struct, frozen=True):
    scene: Scene = field(default_factory=Scene)
    # What is shown.
    cards: tuple[Members, ...] = ()  # The open ones, the one in front first.
    rows: tuple[SceneSession, ...] = ()  # While listing.
    tall: Mapping[str, int] = field(default_factory=dict)  # Extra lines, kept so that none flaps.
    busy: frozenset[str] = frozenset()  # They have run something in this turn, and will again.
    unread: tuple[str, ...] = ()  # The leases that "Mark all read" would clear.
    notices: tuple[SceneNotice, ...] = ()
    mutes: tuple[SceneMute, ...] = ()  # While listing.
    note: str = ""
    # What the person has done.
    listing: bool = False
    scrolled: int = 0  # Rows above the first one shown.
    cursor: int | None = None  # The chosen row, while the list has the keyboard.
    pointed: bool = False
    hidden: frozenset[SceneNotice] = frozenset()
    # By lease.
    chosen: str = ""  # Its card was brought to the front.
    peeked: frozenset[str] = frozenset()  # It has had its time on screen.
    listed: frozenset[str] = frozenset()  # It has been in the list.
    clicked: frozenset[str] = frozenset()  # Its going is expected, and leaves no gap.

    covered: bool = False  # A window fills the screen.

    @property
    def leases(self) -> frozenset[str]:
        """Those that are still on a card, open or not."""
        return frozenset(member.lease for card in self.scene.cards for member in card.members)

    @property
    def peeking(self) -> frozenset[str]:
        return self.leases - self.peeked

    @property
    def is_held(self) -> bool:
        return self.pointed or self.cursor is not None


class Fold(Struct, frozen=True):
    """Folds or unfolds the list."""


class Front(Struct, frozen=True):
    lease: str


class Scroll(Struct, frozen=True):
    to: int


class Step(Struct, frozen=True):
    """Moves the keyboard's cursor."""

    rows: int


class Hide(Struct, frozen=True):
    notice: SceneNotice


Change = Fold | Front | Scroll | Step | Hide


def interrupting(before: Scene, after: Scene) -> list[SceneCard]:
    known = {card.id: card.interruptions for card in before.cards}
    return [card for card in after.cards if card.interruptions > known.get(card.id, -1)]


def noted(view: IslandView, scene: Scene) -> IslandView:
    """Takes a scene in, and leaves what is shown as it is."""
    working = {session.key for session in scene.sessions if session.state is State.WORKING}
    return replace(view, scene=scene, busy=(view.busy & working).union(scene.activities))


def receive(view: IslandView, scene: Scene) -> IslandView:
    before, view = view.scene, noted(view, scene)
    new = {member.lease for card in interrupting(before, scene) for member in card.members}
    view = replace(
        view,
        peeked=(view.peeked & view.leases) - new,
        chosen="" if new else view.chosen,
        hidden=view.hidden.intersection(scene.notices),
    )
    if scene.locked:
        return arranged(replace(view, listing=False, pointed=False))
    if scene.summons != before.summons:  # A second one puts the list away again.
        return replace(_unfolded(view), cursor=0) if view.cursor is None else change(view, Fold())
    view = arranged(view)
    if before.away and not scene.away and not view.is_held:
        unread = {session.lease for session in scene.sessions if session.counts_as_unread}
        if unread - view.listed - {card[0].lease for card in view.cards[:1]}:
            return _unfolded(view)
    return view


def change(view: IslandView, wanted: Change) -> IslandView:
    match wanted:
        case Fold():
            return arranged(replace(view, listing=False)) if view.listing else _unfolded(view)
        case Front(lease):
            return _afresh(replace(view, chosen=lease))
        case Scroll(to):
            return replace(view, scrolled=max(0, to))
        case Step(rows):
            return replace(view, cursor=max(0, min((view.cursor or 0) + rows, len(view.rows) - 1)))
        case Hide(notice):
            return _afresh(replace(view, hidden=view.hidden | {notice}))


def arranged(view: IslandView) -> IslandView:
    """Works out what is shown from the rest of the view."""
    scene = view.scene
    notices = tuple(notice for notice in scene.notices if notice not in view.hidden)
    if not view.listing or (view.peeking and not view.is_held):
        cards = _open_cards(view)
        cards = _kept_in_place(view, cards) if view.pointed else cards
        return replace(view, cards=cards, rows=(), notices=notices, listing=False, cursor=None)
    listed = frozenset(session.lease for session in scene.sessions)
    unread = tuple(session.lease for session in scene.sessions if session.counts_as_unread)
    if not view.pointed:  # A row that grows moves those below it, but not the keyboard's cursor.
        previewed = (s for s in scene.sessions if s.preview and (s.blocked or s.unread))
        tall = {**dict.fromkeys(view.busy, 1), **view.tall}
        view = replace(view, tall=tall | {s.key: 2 if s.options else 1 for s in previewed})
    if view.is_held:
        seen = tuple(lease for lease in unread if lease in view.unread)
        now = {session.key: session for session in scene.sessions}
        kept = [now.pop(row.key) if row.key in now else _closed(row) for row in view.rows]
        return replace(view, rows=(*kept, *now.values()), unread=seen, listed=listed)
    view = replace(view, rows=scene.sessions, unread=unread, notices=notices, mutes=scene.mutes)
    return replace(view, listed=listed)


def _afresh(view: IslandView) -> IslandView:
    """What the person asks for may move things."""
    moved = arranged(replace(view, pointed=False, cursor=None))
    return replace(moved, pointed=view.pointed, cursor=view.cursor if moved.listing else None)


def _unfolded(view: IslandView) -> IslandView:
    """The list takes the cards' place, and says all that they did."""
    empty = replace(view, cards=(), tall={}, scrolled=0)
    return _afresh(replace(empty, listing=True, peeked=view.leases))


def _open_cards(view: IslandView) -> tuple[Members, ...]:
    peeking = view.peeking
    cards = [
        card.members
        for card in view.scene.cards
        if any(m.lease in peeking or (m.need.blocks and not view.covered) for m in card.members)
    ]
    cards.sort(
        key=lambda card: (all(m.lease != view.chosen for m in card), not card[0].need.blocks)
    )
    return tuple(cards)


def _kept_in_place(view: IslandView, wanted: tuple[Members, ...]) -> tuple[Members, ...]:
    """Whoever joins a card gets a card of their own behind it, or Dismiss would take them too."""
    now = {member.lease: member for card in view.scene.cards for member in card.members}
    shown = {member.lease for card in view.cards for member in card}
    gone = view.clicked - now.keys()
    kept = [
        tuple(_steady(m, now.get(m.lease, m)) for m in card if m.lease not in gone)
        for card in view.cards
    ]
    new = [tuple(m for m in card if m.lease not in shown) for card in wanted]
    cards = tuple(filter(None, kept + new))
    if not any(member.lease in now for card in cards for member in card):
        return ()
    return cards if kept and kept[0] else wanted


def _steady(shown: SceneMember, latest: SceneMember) -> SceneMember:
    """A late title or a long label would move the buttons. But a label that is shown stays true."""
    return replace(shown, action=shown.action and latest.action, no_way=latest.no_way)


def _closed(row: SceneSession) -> SceneSession:
    over = replace(row, need=None, blocked=False, unread=False, action="", preview="", options="")
    return replace(over, state=State.IDLE, label="closed")
