"""Which cases apply to which agent, and which of them share one start of it."""

import pytest

from tests.live.chat_model import ChatModel
from tests.live.claude import Claude
from tests.live.claude_model import ClaudeModel
from tests.live.codex import Codex, CodexWithoutDaemon
from tests.live.codex_model import CodexModel
from tests.live.copilot import Copilot
from tests.live.further.agents import (
    ClineWithHub,
    Grok,
    Kilo,
    Kimi,
    OhMyPi,
    OpenCode2,
    SideJobModel,
    Vibe,
)
from tests.live.gemini import Gemini
from tests.live.gemini_model import GeminiModel
from tests.live.matrix import cases
from tests.live.matrix.alerts import Alerts
from tests.live.matrix.scene import Scene
from tests.live.opencode import OpenCode
from tests.live.pi import Pi
from tests.live.qwen import Qwen

AGENTS = {
    "claude": (Claude, ClaudeModel),
    "codex": (Codex, CodexModel),
    "codex_no_daemon": (CodexWithoutDaemon, CodexModel),
    "copilot": (Copilot, ChatModel),
    "gemini": (Gemini, GeminiModel),
    "opencode": (OpenCode, ChatModel),
    "pi": (Pi, ChatModel),
    "qwen": (Qwen, ChatModel),
    "cline": (ClineWithHub, SideJobModel),
    "grok": (Grok, SideJobModel),
    "kilo": (Kilo, SideJobModel),
    "kimi": (Kimi, SideJobModel),
    "omp": (OhMyPi, SideJobModel),
    "opencode2": (OpenCode2, SideJobModel),
    "vibe": (Vibe, SideJobModel),
}

# Each line is one test, in which a case hands its running agent on to the next if it can.
# `slow` follows the dialogs, because it makes Cline and Kimi Code stop asking.
# No case declines a Codex plan, because that changes neither a file nor the title.
GROUPS = [
    "turn approval edit slow quit",
    "esc new kill",
    "headless stay",
    "close resume",
    "abandon",
    "crash",
    "death",
    "two restart",
    "together",
]

# A case that maps to None is left out, and one that maps to a name is replaced by that case.
EXCEPTIONS = {
    # Codex's daemon and Cline's hub keep a dialog waiting when its terminal has gone.
    "codex": {"abandon": None, "crash": None},
    "cline": {"abandon": None, "crash": None},
    # OpenCode 2 records a dialog nowhere, and does not put it in the title.
    "opencode2": dict.fromkeys(["approval", "edit", "abandon", "crash"]),
    # pi asks for no approvals, and its /new leaves no trace until the next prompt.
    "pi": dict.fromkeys(["approval", "edit", "abandon", "crash", "new"]),
    # Its title goes on saying that it needs the person until the approved tool has ended.
    "omp": {"approval": "approval_until_done"},
}


# Only of these can it be known that an end in the middle of a turn was not the person's wish.
# Vibe is not among them: when its interface is killed, its server exits in an orderly way.
RECORD_A_CLEAN_EXIT = {"claude", "codex_no_daemon", "copilot", "grok", "omp", "qwen"}


def rows(groups_by_agent):
    """The parameters `name` and `group` of a test, for the cases that apply."""
    for name, groups in groups_by_agent.items():
        for group in groups:
            chosen = [EXCEPTIONS.get(name, {}).get(case, case) for case in group.split()]
            if chosen := list(filter(None, chosen)):
                yield pytest.param(name, chosen, id="-".join([name, *chosen]))


def play(name, group, home, project, tmux, desktop):
    """Returns a report on each case that failed."""
    agent, model = AGENTS[name]
    with model() as model, Alerts(home, desktop) as alerts:
        scene = Scene(agent(home, tmux, model), project, alerts, name in RECORD_A_CLEAN_EXIT)
        return scene.play([getattr(cases, case) for case in group])
