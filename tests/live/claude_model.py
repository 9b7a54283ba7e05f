"""As much of Anthropic's Messages API as Claude Code needs."""

import json
import re
import uuid

from tests.live.model import Model, plain, stream


class ClaudeModel(Model):
    title = "Checkout rounding"

    def say(self, cue, text):
        self.answer(cue, _text(text))

    def call(self, cue, tool, **arguments):
        """Returns the call's id, which is the cue for what follows the tool's result."""
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        self.answer(cue, _message(block, delta, "tool_use"))
        return block["id"]

    def plan_file(self, cue):
        """Where Claude Code has told the model to write its plan, in the request with `cue`."""
        request = next(text for text in self._inputs if cue in text)
        return re.search(r"/\S+/plans/[\w-]+\.md", request)[0]

    def refuse_until(self, cue, reset):
        """A subscription's five-hour allowance is used up until `reset`, in epoch seconds."""
        limit = {"status": "rejected", "representative-claim": "five_hour", "reset": str(reset)}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        error = {"type": "rate_limit_error", "message": "The allowance is used up."}
        self.answer(cue, plain({"type": "error", "error": error}, 429, headers))

    def housekeeping(self, path, request):
        if path != "/v1/messages":
            return plain({"input_tokens": 100})
        if "title" in json.dumps(request.get("output_config")):
            return _text(json.dumps({"title": self.title}))
        return None if request.get("tools") else _text("Nothing to add.")

    def newest_input(self, request):
        newest = []
        for message in request["messages"]:
            newest = [] if message["role"] == "assistant" else [*newest, message]
        return newest


def _text(text):
    return _message({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")


def _message(block, delta, stop_reason):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {
        "type": "message",
        "id": f"msg_{uuid.uuid4().hex}",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    return stream(
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
            {"type": "message_stop"},
        ]
    )
