"""As much of OpenAI's Responses API as Codex needs."""

import json
import uuid

from tests.live.model import Model, stream


class CodexModel(Model):
    title = "Feed dates"

    def say(self, cue, text):
        self.answer(cue, _text(text))

    def housekeeping(self, path, request):
        schema = request.get("text", {}).get("format", {}).get("schema", {})
        if "title" in schema.get("properties", {}):
            return _text(json.dumps({"title": self.title}))
        return None

    def newest_input(self, request):
        newest = []
        for item in request["input"]:
            from_model = item.get("role") == "assistant" or item.get("type", "").endswith("_call")
            newest = [] if from_model else [*newest, item]
        return newest


def _text(text):
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    item = {
        "type": "message",
        "id": f"msg_{uuid.uuid4().hex}",
        "role": "assistant",
        "phase": "final_answer",
        "content": [{"type": "output_text", "text": text}],
    }
    return stream(
        [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]
    )
