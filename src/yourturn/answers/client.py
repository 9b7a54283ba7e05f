"""The hook's side of the channel."""

import json

from yourturn.answers import channel, trust
from yourturn.answers.address import MAX_LINE_BYTES
from yourturn.providers.claude import hook


def ask(address: str, given: bytes) -> bytes:
    """Waits for the output that the monitor sends. It is empty if there is no verdict."""
    record = json.loads(given)
    if not (isinstance(record, dict) and hook.request_of(record)):
        return b""
    stream, monitor = channel.connect(address)
    with stream:
        if not trust.is_trusted_monitor(monitor):
            return b""
        stream.write(json.dumps(record).encode() + b"\n")
        stream.flush()
        output = stream.readline(2 * MAX_LINE_BYTES)
    return output if output.endswith(b"\n") else b""
