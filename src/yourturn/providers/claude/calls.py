"""A tool call in a Claude Code transcript, which a dialog may be about."""

from msgspec import Struct

from yourturn.model import Need
from yourturn.providers import records as read
from yourturn.providers import tools
from yourturn.providers.markdown import excerpt
from yourturn.providers.passages import Passage, Questions, Text, ToolCall
from yourturn.providers.records import Record
from yourturn.structs import replace
from yourturn.terms import NeedKind
from yourturn.text import plain

_ASKING_TOOLS = {"AskUserQuestion": NeedKind.QUESTION, "ExitPlanMode": NeedKind.APPROVAL}
_DELEGATING_TOOLS = ("Agent", "Task")
_STOPPING_TOOLS = ("TaskStop", "KillShell", "KillBash")


class ToolUse(Struct, frozen=True):
    """A tool call that has not ended, as far as the transcript shows."""

    id: str
    at: float
    preview: str
    asks: NeedKind | None
    options: tuple[str, ...] = ()
    # True if it starts a subagent, whose own transcript has any call that wants approval.
    delegates: bool = False
    stops: str = ""  # The id of the background work that the call stops.
    mcp: str = ""  # Its server and name, if an MCP server runs it.
    goal: str = ""  # The goal that the call proposes.
    has_begun: bool = False

    @property
    def text_id(self) -> str:
        return f"{self.id} at {self.at}"

    def shown_on(self, dialog: Need) -> Need:
        dialog = replace(dialog, text_id=self.text_id)
        is_plan = self.asks is NeedKind.APPROVAL
        return replace(dialog, preview=self.preview, options=self.options, is_plan=is_plan)


def tool_use(block: Record, at: float) -> ToolUse:
    name, tool = read.string(block, "id"), read.string(block, "name")
    arguments = read.part(block, "input")
    if asks := _ASKING_TOOLS.get(tool):
        text = read.questions(arguments) or read.optional(read.string, arguments, "plan")
        return ToolUse(name, at, excerpt(text), asks, tools.options(arguments))
    call = ToolUse(name, at, tools.subject(tool, arguments), None, mcp=tools.mcp_name(tool))
    if tool == "ProposeGoal":
        return replace(call, goal=plain(read.optional(read.string, arguments, "condition")))
    if tool in _STOPPING_TOOLS:
        return replace(call, stops=str(arguments.get("task_id") or arguments.get("shell_id")))
    return replace(call, delegates=True) if tool in _DELEGATING_TOOLS else call


def passage_of(block: Record, at: float) -> Passage:
    call, arguments = tool_use(block, at), read.part(block, "input")
    if call.asks is NeedKind.QUESTION:
        return Questions(call.text_id, "", arguments)
    if call.asks:
        return Text(call.text_id, read.optional(read.string, arguments, "plan"))
    if call.goal:
        return Text(call.text_id, f"Goal: {read.string(arguments, 'condition')}")
    return ToolCall(call.text_id, call.id, read.string(block, "name"), arguments)
