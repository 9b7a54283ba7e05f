"""Folds a Claude Code transcript into the state of its latest turn.

- A message from another session (reported) begins a turn that raises no alert of its own.
- With no other title, a session that began with a command is shown by that command, or by its
  goal's condition.
- A usage limit's reset time is `quotaLimits.resetsAt`, and an `informational` record says whether
  the session will go on by itself (both reported).
"""

from __future__ import annotations

import re
from enum import Enum, auto

from msgspec import Struct, field

from yourturn.model import Need
from yourturn.providers import records as read
from yourturn.providers import reset_time
from yourturn.providers.claude.background import (
    LEAD,
    Background,
    has_monitors_end,
    is_progress,
    monitors_with_events,
)
from yourturn.providers.claude.calls import ToolUse, tool_use
from yourturn.providers.conversation import recurrence
from yourturn.providers.markdown import excerpt
from yourturn.providers.passages import Passage
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import NeedKind
from yourturn.text import plain

FIRST_WITH_CLOSINGS = (2, 1, 150)  # Earlier ones may write `turn_duration` only after a long turn.
FIRST_WITH_STATUS = (2, 1, 119)  # The first version whose registry entries have a status.
# Up to this version, a `stop_reason` on one message does not mean that the next will have one.
_LAST_WITH_UNRELIABLE_REASONS = (2, 1, 50)
# From this version on, the last record of a message has a `stop_reason`.
_FIRST_WITH_REASONS = (2, 1, 104)

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "last-prompt": "lastPrompt"}
_BOOKKEEPING = re.compile(
    r"(agent|artifact|file-history|marble-origami)-.*|api-request.*|(memory-|permission-|repl-)?mode"
    r"|(atis|isolation)-latch|(frame|pr)-link|(cost|worktree)-state|attribution-snapshot"
    r"|bridge-session|content-replacement|fork-context-ref|history-suppression"
    r"|progress|relocated|session-owner|speculation-accept|summary|tag|task-summary|tools-used"
)
_NOTICES = re.compile(
    r"api_(error|metrics|retry)|away_summary|bridge_stat(e|us)|file_snapshot|informational"
    r"|instruction_size_warning|memory_saved|microcompact_boundary|model_\w*fallback|notification"
    # The empty alternative matches the earliest notices, which have no subtype.
    r"|permission_retry|read_divider|"
)
_REPORT = re.compile(r"<(task|agent|bash)-notification>|</teammate-message>")
_COMMAND = ("<command-", "<bash-input>")
_COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
_COMMAND_OUTPUT = ("<local-command-std", "<bash-std")
_OLD_LIMIT = re.compile(r"(.*limit reached)\|(\d{10})")
_LIMIT = re.compile(r"(?i)(hit|reached) your .{0,30}limit|(usage|hour|weekly) limit reached")
_RESUMING = re.compile(
    r"(?i)(?P<will>usage limit reached.{0,60} automatically)|automatic continue|usage limit"
)
_LAST_REASONS = ("end_turn", "refusal", "stop_sequence")
_MAX_COMMAND_LENGTH = 10_000  # Characters.
_RECOVERY_WINDOW = 2.0  # Seconds after an error in which Claude Code begins to recover, if it does.
# A message counts fewer tokens than this as it opens, and more once it has made a call.
_OPENING_TOKENS = 30
_MAX_CHARACTERS_PER_TOKEN = 5  # An upper bound on the average over a text.


class Cause(Enum):
    """What began a turn. A report from background work goes on with the turn that began it."""

    PROMPT = auto()
    COMMAND = auto()  # A person's slash or shell command, which may not involve the model.
    TIMER = auto()
    PEER = auto()  # Another session.


class Goal(Enum):
    """`/goal` adds a Stop hook, for as long as its condition is not met."""

    NONE = auto()
    UNMET = auto()
    EVALUATED = auto()  # The summary of that hook's last run is still to come.


class Transcript(Struct, frozen=True):
    id: str = ""
    parent: str | None = None
    active_at: float = 0.0
    cwd: str = ""
    entrypoint: str = ""
    version: str = ""
    team: str = ""
    teammate: str = ""  # The session's name in its team. It is empty for the lead.
    titles: tuple[str, ...] = ("",) * len(_TITLES)  # Best first.
    first_prompt: str = ""  # The first prompt among the records that were read.
    # The person's latest command, which counts as a prompt if the model answers it.
    command: str = ""
    prompted_at: float = 0.0
    continued_at: float = 0.0  # When the conversation went on under another id.
    was_prompted: bool = False  # True if a person's prompt is among the records that were read.
    has_stop_hooks: bool = False  # True if the session has run a Stop hook other than a goal's.
    goal: Goal = Goal.NONE
    # The latest call that proposed a goal. Its dialog outlasts the call.
    proposal: ToolUse | None = None
    gives_reasons: bool = False  # True if a message's last record is known to say why it stopped.
    # True if a message's last record has its whole count of tokens. None until a call shows whether
    # it does.
    counts_tokens: bool | None = None
    background: Background = field(default_factory=Background)

    turn_at: float = 0.0
    cause: Cause = Cause.PROMPT
    watched: int = 0  # How many monitors ran, if the event of one began the turn.
    has_prompt: bool = False
    running: bool = False
    message: str = ""  # The id of the model's latest message, which may span several records.
    model_text: str = ""
    model_text_id: str = ""  # The text id of that message.
    called: bool = False  # True if that message has called a tool.
    calls: tuple[ToolUse, ...] = ()

    ending: Need | None = None
    # True if more of the ending's message may be on the way, or a report that will wake the
    # session.
    unsure: bool = False
    # True if the ending's message has neither a reason nor a count of tokens that shows it to be
    # whole.
    guessed: bool = False
    closed: bool = False  # True if nothing, not even a Stop hook, can take the ending back.
    # True if Claude Code has said that it will go on when its usage limit resets.
    resumes: bool = False
    # An earlier ending, which still stands during a turn that no person asked for.
    previous_ending: Need | None = None
    passages: tuple[Passage, ...] | None = None

    def awaits_answer_to(self, text_id: str) -> bool:
        return any(call.text_id == text_id for call in self.calls)

    @property
    def has_turn_start(self) -> bool:
        """Whether enough has been read.

        Without a status in the registry, reading must go on, to find background work in earlier
        turns.
        """
        has_status = self.entrypoint in ("cli", "sdk-cli")
        return self.was_prompted and has_status and read.release(self.version) >= FIRST_WITH_STATUS

    @property
    def title(self) -> str:
        return next(filter(None, self.titles), self.teammate)

    @property
    def last_prompt(self) -> str:
        return self.titles[-1]


def begin(session: str, parent: str | None) -> Transcript:
    return Transcript(session, parent)


def fold(old: Transcript, record: Record) -> Transcript:
    kind = read.string(record, "type")
    if read.flag(record, "isSidechain") and not old.parent:
        return old  # Early versions kept subagents in the parent's file.
    match kind:
        case "user":
            return _dated(old, _user(old, record), record)
        case "assistant":
            return _dated(old, _assistant(old, record), record)
        case "system":
            return _dated(old, _system(old, record), record)
        case "call-started":
            begun = read.string(record, "toolUseId")
            calls = (replace(c, has_begun=True) if c.id == begun else c for c in old.calls)
            return replace(old, calls=tuple(calls))
        case "declined-call":
            return _without_calls(old, {read.string(read.part(record, "call"), "id")})
        case "queue-operation":
            return _dated(old, _queued(old, record), record)
        case "continued-in":
            return replace(old, continued_at=read.timestamp(record))
        case "attachment":
            return _attachment(old, record)
    if kind in _TITLES:
        title = plain(read.string(record, _TITLES[kind]))
        if kind == "last-prompt":  # After a command, this record has no text.
            return _with_prompt(old, title)
        pairs = zip(_TITLES, old.titles, strict=True)
        return replace(old, titles=tuple(title if name == kind else was for name, was in pairs))
    if _BOOKKEEPING.fullmatch(kind):
        return old
    raise read.unknown(kind)


def _dated(old: Transcript, new: Transcript, record: Record) -> Transcript:
    if new is old:
        return old
    team = read.string(record, "teamName")
    name = read.string(record, "agentName") if team else ""
    return replace(
        new,
        active_at=read.timestamp(record),
        cwd=read.string(record, "cwd") or old.cwd,
        entrypoint=read.string(record, "entrypoint") or old.entrypoint,
        version=read.version(record, "version") or old.version,
        team=team or old.team,
        teammate=plain(name) if name not in ("", LEAD) else old.teammate,
    )


def _with_prompt(old: Transcript, prompt: str) -> Transcript:
    if not prompt:
        return old
    return replace(old, titles=(*old.titles[:-1], prompt), first_prompt=old.first_prompt or prompt)


def _without_ending(old: Transcript, *, running: bool) -> Transcript:
    return replace(old, running=running, ending=None, unsure=False, guessed=False, closed=False)


def _answered(old: Transcript, *, running: bool) -> Transcript:
    """Clears every earlier ending, as when the person acts."""
    return replace(
        _without_ending(old, running=running), cause=Cause.PROMPT, previous_ending=None, watched=0
    )


def _without_calls(old: Transcript, ids: set[str]) -> Transcript:
    return replace(old, calls=tuple(call for call in old.calls if call.id not in ids))


def _queued(old: Transcript, record: Record) -> Transcript:
    text = read.optional(read.words, record, "content")
    is_report = record.get("operation", "enqueue") == "enqueue" and _REPORT.search(text)
    return _with_queued_report(old, old.background.after_queuing(text)) if is_report else old


def _with_queued_report(old: Transcript, left: Background) -> Transcript:
    """A report is queued a moment before it wakes the session."""
    if left == old.background:
        return old
    wakes = bool(old.ending) and left.tasks != old.background.tasks
    return replace(old, background=left, unsure=old.unsure or wakes)


def _attachment(old: Transcript, record: Record) -> Transcript:
    """Folds an attachment: a goal's status, or a prompt or report that arrives in mid-turn."""
    attachment = read.optional(read.part, record, "attachment")
    if attachment.get("type") == "goal_status":
        return _goal(old, attachment)
    if attachment.get("type") != "queued_command":
        return old
    if steering(old, record) is not None:
        return _answered(old, running=True)
    text = read.optional(read.words, attachment, "prompt")
    return (
        _with_queued_report(old, old.background.after_delivery(text))
        if _REPORT.search(text)
        else old
    )


def steering(old: Transcript, record: Record) -> str | None:
    """The prompt that the person has added to the running turn, if the attachment is one."""
    attachment = read.optional(read.part, record, "attachment")
    if (attachment.get("type"), attachment.get("commandMode")) != ("queued_command", "prompt"):
        return None
    text = read.optional(read.words, attachment, "prompt")
    return text if old.running and not (attachment.get("isMeta") or _REPORT.search(text)) else None


def _goal(old: Transcript, status: Record) -> Transcript:
    """Folds a goal's status. In 2.1.358 a `sentinel` means that the person set or cleared it."""
    if status.get("met") or status.get("failed"):
        return replace(old, goal=Goal.NONE if status.get("sentinel") else Goal.EVALUATED)
    return replace(old, goal=Goal.UNMET)


def blocks_of(record: Record) -> list[Record]:
    message = read.part(record, "message")
    if isinstance(content := message.get("content"), str):
        return [{"type": "text", "text": content}]
    return read.parts(message, "content")


def _text(blocks: list[Record]) -> str:
    return next((read.string(b, "text") for b in blocks if b.get("type") == "text"), "")


def _user(old: Transcript, record: Record) -> Transcript:
    blocks = blocks_of(record)
    text = _text(blocks)
    if text.startswith("[Request interrupted by user"):
        return replace(_answered(old, running=False), calls=())
    if results := [block for block in blocks if block.get("type") == "tool_result"]:
        return old if old.ending else _tool_ended(old, record, results)
    if reports := [each for block in blocks if _REPORT.search(each := _text([block]))]:
        # Several reports may come in one record.
        text = "\n".join(reports) if text.startswith("<") else text
    if read.flag(record, "isCompactSummary"):
        return old
    if text.startswith(_COMMAND_OUTPUT):
        return _command_ran(old, read.timestamp(record))
    origin = read.optional(read.part, record, "origin").get("kind")
    injected = read.flag(record, "isMeta") and record.get("promptSource") != "system"
    if injected and not origin and not _REPORT.search(text):
        return _without_ending(old, running=True) if _reopens_turn(old, record, text) else old
    at = read.timestamp(record)
    if old.ending and not old.has_prompt and at <= old.ending.at:
        return replace(old, has_prompt=True)  # A fast answer can reach the disk before its prompt.
    return _began(old, _cause(old, record, origin, text), text, at)


def _reopens_turn(old: Transcript, record: Record, text: str) -> bool:
    """Whether an injected message resumes the turn.

    Hook feedback and nudges do. Notes, which come in tags, do not.
    """
    if not old.ending or text.startswith("<"):
        return False
    if old.ending.kind is NeedKind.ERROR:
        return read.timestamp(record) < old.ending.at + _RECOVERY_WINDOW
    return not old.closed or text.startswith("Stop hook")


def _tool_ended(old: Transcript, record: Record, results: list[Record]) -> Transcript:
    ended = {read.string(result, "tool_use_id") for result in results}
    outcome = read.optional(read.part, record, "toolUseResult")
    background = old.background.after_call(outcome, read.timestamp(record))
    if stopped := [call.stops for call in old.calls if call.stops and call.id in ended]:
        # A stop fails only if there was nothing to stop, so its result does not matter.
        background = background.without(stopped)
    return replace(_without_calls(old, ended), running=True, background=background)


def _command_ran(old: Transcript, at: float) -> Transcript:
    if old.running and (old.message or old.cause is not Cause.COMMAND):
        return old  # The command ran while a turn was under way, and does not end it.
    return replace(_answered(old, running=False), prompted_at=at)


def _cause(old: Transcript, record: Record, origin: object, text: str) -> Cause | None:
    """Returns what began this turn, or None if the record continues the turn before."""
    if origin != "human":
        if origin == "task-notification" or _REPORT.search(text):
            return None
        if origin == "peer" or "</cross-session-message>" in text:
            return None if old.running or old.background.tasks else Cause.PEER
        just_fired = old.cause is Cause.TIMER and old.running and not old.message
        if just_fired or (record.get("teamName") and record.get("agentName") not in (None, LEAD)):
            return None
        if record.get("turnOrigin") == "scheduled" or text.startswith("<scheduled-task"):
            return Cause.TIMER
        if record.get("promptSource") == "system" or record.get("isMeta"):
            return None if origin else Cause.TIMER
    return Cause.COMMAND if text.startswith(_COMMAND) else Cause.PROMPT


def _began(old: Transcript, cause: Cause | None, text: str, at: float) -> Transcript:
    new = replace(
        old, turn_at=at, has_prompt=True, message="", model_text="", called=False, calls=()
    )
    new = replace(new, resumes=False, command="", model_text_id="")
    if cause in (Cause.PROMPT, Cause.COMMAND):
        prompt = "" if text.startswith("<") else plain(text)
        new = _with_prompt(_answered(new, running=True), prompt)
        command = _command(text) if cause is Cause.COMMAND else ""
        return replace(new, cause=cause, command=command, was_prompted=True, prompted_at=at)
    new = _without_ending(new, running=True)
    new = replace(new, background=old.background.after_delivery(text))
    is_at_rest = not old.background.tasks and not old.unsure
    monitors = old.background.monitors | monitors_with_events(text)
    if has_monitors_end(text, monitors):
        # The end of a monitor is what the person has been waiting for.
        return _answered(new, running=True)
    if monitors and is_progress(text) and is_at_rest and (old.watched or not old.running):
        return replace(
            new, watched=len(monitors), previous_ending=old.ending or old.previous_ending
        )
    # A timer's first turn alerts, and so does the end of any work that was still awaited.
    unasked = cause is Cause.PEER or old.cause in (Cause.TIMER, Cause.PEER)
    previous_ending = (old.ending if is_at_rest else None) or old.previous_ending
    return replace(
        new,
        cause=cause or old.cause,
        previous_ending=previous_ending if unasked else None,
        watched=0,
    )


def _command(text: str) -> str:
    """Returns a command's title: a goal's condition, or else the command as it was typed."""
    name, _, arguments = (typed := typed_command(text)).partition(" ")
    return plain(arguments if name == "/goal" else typed)


def typed_command(text: str) -> str:
    parts = dict(_COMMAND_PART.findall(text[:_MAX_COMMAND_LENGTH]))
    return f"{parts.get('name', '')} {parts.get('args', '')}".strip()


def _assistant(old: Transcript, record: Record) -> Transcript:
    message, blocks, at = read.part(record, "message"), blocks_of(record), read.timestamp(record)
    name, text = read.string(message, "id"), _text(blocks)
    reason = read.string(message, "stop_reason")
    calls = [tool_use(block, at) for block in blocks if block.get("type") == "tool_use"]
    same_message = bool(name) and name == old.message
    if old.ending and not same_message and at < old.ending.at:
        return old
    if old.ending and same_message and (old.closed or not (calls or old.unsure)):
        if text and not old.model_text:  # The message's first record had only its thinking.
            model_text = excerpt(text)
            return replace(
                old, model_text=model_text, ending=replace(old.ending, preview=model_text)
            )
        return old
    new = replace(_with_prompt(_without_ending(old, running=True), old.command), command="")
    if not same_message:
        model_text_id = read.string(record, "uuid") or str(at)
        new = replace(
            new, message=name, model_text="", model_text_id=model_text_id, called=False, calls=()
        )
    new = replace(
        new,
        model_text=new.model_text or excerpt(text),
        has_prompt=old.has_prompt and not old.ending,
    )
    if read.flag(record, "isApiErrorMessage"):
        return replace(_ended(new, _failure(record, plain(text))), closed=True)
    if message.get("model") == "<synthetic>":
        return old  # Claude Code writes this message itself when it resumes.
    tokens = read.optional(read.number, read.optional(read.part, message, "usage"), "output_tokens")
    release = read.release(read.version(record, "version"))
    if reason and release > _LAST_WITH_UNRELIABLE_REASONS:
        new = replace(new, gives_reasons=True)
    if calls:
        counts = old.counts_tokens or tokens >= _OPENING_TOKENS
        new = replace(new, proposal=next((c for c in calls if c.goal), old.proposal))
        return replace(new, called=True, calls=(*new.calls, *calls), counts_tokens=counts)
    if reason in _LAST_REASONS:
        return _ended(new, _ending(NeedKind.FINISHED, record, new.model_text))
    if reason or new.called or not text.strip():
        return new
    # With no `stop_reason`, only the count of tokens tells an answer from the text before a call.
    guessed = tokens < min(_OPENING_TOKENS, len(text) / _MAX_CHARACTERS_PER_TOKEN)
    would_count = bool(tokens) and old.counts_tokens is not False
    would_say = old.gives_reasons or release >= _FIRST_WITH_REASONS
    leads_in = text.rstrip(" \n*_").endswith((":", "\N{FULLWIDTH COLON}"))
    unsure = would_say or leads_in or (guessed and would_count)
    new = _ended(new, _ending(NeedKind.FINISHED, record, new.model_text))
    return replace(new, unsure=unsure, guessed=guessed)


def _system(old: Transcript, record: Record) -> Transcript:
    match subtype := read.string(record, "subtype"):
        case "turn_duration":
            background = old.background.after_closing(record, read.timestamp(record))
            closed = _closed(old, record)
            return old if closed is old else replace(closed, background=background)
        case "stop_hook_summary":  # A hook that blocks has taken the ending back.
            return _hooks_ran(_closed(old, record) if old.ending else old, record)
        case "compact_boundary":
            manual = read.part(record, "compactMetadata").get("trigger") == "manual"
            return _answered(old, running=False) if manual else old
        case "local_command":
            return _command_ran(old, read.timestamp(record))
        case "scheduled_task_fire":
            return _began(old, Cause.TIMER, "", read.timestamp(record))
        case "informational" if notice := _RESUMING.match(
            read.optional(read.string, record, "content")
        ):
            return replace(old, resumes=bool(notice["will"]))
        case "agents_killed":
            left = old.background.without({t.id for t in old.background.tasks if not t.teammate})
            return replace(_answered(old, running=old.running), background=left)
    if _NOTICES.fullmatch(subtype):
        return old
    raise read.unknown(f"system {subtype}")


def _hooks_ran(old: Transcript, summary: Record) -> Transcript:
    """Notes whether the session has Stop hooks. A goal's hook is temporary, and is left out."""
    has_others = old.goal is Goal.NONE or read.optional(read.number, summary, "hookCount") > 1
    goal = Goal.NONE if old.goal is Goal.EVALUATED else old.goal
    return replace(old, has_stop_hooks=old.has_stop_hooks or has_others, goal=goal)


def _closed(old: Transcript, record: Record) -> Transcript:
    if old.running:  # The last message was empty.
        old = _ended(old, _ending(NeedKind.FINISHED, record, old.model_text))
    if not old.ending or old.ending.kind is NeedKind.ERROR:
        return old
    took = read.optional(read.number, record, "durationMs") / 1000 or None
    ending = replace(old.ending, at=read.timestamp(record), took=took)
    return replace(old, calls=(), ending=ending, unsure=False, guessed=False, closed=True)


def _ended(old: Transcript, need: Need) -> Transcript:
    need = replace(need, text_id=old.model_text_id)
    if len(old.background.monitors) < old.watched:
        # A monitor has ended, expired or been stopped, and none took its place, so this turn
        # alerts.
        return replace(_answered(old, running=False), ending=need)
    if old.cause in (Cause.PROMPT, Cause.COMMAND) and not old.watched:
        return replace(old, running=False, ending=need)
    is_quiet = old.cause is Cause.PEER or old.watched
    if is_quiet and not old.previous_ending and need.kind is NeedKind.FINISHED:
        return replace(old, running=False)
    return replace(old, running=False, ending=recurrence(need, old.previous_ending))


def _ending(kind: NeedKind, record: Record, preview: str) -> Need:
    # A fork rewrites `promptId` on the lines that it copies, but not `uuid`.
    at = read.timestamp(record)
    turn = read.string(record, "uuid") or str(at)
    return Need(kind, turn, at, preview=preview, inherited="forkedFrom" in record)


def _failure(record: Record, text: str) -> Need:
    quota = read.optional(read.part, record, "quotaLimits")
    is_spent = not str(quota.get("status")).startswith("allowed")
    resets_at = read.optional(read.unix_time, quota, "resetsAt") if is_spent else None
    if limit := _OLD_LIMIT.fullmatch(text):
        text, resets_at = limit[1], float(limit[2])
    is_limit = bool(resets_at or _LIMIT.search(text))
    need = _ending(NeedKind.ERROR, record, text)
    if is_limit and not resets_at:
        resets_at = reset_time.parse_reset_time(text, need.at)
    return replace(need, is_limit=is_limit, resets_at=resets_at)
