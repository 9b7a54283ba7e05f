"""As much of OpenAI's Chat Completions API as Copilot CLI, OpenCode, pi and Qwen Code need."""

import json
import uuid

from tests.live.model import Model, Response, plain


class ChatModel(Model):
    title = "Shelf labels"

    def say(self, cue, text):
        self.answer(cue, _chunks({"content": text}, "stop"))

    def call(self, cue, tool, **arguments):
        """Returns the call's id, which is the cue for what follows the tool's result."""
        function = {"name": tool, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function"}
        self.answer(cue, _chunks({"tool_calls": [call | {"function": function}]}, "tool_calls"))
        return call["id"]

    def housekeeping(self, path, request):
        if request.get("tools"):
            return None
        if request.get("stream"):
            return _chunks({"content": self.title}, "stop")
        message = {"role": "assistant", "content": self.title}
        return plain({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def newest_input(self, request):
        newest = []
        for message in request["messages"]:
            newest = [] if message["role"] == "assistant" else [*newest, message]
        return newest


def _chunks(delta, reason):
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk", "created": 0}
    head["model"] = "scripted"
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    chunks = [
        head | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]
    body = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
    return Response(body, headers={"content-type": "text/event-stream"})
