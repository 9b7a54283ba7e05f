"""The requests of one thread in Codex's daemon: how to be told of them, and how to answer one.

`thread/resume` subscribes a client, and repeats each open request with its id. Any client may
answer, and the first answer wins. A client that disconnects leaves the requests open. The quirks
are those of 0.177.3.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Struct, field

from yourturn import offers
from yourturn.offers import AgentRequest, Allow, Choose, Field, Form, Option, Verdict
from yourturn.providers import fields
from yourturn.providers import records as read
from yourturn.providers.records import NotUnderstoodError, Record
from yourturn.structs import replace

_COMMAND = "item/commandExecution/requestApproval"
_PATCH = "item/fileChange/requestApproval"
_QUESTIONS = "item/tool/requestUserInput"
# The terminal shows a dialog for these too, so one of them can be ahead of those above in its
# queue.
_OTHER_DIALOGS = ("mcpServer/elicitation/request", "item/permissions/requestApproval")
_INITIALIZE, _READ, _RESUME = "initialize", "thread/read", "thread/resume"
_WAITING = {"waitingOnApproval", "waitingOnUserInput"}
# These fields are not listed: they say nothing of what a single yes would do, or are shown under
# other names.
_ENVELOPE = {
    *("threadId", "turnId", "itemId", "approvalId", "startedAtMs", "kind", "availableDecisions"),
    *("proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments", "commandActions"),
    *("command", "cwd", "reason"),
}
_UNSANDBOXED = Field("Sandbox", "It may run outside the sandbox.", Form.WARNING)


class Subscription(Struct, frozen=True):
    thread: str
    open: tuple[Record, ...] = ()  # The daemon's requests, oldest first.
    patches: Mapping[str, Record] = field(default_factory=dict)  # By the id of their item.
    is_over: bool = False

    @property
    def first(self) -> tuple[Record, AgentRequest] | None:
        """The request that the terminal shows, if yourturn can show all of it."""
        try:
            request = _request_of(self.open[0], self.patches) if self.open else None
        except NotUnderstoodError:
            return None
        return (self.open[0], request) if request else None


def handshake(client: Record) -> Record:
    # Without `experimentalApi`, the daemon leaves fields such as `additionalPermissions` out of a
    # request.
    return _call(_INITIALIZE, clientInfo=client, capabilities={"experimentalApi": True})


def fold(old: Subscription, message: Record) -> tuple[Subscription, list[Record]]:
    """Returns the new subscription and the messages to send. Raises NotUnderstoodError."""
    method, params = read.string(message, "method"), read.optional(read.part, message, "params")
    if not method:
        return _replied(old, message)
    if params.get("threadId") != old.thread:
        return old, []
    if "id" in message and method in (_COMMAND, _PATCH, _QUESTIONS, *_OTHER_DIALOGS):
        if any(each["id"] == message["id"] for each in old.open):
            return old, []
        # A request for an edit only names it. The patch is an item of the running turn, and only
        # a resume lists the items that have not ended.
        page = {"limit": 1, "itemsView": "full"}
        turn = _call(_RESUME, threadId=old.thread, excludeTurns=True, initialTurnsPage=page)
        return replace(old, open=(*old.open, message)), [turn] if method == _PATCH else []
    if method == "serverRequest/resolved":
        left = tuple(each for each in old.open if each["id"] != params.get("requestId"))
        return replace(old, open=left), []
    return replace(old, open=()) if method == "turn/completed" else old, []


def _call(method: str, **params: object) -> Record:
    return {"id": method, "method": method, "params": params}


def _replied(old: Subscription, reply: Record) -> tuple[Subscription, list[Record]]:
    asked, result = reply.get("id"), read.part(reply, "result")
    if reply.get("error"):
        return replace(old, is_over=True), []
    if asked == _INITIALIZE:
        return old, [{"method": "initialized"}, _call(_READ, threadId=old.thread)]
    if asked == _READ:
        # To resume a thread that the daemon does not run would start it a second time.
        flags = read.part(read.part(result, "thread"), "status").get("activeFlags")
        if not (isinstance(flags, list) and any(flag in flags for flag in _WAITING)):
            return replace(old, is_over=True), []
        return old, [_call(_RESUME, threadId=old.thread, excludeTurns=True)]
    if asked == _RESUME:
        turns = read.parts(read.part(result, "initialTurnsPage"), "data")
        items = (item for turn in turns for item in read.parts(turn, "items"))
        edits = (item for item in items if item.get("type") == "fileChange")
        pending = {read.string(e, "id"): e for e in edits if e.get("status") == "inProgress"}
        return replace(old, patches=pending), []
    return old, []


def _request_of(message: Record, patches: Mapping[str, Record]) -> AgentRequest | None:
    method, params = message["method"], read.part(message, "params")
    if method == _QUESTIONS:
        return _questions(params)
    decisions = params.get("availableDecisions") or ["accept"]
    # A yes to `grantRoot` would last for the whole session.
    if not isinstance(decisions, list) or "accept" not in decisions or params.get("grantRoot"):
        return None
    reason = read.string(params, "reason")
    local = {"environmentId"} if params.get("environmentId") == "local" else set()
    rest = [Field("Reason", reason)] * bool(reason) + fields.others(params, _ENVELOPE | local)
    if method == _COMMAND and params.get("kind", "command") == "command":
        command, folder = (read.string(params, name) for name in ("command", "cwd"))
        shown = Field("Command", command, Form.COMMAND), Field("Folder", folder, Form.PATH)
        return offers.approval(_UNSANDBOXED, *shown, *rest) if command and folder else None
    if method == _PATCH and (patch := patches.get(read.string(params, "itemId"))):
        changes = [each for change in read.parts(patch, "changes") for each in _change(change)]
        return offers.approval(*changes, *rest) if changes else None
    return None


def _change(change: Record) -> Iterator[Field]:
    """Yields a change's fields. For an added or deleted file, `diff` holds its plain content."""
    kind, diff = read.part(change, "kind"), read.string(change, "diff")
    action = read.string(kind, "type")
    if action not in ("add", "delete", "update"):
        raise NotUnderstoodError("a change is of an unknown kind")
    yield Field(f"File to {action}", read.string(change, "path"), Form.PATH)
    if moved_to := read.string(kind, "move_path"):
        yield Field("Moved to", moved_to, Form.PATH)
        diff = diff.removesuffix(f"\n\nMoved to: {moved_to}")
    if sign := {"add": "+", "delete": "-"}.get(action):
        diff = "\n".join(sign + line for line in diff.removesuffix("\n").split("\n"))
    # Adding a file that exists overwrites it, and the label says so.
    yield Field(fields.CONTENT if action == "add" else "Change", diff, Form.DIFF)


def _questions(params: Record) -> AgentRequest | None:
    def question(asked: Record) -> offers.Question:
        options = (
            Option(read.string(option, "label"), read.string(option, "description"))
            for option in read.parts(asked, "options")
        )
        text, header = (read.string(asked, name) for name in ("question", "header"))
        return offers.Question(text, tuple(options), header)

    return offers.questions(*map(question, read.parts(params, "questions")))


def reply(message: Record, request: AgentRequest, verdict: Verdict) -> Record:
    if not isinstance(verdict, Choose):
        decision = "accept" if verdict == Allow() else "decline"
        return {"id": message["id"], "result": {"decision": decision}}
    asked = read.parts(read.part(message, "params"), "questions")
    chosen = zip(asked, offers.labels(verdict, request), strict=True)
    answers = {str(question.get("id")): {"answers": labels} for question, labels in chosen}
    return {"id": message["id"], "result": {"answers": answers}}
