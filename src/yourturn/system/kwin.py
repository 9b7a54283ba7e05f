"""Runs a script inside KWin, which is the only way to list its windows or to raise one."""

import asyncio
import json
import os
import tempfile
from typing import Any

from yourturn.system import bus

_SCRIPTING = ("org.kde.KWin", "/Scripting", "org.kde.kwin.Scripting")
# A KWin script cannot return a value, so it sends its result back over D-Bus.
_FRAME = """let answer;
try {{ answer = {{value: (() => {{ {script} }})()}}; }}
catch (e) {{ answer = {{error: String(e)}}; }}
callDBus({caller}, "/", "org.yourturn.Script", "{name}", JSON.stringify(answer));
"""


async def run(address: str, script: str) -> Any:
    """Runs `script` as the body of a function and returns its value, with no timeout."""
    from dbus_fast import Message

    session, name = bus.at(address), f"yourturn{os.urandom(8).hex()}"
    link, answers = await session.link(), asyncio.Queue[str]()

    def on_message(message: Message) -> Message | None:
        if message.member != name:
            return None
        answers.put_nowait(message.body[0])
        return Message.new_method_return(message)

    link.add_message_handler(on_message)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".js") as file:
        file.write(_FRAME.format(script=script, caller=json.dumps(link.unique_name), name=name))
        file.flush()
        try:
            await session.call(bus.Method(*_SCRIPTING, "loadScript"), "ss", [file.name, name])
            await session.call(bus.Method(*_SCRIPTING, "start"))
            answer = json.loads(await answers.get())
        finally:
            link.remove_message_handler(on_message)
            # The reply is not awaited, since KWin itself may be hanging.
            await link.send(Message(*_SCRIPTING, "unloadScript", signature="s", body=[name]))
    if "error" in answer:
        raise bus.BusError(answer["error"])
    return answer.get("value")
