"""As much of OpenAI's Responses API as Codex needs."""

import json
import uuid
from dataclasses import replace

from tests.live.model import Model, stream

REVIEW = "an automatic review"


class CodexModel(Model):
    title = "Feed dates"

    def say(self, cue, text):
        self.answer(cue, _text(text))

    def say_with_usage(self, cue, text, *windows):
        """As to a subscriber. A window is its length in minutes, its percentage and its reset."""
        names = ("window-minutes", "used-percent", "reset-at")
        headers = {
            f"x-codex-{slot}-{name}": str(value)
            for slot, window in zip(("primary", "secondary"), windows, strict=False)
            for name, value in zip(names, window, strict=True)
        }
        response = _text(text)
        self.answer(cue, replace(response, headers=response.headers | headers))

    def ask_to_run(self, cue, command):
        """Runs `command` outside the sandbox, which takes an approval."""
        outside = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return self.run(cue, cmd=command, **outside)

    def run(self, cue, **options):
        return self._use_tool(cue, "exec_command", options)

    def add_file(self, cue, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+Poetry\n*** End Patch"
        return self.patch(cue, patch)

    def patch(self, cue, patch):
        return self._use_tool(cue, "apply_patch", patch)

    def _use_tool(self, cue, tool, argument):
        """Returns the call's id, which is the cue for what follows the tool's result."""
        call, script = _id("call"), f"text(await tools.{tool}({json.dumps(argument)}));"
        self.answer(cue, _call("custom_tool_call", call_id=call, name="exec", input=script))
        return call

    def delegate(self, cue, name, task):
        arguments = json.dumps({"task_name": name, "message": task})
        spawn = {"name": "spawn_agent", "namespace": "collaboration", "arguments": arguments}
        self.answer(cue, _call("function_call", **spawn))

    def wait_for_review(self):
        self.wait_for(REVIEW)

    def allow(self):
        """Answers as the automatic reviewer."""
        verdict = {"risk_level": "low", "user_authorization": "high", "outcome": "allow"}
        self.say(REVIEW, json.dumps({**verdict, "rationale": "It was asked for."}))

    def housekeeping(self, path, request):
        if "title" in _wanted_fields(request):
            return _text(json.dumps({"title": self.title}))
        return None

    def newest_input(self, request):
        if "risk_level" in _wanted_fields(request):
            return REVIEW  # It quotes the conversation, with every cue in it.
        newest = []
        for item in request["input"]:
            from_model = item.get("role") == "assistant" or item.get("type", "").endswith("_call")
            newest = [] if from_model else [*newest, item]
        return newest


def _wanted_fields(request):
    return request.get("text", {}).get("format", {}).get("schema", {}).get("properties", {})


def _text(text):
    content = [{"type": "output_text", "text": text}]
    message = {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
    return _response({"id": _id("msg"), **message})


def _call(kind, **fields):
    return _response({"type": kind, "id": _id("fc"), "call_id": _id("call"), **fields})


def _response(item):
    response = {"id": _id("resp")}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return stream(
        [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]
    )


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"
