"""An answer that is being put together: the options chosen so far, or the reason for a denial."""

from msgspec import Struct

from yourturn.island.protocol import AnswerClicked
from yourturn.offers import Choose, Offer
from yourturn.structs import replace


class Draft(Struct, frozen=True):
    """As a command, it takes the place of the page's draft for that offer."""

    offer: str = ""  # Its id.
    answered: tuple[tuple[int, ...], ...] = ()  # The options chosen for each question so far.
    ticked: tuple[int, ...] = ()  # Those of the current question, if it takes several.
    reason: str = ""
    is_typing: bool = False  # Keys go to the reason.


def choose(offer: Offer, draft: Draft, option: int) -> Draft | AnswerClicked:
    if offer.request.questions[len(draft.answered)].takes_several:
        return replace(draft, ticked=tuple(sorted({*draft.ticked} ^ {option})))
    return go_on(offer, replace(draft, ticked=(option,)))


def go_on(offer: Offer, draft: Draft) -> Draft | AnswerClicked:
    """To the next question. After the last, the answers are sent."""
    if not draft.ticked:
        return draft
    answered = (*draft.answered, draft.ticked)
    if len(answered) == len(offer.request.questions):
        return AnswerClicked(offer.id, Choose(answered))
    return Draft(offer.id, answered)


def go_back(draft: Draft) -> Draft:
    return Draft(draft.offer, draft.answered[:-1])
