"""An answer that is being put together: the options chosen so far, or the reason for a denial."""

from msgspec import Struct

from yourturn.island.protocol import AnswerClicked
from yourturn.offers import Choose, Offer
from yourturn.structs import replace


class Draft(Struct, frozen=True):
    """An unfinished answer. Used as a command, it replaces the page's draft for its offer."""

    offer: str = ""  # The offer's id.
    answered: tuple[tuple[int, ...], ...] = ()  # The options chosen for each question so far.
    ticked: tuple[int, ...] = ()  # The options ticked so far in the current question.
    reason: str = ""
    is_typing: bool = False  # True while keys go to the reason field.


def choose(offer: Offer, draft: Draft, option: int) -> Draft | AnswerClicked:
    if offer.request.questions[len(draft.answered)].takes_several:
        return replace(draft, ticked=tuple(sorted({*draft.ticked} ^ {option})))
    return go_on(offer, replace(draft, ticked=(option,)))


def go_on(offer: Offer, draft: Draft) -> Draft | AnswerClicked:
    """Moves on to the next question, or returns the finished answer after the last."""
    if not draft.ticked:
        return draft
    answered = (*draft.answered, draft.ticked)
    if len(answered) == len(offer.request.questions):
        return AnswerClicked(offer.id, Choose(answered))
    return Draft(offer.id, answered)


def go_back(draft: Draft) -> Draft:
    return Draft(draft.offer, draft.answered[:-1])
