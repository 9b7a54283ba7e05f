"""Turns a need's full text, or a request, into the blocks that a page shows."""

import re
from collections.abc import Iterator

from yourturn.island import labels, markdown
from yourturn.island.blocks import Block, Run, Span, Style, Table, safe, verbatim
from yourturn.island.protocol import Scene
from yourturn.island.view import Page
from yourturn.model import WholeNeed
from yourturn.offers import AgentRequest, Form, Offer, Question
from yourturn.terms import NeedKind
from yourturn.wording.whole import FILES, PROMPT, notes

# The limit for each part. Each line costs Qt a block, and a megabyte can hold a million lines.
MAX_LINES = 20_000
_LAST_LINES = 1000  # This many of the kept lines come from the end of the part.
_GAP, _PART_GAP = 8, 16
_OPTION = re.compile(r" *(\d+\.) (.*)")
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_SIGNS = {"+": Style.ADDED, "-": Style.REMOVED, "@": Style.HUNK, "\\": Style.HUNK}


Content = WholeNeed | Offer


def content(page: Page, scene: Scene) -> Content | None:
    """Returns what the page shows now."""
    if page.is_over:
        return None
    if page.offer:
        # The sent flag is dropped, so that sending does not lay the same text out again.
        return Offer(page.offer.id, page.offer.request)
    if page.whole:
        return page.whole
    subject = page.subject
    kind, preview = subject.need or NeedKind.FINISHED, labels.preview(subject, scene)
    is_plan = kind is NeedKind.APPROVAL and not subject.is_command
    return WholeNeed(kind, preview, is_markdown=is_plan, reason="Reading the rest…")


def copied(shown: Content) -> str:
    """Returns what Copy takes if nothing is selected: the agent's text, without our labels."""
    if isinstance(shown, WholeNeed):
        return safe(shown.diff or shown.text)
    main = [each.text for each in shown.request.fields if each.form in (Form.COMMAND, Form.DIFF)]
    everything = (f"{b.marker} {b.runs[0].text}".lstrip() for b in _request(shown.request))
    return safe("\n".join(main or everything))


def blocks(shown: Content) -> Iterator[Block | Table]:
    """Yields the blocks lazily, so that a long text can be shown before all of it is ready."""
    return _request(shown.request) if isinstance(shown, Offer) else _whole(shown)


def _request(request: AgentRequest) -> Iterator[Block]:
    """Yields the request in full. No line is left out, and nothing is read as Markdown."""
    for field in request.fields:
        if field.form is Form.WARNING:
            yield from verbatim(field.text, Style.NOTE, _GAP)
            continue
        yield from verbatim(field.name, Style.LABEL, _GAP)
        if field.form is Form.DIFF:
            yield from _diff(field.text.removesuffix("\n"), 2)
        else:
            style = Style.COMMAND if field.form is Form.COMMAND else Style.CONTEXT
            yield from verbatim(field.text, style, 2)
    for question in request.questions:
        yield from _question(question)


def _question(question: Question) -> Iterator[Block]:
    about = " · ".join(filter(None, (question.header, "Choose any" * question.takes_several)))
    if about:
        yield from verbatim(about, Style.LABEL, _PART_GAP)
    yield from verbatim(question.text, Style.PROSE, 2 if about else _PART_GAP)
    for number, option in enumerate(question.options, 1):
        first, *rest = verbatim(option.label, Style.HEADING, 6, 1)
        yield from (first._replace(marker=f"{number}."), *rest)
        if option.description:
            yield from verbatim(option.description, Style.SECONDARY, depth=1)


def _whole(whole: WholeNeed) -> Iterator[Block | Table]:
    text, diff, prompt, files = parts = [
        each.replace("\r\n", "\n").strip("\n")
        for each in (whole.text, whole.diff, whole.prompt, "\n".join(whole.files))
    ]
    for note in notes(whole):
        yield from verbatim(note, Style.NOTE, _GAP)
    if any(part.count("\n") >= MAX_LINES for part in parts):
        note = "Some lines are left out here, and `yourturn show` prints them."
        yield from verbatim(note, Style.NOTE, _GAP)
    if text:
        yield from _text(_shortened(text), whole)
    if diff:
        yield from _diff(_shortened(diff))
    for label, part, style in (
        (FILES, files, Style.CONTEXT),
        (PROMPT, prompt, Style.SECONDARY),
    ):
        if part:
            yield from verbatim(label, Style.LABEL, _PART_GAP)
            yield from verbatim(_shortened(part), style, 2)


def _shortened(text: str) -> str:
    lines = text.split("\n")
    if (extra := len(lines) - MAX_LINES) > 0:
        lines[-_LAST_LINES - extra : -_LAST_LINES] = ["", f"… {extra:,} lines left out …", ""]
    return "\n".join(lines)


def _text(text: str, whole: WholeNeed) -> Iterator[Block | Table]:
    if whole.is_markdown:
        return markdown.blocks(text)
    if whole.kind is NeedKind.QUESTION:
        return _questions(text)
    return verbatim(text, Style.COMMAND if whole.kind is NeedKind.APPROVAL else Style.PROSE, _GAP)


def _questions(text: str) -> Iterator[Block]:
    """Yields questions, with each option as a numbered item and its description below it."""
    for block in verbatim(text, Style.PROSE, _GAP):
        line = block.runs[0].text
        if option := _OPTION.fullmatch(line):
            yield Block((Run(option[2], Span.BOLD),), Style.PROSE, 6, 1, option[1])
        elif line.startswith(" "):
            yield block._replace(
                runs=(Run(line.removeprefix("   ")),), style=Style.SECONDARY, depth=1
            )
        else:
            yield block


def _diff(diff: str, gap: int = _GAP) -> Iterator[Block]:
    """Yields a diff's lines. Hunk lengths tell a removed `-- comment` from a file header."""
    old = new = 0
    for line in diff.split("\n"):
        style = _SIGNS.get(line[:1], Style.CONTEXT)
        if hunk := _HUNK.match(line):
            old, new = (int(count or 1) for count in hunk.groups())
        elif old <= 0 and new <= 0 and line.startswith(("--- ", "+++ ")):
            style, gap = Style.FILE, _GAP * line.startswith("-")
        elif style is not Style.HUNK:
            old, new = old - (style is not Style.ADDED), new - (style is not Style.REMOVED)
        yield from verbatim(line, style, gap)
        gap = 0
