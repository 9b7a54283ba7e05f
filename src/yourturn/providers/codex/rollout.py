"""Folds a Codex rollout into the state of its latest turn.

- A turn ends at `task_complete`. One with no message was `/compact` or a `!` command, unless it had
  a prompt, a plan or a review. In the older format, a prompt with no answer is a failure.
- Children and older forks copy their parent's turns under new timestamps, and so do imports
  (reported). `ordinal` and the times inside the records give the copies away.
- Automatic reviewers, `/review` workers and housekeeping threads never alert.
- A heartbeat is a turn that the desktop app's timer begins. One that answers `DONT_NOTIFY` leaves
  everything as it was, an earlier card included. One that answers `NOTIFY` alerts with its message
  (both reported).
- A thread whose originator names another agent or an SDK, such as `Claude Code` (reported), is a
  delegated task. It is headless until a person takes it up in the terminal. So is the first turn of
  a thread whose source is `automation` (reported).
- The originators `Codex Desktop` and `codex_work_desktop` are the desktop app (reported).
"""

from __future__ import annotations

import json
import re

from msgspec import Struct

from yourturn.model import Call, Need, UsageReading
from yourturn.providers import records as read
from yourturn.providers import reset_time, tools, usage
from yourturn.providers.codex import calls as open_calls
from yourturn.providers.codex import kinds, limits
from yourturn.providers.conversation import recurrence
from yourturn.providers.markdown import excerpt
from yourturn.providers.passages import Passage, text_id
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import Client, Driver, NeedKind
from yourturn.text import plain

_TRIGGERS = {"user": Driver.PERSON, "goal": Driver.PERSON, "exec": Driver.PROGRAM}
_HEARTBEAT = re.compile(r"\s*<heartbeat\b")
_DECISION = re.compile(r"<decision>\s*((?:DONT_)?NOTIFY)\s*</decision>")
_MESSAGE = re.compile(r"<message>([^<]*)")
# Other agents and programs speak to Codex as an editor would, but under names of their own.
_DELEGATING = re.compile(r"claude|copilot|gemini|opencode|qwen|[-_ ]sdk")
# Seconds from an event to its record. A record that is later than this is a copy.
_WRITTEN_WITHIN = 60.0
_GOAL_CONTINUES_WITHIN = 2.0  # Seconds from the end of a goal's turn to the start of its next.
_STILL_RUNNING = re.compile(r'\{"chunk_id":[^{]{0,120}"session_id":(\d+)')


class Thread(Struct, frozen=True):
    """What the rollout's own `session_meta` says. Any later one is a copy of an ancestor's."""

    id: str
    described: bool = False
    created_at: float = 0.0
    cwd: str = ""
    version: str = ""
    driver: Driver = Driver.PERSON
    client: Client = Client.TERMINAL
    parent: str | None = None
    internal: bool = False  # True for a reviewer or a housekeeping thread, which nobody waits for.
    automated: bool = False  # True if the desktop app's scheduler began the thread.
    forked: bool = False
    first_own_record: float = 0
    never_asks: bool = False  # True if the latest turn's policy is never to ask for approval.


class Turn(Struct, frozen=True):
    id: str = ""
    at: float = 0.0
    # When the turn began, or its first record that was read. A goal's turns share the first one's
    # start.
    began_at: float = 0.0
    for_goal: bool = False
    driver: Driver | None = None
    copied: bool = False
    running: bool = False
    over: bool = False
    # True if someone asked for an answer, unlike with `/compact` or a `!` command.
    wanted: bool = False
    # True in the older format, where only a missing answer shows a failure.
    silent_failures: bool = False
    model_text: str = ""
    model_text_id: str = ""
    plan: str = ""
    plan_id: str = ""
    shells: tuple[tuple[str, Call], ...] = ()  # Commands that outlasted their calls, by id.
    calls: tuple[open_calls.OpenCall, ...] = ()
    resets_at: float | None = None
    need: Need | None = None
    prompted: bool = False
    heartbeat: bool = False  # True if the desktop app's timer began the turn.
    decided: str = ""  # The latest message from its `<decision>` tag on, if it has one.
    # The previous turn's need, which is kept until a person is seen to act.
    earlier: Need | None = None


class Rollout(Struct, frozen=True):
    thread: Thread
    turn: Turn = Turn()
    previous_turn: str = ""
    active_at: float = 0.0
    prompted_at: float = 0.0
    first_prompt: str = ""
    context: int | None = None
    readings: tuple[UsageReading, ...] = ()
    passages: tuple[Passage, ...] | None = None

    def awaits_answer_to(self, text_id: str) -> bool:
        return any(each.call.text_id == text_id for each in self.turn.calls)

    @property
    def has_turn_start(self) -> bool:
        """Whether enough has been read.

        A heartbeat may leave an earlier turn's need standing, and a goal spans many turns, so both
        need the last prompt too.
        """
        follows = self.turn.heartbeat or self.turn.for_goal
        return bool(self.turn.at) and (not follows or bool(self.prompted_at))


def begin(session: str, parent: str | None) -> Rollout:
    return Rollout(Thread(session))


def fold(old: Rollout, record: Record) -> Rollout:
    kind, payload = read.string(record, "type"), read.part(record, "payload")
    if kind == "session_meta":
        return _described(old, payload, read.timestamp(record))
    if kind == "turn_context":
        cwd = old.thread.cwd or read.string(payload, "cwd")  # In case the header was unreadable.
        never_asks = payload.get("approval_policy") == "never"
        return replace(old, thread=replace(old.thread, cwd=cwd, never_asks=never_asks))
    copied = read.number(record, "ordinal") < old.thread.first_own_record
    if copied or kinds.BOOKKEEPING.fullmatch(kind):
        return old
    if kind not in kinds.PAYLOADS:
        raise read.unknown(kind)

    at, name = read.timestamp(record), read.string(payload, "type")
    if not kinds.PAYLOADS[kind].fullmatch(name):
        raise read.unknown(f"{kind} {name}")
    if name == "item_completed":
        item = read.string(read.part(payload, "item"), "type")
        if not kinds.ITEMS.fullmatch(item):
            raise read.unknown(f"item {item}")
    if name == "token_count":
        old = _measured(old, payload, at)
    turn_id = read.string(payload, "turn_id")
    if turn_id and turn_id == old.previous_turn:
        return old  # This is a late record of an earlier turn.
    if kind == "response_item":
        turn = _model_item(old.turn, name, payload, at)
        if (calls := open_calls.fold(turn.calls, payload, at)) != turn.calls:
            turn = replace(turn, calls=calls)
    elif name == "task_started" and turn_id != old.turn.id:
        turn = _started(old, payload, at)
        trigger = read.part(payload, "turn_attribution").get("turn_trigger")
        if trigger == "guardian_review":  # The header says so too, but it may have been unreadable.
            old = replace(old, thread=replace(old.thread, internal=True))
        return replace(old, turn=turn, previous_turn=old.turn.id, active_at=at)
    else:
        turn = _event(old, name, payload, at)
        prompt = prompt_in(name, payload) if turn is not old.turn else None
        if prompt is not None and not turn.heartbeat:
            old = replace(old, prompted_at=at, first_prompt=old.first_prompt or plain(prompt))
    if turn is old.turn:
        return old
    if not (turn.began_at or turn.over):
        turn = replace(turn, began_at=at)
    return replace(old, turn=turn, active_at=old.active_at if old.turn.over and turn.over else at)


def _described(old: Rollout, meta: Record, at: float) -> Rollout:
    """Folds the header, and tolerates odd fields.

    If the header were refused, a reviewer or a subagent would pass for a person's session.
    """
    if old.thread.described or read.string(meta, "id") != old.thread.id:
        return old
    source = meta.get("source")
    child = source.get("subagent") or source.get("internal") if isinstance(source, dict) else None
    spawn = read.optional(read.part, child, "thread_spawn") if isinstance(child, dict) else {}
    parent = str(meta.get("parent_thread_id") or spawn.get("parent_thread_id") or "")
    originator = str(meta.get("originator")).lower()
    if child or parent:
        driver = Driver.PARENT
    else:
        headless = source in ("exec", "mcp") or _DELEGATING.search(originator)
        driver = Driver.PROGRAM if headless else Driver.PERSON
    try:
        created_at = read.timestamp(meta)
    except read.NotUnderstoodError:
        created_at = at
    thread = Thread(
        id=old.thread.id,
        described=True,
        created_at=created_at,
        cwd=read.optional(read.string, meta, "cwd"),
        version=read.optional(read.version, meta, "cli_version"),
        driver=driver,
        client=_client(originator),
        parent=parent or None,
        internal=bool(child) and not spawn,
        automated=meta.get("thread_source") == "automation",
        forked=bool(meta.get("forked_from_id")),
        first_own_record=read.optional(read.number, meta, "subagent_history_start_ordinal"),
    )
    name = str(meta.get("agent_path") or meta.get("agent_nickname") or "")
    return replace(old, thread=thread, active_at=at, first_prompt=plain(name.rpartition("/")[2]))


def _measured(old: Rollout, count: Record, at: float) -> Rollout:
    info = read.optional(read.part, count, "info")
    used = read.optional(
        read.number, read.optional(read.part, info, "last_token_usage"), "total_tokens"
    )
    if (
        context := usage.fill(used, read.optional(read.number, info, "model_context_window"))
    ) is not None:
        old = replace(old, context=context)
    if old.turn.copied or (old.thread.forked and not old.turn.id):
        # A fork gives its copies new dates, so their limits would pass for current ones.
        return old
    given = read.optional(read.part, count, "rate_limits")
    return replace(old, readings=limits.fold(old.readings, given, at))


def _client(originator: str) -> Client:
    if originator.startswith("codex") and "desktop" in originator:
        return Client.DESKTOP
    return Client.EDITOR if originator == "codex_vscode" else Client.TERMINAL


def _is_copied(thread: Thread, payload: Record, at: float) -> bool:
    """Whether a turn is a copy.

    Imports and older forks give copies new timestamps, but keep the times inside the records.
    """
    turn = read.string(payload, "turn_id")
    if turn.startswith("external-import"):
        return True
    own = read.number(
        payload, "started_at" if payload["type"] == "task_started" else "completed_at"
    )
    if moment := own or read.number(payload, "started_at"):
        predates = moment < int(min(thread.created_at, at)) - (0 if thread.forked else 2)
        return predates or 0 < own < at - _WRITTEN_WITHIN
    return thread.forked and turn < thread.id  # Both are UUIDv7, which sort by time.


def _started(old: Rollout, payload: Record, at: float) -> Turn:
    thread = old.thread
    trigger = read.string(read.part(payload, "turn_attribution"), "turn_trigger")
    driver = _TRIGGERS.get(trigger)
    copied = _is_copied(thread, payload, at)
    if not old.turn.id and at < thread.created_at + _WRITTEN_WITHIN and not thread.forked:
        # Whoever created the thread also began its first turn.
        driver = Driver.PROGRAM if thread.automated else thread.driver
    goes_on = trigger == "goal" and at < old.active_at + _GOAL_CONTINUES_WITHIN
    return Turn(
        read.string(payload, "turn_id"),
        at,
        began_at=old.turn.began_at if goes_on else at,
        for_goal=trigger == "goal",
        driver=driver,
        copied=copied,
        running=not copied or thread.forked,
        wanted=trigger in _TRIGGERS,
        heartbeat="heartbeat" in trigger,
        earlier=old.turn.need if old.turn.over else None,
    )


def prompt_in(name: str, payload: Record) -> str | None:
    if name == "user_message":
        return read.string(payload, "message")
    item = read.part(payload, "item") if name == "item_completed" else {}
    return content_of(item) if item.get("type") == "UserMessage" else None


def content_of(item: Record) -> str:
    return " ".join(read.string(block, "text") for block in read.parts(item, "content"))


def _event(rollout: Rollout, name: str, payload: Record, at: float) -> Turn:
    turn = rollout.turn
    item = read.part(payload, "item") if name == "item_completed" else {}
    if item.get("type") == "CommandExecution":
        ended = str(item.get("process_id"))
        turn = replace(turn, shells=tuple(shell for shell in turn.shells if shell[0] != ended))
        return replace(turn, earlier=None) if item.get("source") == "user_shell" else turn
    if turn.over:
        if name == "thread_rolled_back":
            return replace(turn, need=None)
        if read.string(payload, "turn_id") in ("", turn.id) and name != "user_message":
            return turn
        if name != "task_complete" and prompt_in(name, payload) is None:
            return turn
        turn = Turn(at=at, earlier=turn.need)  # The next turn's start was lost.
    match read.string(item, "type") or name:
        case "UserMessage" | "user_message":
            running = turn.running or not turn.copied
            turn = replace(
                turn, running=running, wanted=True, silent_failures=name == "user_message"
            )
            if _HEARTBEAT.match(prompt_in(name, payload) or ""):
                return replace(turn, heartbeat=not turn.prompted)
            # A prompt in mid-turn is also how a question that does not block gets its answer.
            return replace(turn, need=None, prompted=True, heartbeat=False, earlier=None)
        case "AgentMessage" if questions := read.parts(item, "questions"):
            preview = excerpt(" ".join(read.string(question, "title") for question in questions))
            question = Need(NeedKind.QUESTION, read.string(item, "id"), at, preview=preview)
            question = replace(question, text_id=text_id(at, question.turn))
            return replace(turn, need=replace(question, options=tools.options(item)))
        case "AgentMessage":
            return _with_model_text(turn, content_of(item), at)
        case "agent_message":
            return _with_model_text(turn, read.string(payload, "message"), at)
        case "Plan":
            plan = read.string(item, "text")
            return replace(turn, plan=excerpt(plan) or "…", plan_id=text_id(at, plan))
        case "ExitedReviewMode" | "exited_review_mode":
            return replace(turn, wanted=True, silent_failures=False)
        case "token_count":
            return replace(turn, resets_at=_reset_time(read.part(payload, "rate_limits")))
        case "turn_aborted":
            return replace(turn, running=False, over=True, need=None)
        case "task_complete":
            turn = replace(turn, id=read.string(payload, "turn_id") or str(at))
            turn = replace(turn, copied=turn.copied or _is_copied(rollout.thread, payload, at))
            # A refusal for a limit often comes with no usage windows, so the reset has other
            # sources.
            if error := read.part(payload, "error"):
                parsed = reset_time.parse_reset_time(read.string(error, "message"), at)
                resets_at = turn.resets_at or limits.last_reset(rollout.readings, at) or parsed
                turn = replace(turn, resets_at=resets_at)
            return replace(turn, running=False, over=True, need=_need_after_turn(turn, payload, at))
    return rollout.turn


def _with_model_text(turn: Turn, text: str, at: float) -> Turn:
    turn = replace(turn, model_text_id=text_id(at, text))
    decision = None if turn.prompted else _DECISION.search(text)
    return replace(
        turn, model_text=excerpt(text), decided=text[decision.start() :] if decision else ""
    )


def _model_item(turn: Turn, name: str, item: Record, at: float) -> Turn:
    if turn.over or name not in ("function_call", "custom_tool_call", "reasoning"):
        return _tool_output(turn, item) if name.endswith("_output") and not turn.over else turn
    if item.get("name") != "request_user_input":
        return replace(turn, running=True)
    try:
        arguments = json.loads(read.string(item, "arguments"))
        preview, options = excerpt(read.questions(arguments)), tools.options(arguments)
    except (ValueError, AttributeError, RecursionError):
        return replace(turn, running=True)  # Codex refuses such a call, and shows no dialog.
    need = Need(NeedKind.QUESTION, read.string(item, "call_id"), at, preview=preview, dialog=True)
    need = replace(need, options=options, text_id=open_calls.text_id_of(item, at))
    return replace(turn, need=need)


def _tool_output(turn: Turn, item: Record) -> Turn:
    if turn.need and turn.need.dialog and turn.need.turn == item.get("call_id"):
        return replace(turn, running=True, need=None)
    blocks = read.parts(item, "output") if isinstance(item.get("output"), list) else []
    matches = (_STILL_RUNNING.match(read.string(block, "text")) for block in blocks)
    call = next((c.call for c in turn.calls if c.awaited == item.get("call_id")), Call(turn.at))
    begun = {match[1]: replace(call, runs=True) for match in matches if match}
    return replace(turn, shells=tuple((begun | dict(turn.shells)).items()))


def _reset_time(given: Record) -> float | None:
    windows = [read.part(given, "primary"), read.part(given, "secondary")]
    spent = [window for window in windows if read.number(window, "used_percent") >= 100]
    return max((read.unix_time(window, "resets_at") or 0 for window in spent), default=0) or None


def _need_after_turn(turn: Turn, payload: Record, at: float) -> Need | None:
    """Returns the need that a turn leaves. A heartbeat's answer says whether it should alert."""
    answer = "" if turn.prompted else read.string(payload, "last_agent_message") or turn.decided
    decision = _DECISION.search(answer)
    if decision and decision[1] == "DONT_NOTIFY":
        return turn.earlier
    if not (need := _ending(turn, payload, at)):
        return None
    if decision:
        message = _MESSAGE.search(answer, decision.end())
        need = replace(need, preview=excerpt(message[1]) if message else need.preview)
    elif turn.heartbeat:
        need = recurrence(need, turn.earlier if turn.earlier and turn.earlier.recurs else None)
    counted = read.optional(read.number, payload, "duration_ms") / 1000
    was_seen = turn.prompted or turn.for_goal
    took = max(counted, at - turn.began_at) if was_seen else counted or None
    return replace(need, inherited=turn.copied, took=took)


def _ending(turn: Turn, payload: Record, at: float) -> Need | None:
    answer = excerpt(model_text := read.string(payload, "last_agent_message"))
    if error := read.part(payload, "error"):
        limited = error.get("codex_error_info") == "usage_limit_exceeded"
        message = read.string(error, "message")
        resets_at = turn.resets_at if limited else None
        need = Need(
            NeedKind.ERROR, turn.id, at, preview=plain(message), text_id=text_id(at, message)
        )
        return replace(need, is_limit=limited, resets_at=resets_at)
    if turn.plan:
        # In 0.177, declining a plan writes nothing and leaves the title as it was. So the need is
        # not marked as a dialog, and its card can expire.
        need = Need(NeedKind.APPROVAL, turn.id, at, preview=turn.plan, is_plan=True)
        return replace(need, answer_unseen=True, text_id=turn.plan_id)
    if not answer and turn.silent_failures and not turn.copied:
        need = Need(NeedKind.ERROR, turn.id, at, preview="The turn ended without an answer.")
        return replace(need, is_limit=bool(turn.resets_at), resets_at=turn.resets_at)
    if answer or turn.wanted:
        model_text_id = text_id(at, model_text) if answer else turn.model_text_id
        return Need(
            NeedKind.FINISHED, turn.id, at, preview=answer or turn.model_text, text_id=model_text_id
        )
    return None
