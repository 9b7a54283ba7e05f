"""What the island shows of a scene, and what it remembers between scenes.

The most urgent thing is in front, unless the person is using the island. While they are, everything
keeps its place: new items go below, and a finished item leaves a gap until they stop.
"""

from collections.abc import Mapping
from math import inf

from msgspec import Struct, field

from yourturn.island.draft import Draft
from yourturn.island.protocol import (
    Scene,
    SceneCard,
    SceneMember,
    SceneMute,
    SceneNotice,
    SceneSession,
)
from yourturn.model import WholeNeed
from yourturn.offers import Offer
from yourturn.structs import replace
from yourturn.terms import State

Members = tuple[SceneMember, ...]  # The members of one card. The first is its leader.


class Page(Struct, frozen=True):
    """One need in full. It lies over the card or the list from which it was opened."""

    subject: SceneMember | SceneSession  # As it was on opening. Only its action is updated.
    known: frozenset[str]  # The leases on cards at opening. Newer ones get a line below the page.
    whole: WholeNeed | None = None  # The full text. The preview is shown until it arrives.
    text_height: float = inf  # The height that the text needs.
    is_over: bool = False
    is_selecting: bool = False  # Text was selected with the mouse, so Ctrl+C must come here.
    offer: Offer | None = None  # A request that can be answered is shown in place of `whole`.
    draft: Draft = field(default_factory=Draft)
    is_all_shown: bool = False  # True once every line of the text has been on the screen.


class IslandView(Struct, frozen=True):
    scene: Scene = field(default_factory=Scene)
    # What is shown.
    cards: tuple[Members, ...] = ()  # The open cards, front one first.
    rows: tuple[SceneSession, ...] = ()  # The list's rows, while it is open.
    live: int = 0  # How many rows there are before the ended ones.
    page: Page | None = None
    # The number of extra lines in each row, by session key. It is remembered so that a row's height
    # does not keep changing.
    extra_lines: Mapping[str, int] = field(default_factory=dict)
    # Working sessions that have had an activity in this turn. Their rows keep a line for one.
    busy: frozenset[str] = frozenset()
    unread: tuple[str, ...] = ()  # The leases that "Dismiss unread" would clear.
    notices: tuple[SceneNotice, ...] = ()
    mutes: tuple[SceneMute, ...] = ()  # The muted projects that the open list shows.
    note: str = ""
    # What the person has done.
    listing: bool = False
    scrolled: int = 0  # Rows above the first one shown.
    cursor: int | None = None  # The chosen row, while the list has the keyboard.
    filter: str = ""
    is_typing: bool = False  # True while keys go to the filter.
    pointed: bool = False
    hidden: frozenset[SceneNotice] = frozenset()
    chosen: str = ""  # The lease whose card the person brought to the front.
    peeked: frozenset[str] = frozenset()  # The leases that have had their time on screen.
    listed: frozenset[str] = frozenset()  # The leases that have been shown in the list.
    clicked: frozenset[str] = frozenset()  # The leases just clicked. Their going leaves no gap.

    covered: bool = False  # True if another window fills the screen.

    @property
    def leases(self) -> frozenset[str]:
        """The leases that are still on a card, whether it is open or collapsed."""
        return frozenset(member.lease for card in self.scene.cards for member in card.members)

    @property
    def peeking(self) -> frozenset[str]:
        return self.leases - self.peeked

    @property
    def is_held(self) -> bool:
        return self.pointed or self.cursor is not None or self.page is not None

    @property
    def is_opened(self) -> bool:
        """True if the list or a page is open."""
        return self.listing or self.page is not None

    @property
    def has_keyboard(self) -> bool:
        is_selecting = bool(self.page and self.page.is_selecting)
        return self.cursor is not None or is_selecting or self.is_typing_reason

    @property
    def is_typing_reason(self) -> bool:
        return bool(self.page and self.page.draft.is_typing)

    @property
    def chosen_row(self) -> SceneSession | None:
        is_on_a_row = self.cursor is not None and self.cursor < len(self.rows)
        return self.rows[self.cursor or 0] if is_on_a_row else None

    @property
    def collapses_after_peek(self) -> bool:
        """True if even a blocked agent's card collapses once its peek time is over."""
        return self.covered or bool(self.scene.returned_to)

    def row_of(self, lease: str) -> SceneSession | None:
        return next((row for row in self.scene.sessions if row.lease == lease), None)

    def subject_of(self, lease: str) -> SceneMember | SceneSession | None:
        members = (member for card in self.scene.cards for member in card.members)
        return next((m for m in members if m.lease == lease), None) or self.row_of(lease)


class ToggleList(Struct, frozen=True):
    """Opens or closes the list."""


class BringToFront(Struct, frozen=True):
    lease: str


class Scroll(Struct, frozen=True):
    to: int


class MoveCursor(Struct, frozen=True):
    """Moves the keyboard's cursor."""

    rows: int


class HideNotice(Struct, frozen=True):
    notice: SceneNotice


class OpenPage(Struct, frozen=True):
    lease: str


class ClosePage(Struct, frozen=True):
    pass


class Filter(Struct, frozen=True):
    text: str
    is_typing: bool


Change = (
    ToggleList
    | BringToFront
    | Scroll
    | MoveCursor
    | HideNotice
    | OpenPage
    | ClosePage
    | Filter
    | Draft
)


def interrupting(before: Scene, after: Scene) -> list[SceneCard]:
    known = {card.id: card.interruptions for card in before.cards}
    return [card for card in after.cards if card.interruptions > known.get(card.id, -1)]


def with_scene(view: IslandView, scene: Scene) -> IslandView:
    """Stores a new scene without rearranging what is shown."""
    working = {session.key for session in scene.sessions if session.state is State.WORKING}
    return replace(view, scene=scene, busy=(view.busy & working).union(scene.activities))


def receive(view: IslandView, scene: Scene) -> IslandView:
    before, was_unread = view.scene, _is_page_unread(view)
    view = with_scene(view, scene)
    new = {member.lease for card in interrupting(before, scene) for member in card.members}
    view = replace(
        view,
        peeked=(view.peeked & view.leases) - new,
        chosen="" if new else view.chosen,
        hidden=view.hidden.intersection(scene.notices),
    )
    if scene.locked:
        return arranged(replace(view, listing=False, pointed=False, page=None))
    if scene.returned_to not in ("", before.returned_to):
        # No other agent's command may be shown above the dialog that the person has returned to.
        view = replace(view, listing=False, pointed=False, page=None, peeked=view.leases - new)
    if was_unread and not (_is_page_unread(view) or view.pointed or view.has_keyboard):
        # The person has dealt with it elsewhere, and the page may cover the pane that they went to.
        view = replace(view, listing=False, page=None)
    if scene.show_requests != before.show_requests:  # A second request closes the list.
        return (
            replace(_unfolded(view), cursor=0)
            if view.cursor is None
            else change(view, ToggleList())
        )
    view = arranged(view)
    if before.away and not scene.away and not view.is_held:
        unread = {session.lease for session in scene.sessions if session.counts_as_unread}
        if unread - view.listed - {card[0].lease for card in view.cards[:1]}:
            return _unfolded(view)
    return view


def change(view: IslandView, wanted: Change) -> IslandView:
    match wanted:
        case ToggleList():
            folded = replace(view, listing=False, page=None)
            return arranged(folded) if view.listing else _unfolded(view)
        case BringToFront(lease):
            return _rearranged(replace(view, chosen=lease, listing=False, page=None))
        case OpenPage(lease):
            if view.scene.locked or not (subject := view.subject_of(lease)):
                return view
            rows = [row.lease for row in view.rows]
            cursor = rows.index(lease) if view.cursor is not None and lease in rows else view.cursor
            page = _with_offer(Page(subject, view.leases), view.scene.offers.get(lease))
            return replace(view, page=page, cursor=cursor, is_typing=False)
        case Draft():
            if view.page and view.page.draft.offer == wanted.offer:
                return replace(view, page=replace(view.page, draft=wanted))
            return view
        case ClosePage():  # The list keeps its order, so that the cursor stays on its row.
            return (arranged if view.listing else _rearranged)(replace(view, page=None))
        case Filter(text, is_typing) if text == view.filter:
            return replace(view, is_typing=is_typing)
        case Filter(text, is_typing):
            emptied = replace(view, rows=(), cursor=0, scrolled=0)
            return arranged(replace(emptied, filter=text, is_typing=is_typing))
        case Scroll(to):
            return replace(view, scrolled=max(0, to))
        case MoveCursor(rows):
            return replace(view, cursor=max(0, min((view.cursor or 0) + rows, len(view.rows) - 1)))
        case HideNotice(notice):
            return _rearranged(replace(view, hidden=view.hidden | {notice}))


def arranged(view: IslandView) -> IslandView:
    """Returns the view with its cards, rows and page worked out from its other fields."""
    view, scene = replace(view, page=_updated_page(view)), view.scene
    notices = tuple(notice for notice in scene.notices if notice not in view.hidden)
    if not view.listing or (view.peeking and not view.is_held):
        cards = _open_cards(view)
        cards = _kept_in_place(view, cards) if view.pointed else cards
        view = replace(view, listing=False, cursor=None, filter="", is_typing=False)
        return replace(view, cards=cards, rows=(), notices=notices)
    listed = frozenset(session.lease for session in scene.sessions)
    unread = tuple(session.lease for session in scene.sessions if session.counts_as_unread)
    # A row that grows would move others under the pointer. The keyboard's cursor is not affected.
    if not view.pointed:
        previewed = (s for s in scene.sessions if s.preview)
        extra_lines = {**dict.fromkeys(view.busy, 1), **view.extra_lines}
        view = replace(
            view, extra_lines=extra_lines | {s.key: 2 if s.options else 1 for s in previewed}
        )
    matching = (session for session in scene.sessions if _matches(session, view.filter))
    rows = tuple(sorted(matching, key=lambda row: row.is_ended))
    if view.is_held:
        seen = tuple(lease for lease in unread if lease in view.unread)
        now = {session.key: session for session in scene.sessions}
        kept = [now.pop(row.key) if row.key in now else _closed(row) for row in view.rows]
        rows = (*kept, *(row for row in rows if row.key in now))
        live = max(view.live, _live(rows))  # The list must not shrink while it is in use.
        return replace(view, rows=rows, live=live, unread=seen, listed=listed)
    view = replace(view, rows=rows, unread=unread, notices=notices, mutes=scene.mutes)
    return replace(view, live=_live(rows), listed=listed)


def is_gone(page: Page, view: IslandView) -> bool:
    """Returns whether the page's need has gone, and the page does not say so yet."""
    return not page.is_over and not view.subject_of(page.subject.lease)


def _is_page_unread(view: IslandView) -> bool:
    row = view.page and view.row_of(view.page.subject.lease)
    return bool(row and row.unread)


def _updated_page(view: IslandView) -> Page | None:
    """Returns the page, updated for the current scene.

    Once its need has gone, the page loses its text. It stays open, to say so, only if it is in use.
    """
    if not (page := view.page):
        return None
    if not page.is_over and (latest := view.subject_of(page.subject.lease)):
        offer = view.scene.offers.get(latest.lease)
        page = replace(page, subject=replace(page.subject, action=latest.action))
        return _with_offer(page, _stable_offer(page.offer, offer) if view.pointed else offer)
    is_in_use = (view.pointed or view.has_keyboard) and not is_answered(page)
    return replace(page, whole=None, is_over=True) if is_in_use else None


def is_answered(page: Page) -> bool:
    return bool(page.offer and page.offer.is_sent)


def _with_offer(page: Page, offer: Offer | None) -> Page:
    """Sets the page's offer. Nothing chosen, typed or seen carries over to another request."""
    if (name := offer.id if offer else "") == page.draft.offer:
        return replace(page, offer=offer)
    # The keyboard is kept, so that the rest of a half-typed reason does not go to a terminal.
    draft = Draft(name, is_typing=page.draft.is_typing and not offer)
    return replace(page, offer=offer, draft=draft, is_all_shown=False)


def _stable_offer(shown: Offer | None, latest: Offer | None) -> Offer | None:
    """Returns the offer to show under the pointer, where answer buttons must not come or go."""
    return shown and (latest or shown)


def _matches(row: SceneSession, words: str) -> bool:
    said = f"{row.project} {row.branch} {row.agent} {row.host} {row.title} {row.label}".casefold()
    return all(word in said for word in words.casefold().split())


def _live(rows: tuple[SceneSession, ...]) -> int:
    return max((number for number, row in enumerate(rows, 1) if not row.is_ended), default=0)


def _rearranged(view: IslandView) -> IslandView:
    """Arranges the view even under the pointer, for a change that the person has asked for."""
    moved = arranged(replace(view, pointed=False, cursor=None))
    return replace(moved, pointed=view.pointed, cursor=view.cursor if moved.listing else None)


def _unfolded(view: IslandView) -> IslandView:
    """Opens the list in place of the cards. The cards count as seen, since the list has them."""
    empty = replace(view, cards=(), page=None, extra_lines={}, scrolled=0)
    return _rearranged(replace(empty, listing=True, peeked=view.leases))


def _open_cards(view: IslandView) -> tuple[Members, ...]:
    peeking = view.peeking
    cards = [
        tuple(_as_shown(member, view.scene) for member in card.members)
        for card in view.scene.cards
        if any(
            m.lease in peeking or (m.need.blocks and not view.collapses_after_peek)
            for m in card.members
        )
    ]
    cards.sort(
        key=lambda card: (all(m.lease != view.chosen for m in card), not card[0].need.blocks)
    )
    return tuple(cards)


def _as_shown(member: SceneMember, scene: Scene) -> SceneMember:
    is_other_dialog = member.need.blocks and scene.returned_to not in ("", member.lease)
    return replace(member, is_withheld=is_other_dialog, offer=scene.offers.get(member.lease))


def _kept_in_place(view: IslandView, wanted: tuple[Members, ...]) -> tuple[Members, ...]:
    """Returns the cards to show under the pointer, where nothing may move.

    A new member gets a card of its own behind the others, so that Dismiss cannot clear it unseen.
    """
    now = {m.lease: _as_shown(m, view.scene) for card in view.scene.cards for m in card.members}
    shown = {member.lease for card in view.cards for member in card}
    gone = view.clicked - now.keys()
    kept = [
        tuple(_stable_member(m, now.get(m.lease, m)) for m in card if m.lease not in gone)
        for card in view.cards
    ]
    new = [tuple(m for m in card if m.lease not in shown) for card in wanted]
    cards = tuple(filter(None, kept + new))
    if not any(member.lease in now for card in cards for member in card):
        return ()
    return cards if kept and kept[0] else wanted


def _stable_member(shown: SceneMember, latest: SceneMember) -> SceneMember:
    """Keeps a member's layout under the pointer, where a late title would move the buttons.

    An action that is already shown is still updated, so that its label stays true.
    """
    action, offer = shown.action and latest.action, _stable_offer(shown.offer, latest.offer)
    return replace(shown, action=action, no_return_reason=latest.no_return_reason, offer=offer)


def _closed(row: SceneSession) -> SceneSession:
    over = replace(row, need=None, blocked=False, unread=False, action="", preview="", options="")
    return replace(over, state=State.IDLE, label="closed", lease="", is_read=False, is_ended=True)
