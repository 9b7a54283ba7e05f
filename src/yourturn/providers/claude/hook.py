"""Claude Code's `PermissionRequest` hook: what its input asks, and the output that answers it.

See https://code.claude.com/docs/en/hooks#permissionrequest. The quirks are those of 2.1.358,
which does not tell a hook why it asks, and of an edit gives only the piece that changes.
"""

import re
from collections.abc import Iterator

from yourturn import offers
from yourturn.offers import AgentRequest, Allow, Choose, Deny, Field, Form, Option, Verdict
from yourturn.providers import edits, fields
from yourturn.providers import records as read
from yourturn.providers.records import NotUnderstoodError, Record

EVENT = "PermissionRequest"
ALL_OFF = "disableAllHooks"  # The setting of Claude Code that turns every hook off.
_OURS = re.compile(r"yourturn\S* hook\b")
_QUESTION = "AskUserQuestion"
_SHELLS = ("Bash", "PowerShell")
_MCP = "mcp__"
_PATHS = {"file_path": "File", "notebook_path": "File", "path": "Path"}
_EVERYWHERE = "replace_all"
_EDITS = {"Edit": ("old_string", "new_string"), "Write": ("content",)}
# These have no plain yes or no. A plan's dialog, for one, also chooses a permission mode.
_NOT_YES_OR_NO = ("ExitPlanMode", "EnterPlanMode", "ProposeGoal")
_UNSANDBOXED = "dangerouslyDisableSandbox"
# These fields are not listed: they say nothing of what would be done, or are shown under other
# names.
_ENVELOPE = {
    *("session_id", "transcript_path", "prompt_id", "tool_use_id", "hook_event_name", "cwd"),
    *("permission_mode", "permission_suggestions", "effort", "model", "context_window"),
    *("agent_type", "tool_name", "tool_input"),
}
_DENIED = "The user denied this."


def pasted(settings: Record) -> list[Record]:
    """The entries in Claude Code's settings that run our hook. Raises NotUnderstoodError."""
    groups = read.parts(read.part(settings, "hooks"), EVENT)
    entries = (entry for group in groups for entry in read.parts(group, "hooks"))
    return [entry for entry in entries if _OURS.search(read.string(entry, "command"))]


def request_of(given: Record) -> AgentRequest | None:
    """Returns the request, or None if it cannot be shown whole or answered without harm."""
    # A background subagent's dialog stays hidden for as long as the hook runs.
    if given.get("hook_event_name") != EVENT or "agent_id" in given:
        return None
    try:
        tool, arguments = read.string(given, "tool_name"), read.part(given, "tool_input")
        if tool == _QUESTION:
            return _questions(arguments)
        if not tool or tool in _NOT_YES_OR_NO:
            return None
        folder = Field("Folder", read.string(given, "cwd"))
        shown = (*_fields(tool, arguments), folder, *fields.others(given, _ENVELOPE))
        return offers.approval(*shown, takes_reason=True)
    except NotUnderstoodError:
        return None


def _fields(tool: str, arguments: Record) -> Iterator[Field]:
    shown: list[str] = []
    if arguments.get(_UNSANDBOXED) is True:
        shown.append(_UNSANDBOXED)
        yield Field("Sandbox", "It asks to run outside the sandbox.", Form.WARNING)
    if tool in _SHELLS and isinstance(command := arguments.get("command"), str):
        shown.append("command")
        yield Field("Command", command, Form.COMMAND)
        if isinstance(purpose := arguments.get("description"), str):
            shown.append("description")
            yield Field("It says", purpose)
    else:
        yield Field("Tool", tool)
    for name, label in () if tool.startswith(_MCP) else _PATHS.items():
        if isinstance(path := arguments.get(name), str):
            shown.append(name)
            yield Field(label, path, Form.PATH)
    change = {name: arguments.get(name) for name in ("file_path", *_EDITS.get(tool, ()))}
    is_edit = tool in _EDITS and all(isinstance(value, str) for value in change.values())
    if is_edit and (diff := edits.diff(tool, change)):
        shown += change
        hunks = diff.removeprefix("--- {0}\n+++ {0}\n".format(change["file_path"]))
        if tool == "Edit":
            shown += [_EVERYWHERE] * isinstance(arguments.get(_EVERYWHERE), bool)
            yield from (Field("Edit", warning, Form.WARNING) for warning in _beside_diff(arguments))
        yield Field("Change" if tool == "Edit" else fields.CONTENT, hunks, Form.DIFF)
    yield from fields.arguments(arguments, shown)


def _beside_diff(edit: Record) -> Iterator[str]:
    """What an edit does that a diff of its two pieces of text does not show."""
    if edit.get(_EVERYWHERE) is True:
        yield "It makes this change at every place in the file that matches."
    old, new = (read.string(edit, name) for name in _EDITS["Edit"])
    if old and new and old.endswith("\n") != new.endswith("\n"):
        if new.endswith("\n"):
            yield "It also adds a line break at the end of the change."
        else:
            yield "It also removes the last line break, which joins the next line to the change."


def _questions(arguments: Record) -> AgentRequest | None:
    asked = [
        offers.Question(
            read.string(question, "question"),
            tuple(map(_option, read.parts(question, "options"))),
            read.string(question, "header"),
            question.get("multiSelect") is True,
        )
        for question in read.parts(arguments, "questions")
    ]
    # An answer names its question by the text, so two questions must not have the same text.
    return offers.questions(*asked) if len({each.text for each in asked}) == len(asked) else None


def _option(option: Record) -> Option:
    about = (read.string(option, name) for name in ("description", "preview"))
    return Option(read.string(option, "label"), "\n".join(filter(None, about)))


def output(given: Record, request: AgentRequest, verdict: Verdict) -> Record:
    decision: Record
    match verdict:
        case Allow():
            decision = {"behavior": "allow"}
        case Deny(reason):
            message = f"{_DENIED} They said: {reason}" if reason.strip() else _DENIED
            decision = {"behavior": "deny", "message": message}
        case Choose():
            chosen = zip(request.questions, offers.labels(verdict, request), strict=True)
            answers = {question.text: ", ".join(labels) for question, labels in chosen}
            # The model could add `annotations`, which would come back as the person's own notes.
            answered = {
                "questions": read.part(given, "tool_input")["questions"],
                "answers": answers,
            }
            decision = {"behavior": "allow", "updatedInput": answered}
    return {"hookSpecificOutput": {"hookEventName": EVENT, "decision": decision}}
