"""As much of Google's generateContent API as Gemini CLI needs."""

import json
import uuid

from tests.live.model import Model, Response, plain


class GeminiModel(Model):
    def say(self, cue, text):
        self.answer(cue, _event({"text": text}))

    def call(self, cue, tool, **arguments):
        """Returns the call's id, which is the cue for what follows the tool's result."""
        call = {"id": f"call_{uuid.uuid4().hex[:12]}", "name": tool, "args": arguments}
        self.answer(cue, _event({"functionCall": call}))
        return call["id"]

    def housekeeping(self, path, request):
        if path.endswith(":streamGenerateContent"):
            return None
        return plain({"totalTokens": 100} | _candidate({"text": "{}"}))

    def newest_input(self, request):
        newest = []
        for content in request["contents"]:
            newest = [] if content["role"] == "model" else [*newest, content]
        return newest


def _candidate(part):
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {"candidates": [candidate], "usageMetadata": usage}


def _event(part):
    body = f"data: {json.dumps(_candidate(part))}\n\n"
    return Response(body, headers={"content-type": "text/event-stream"})
