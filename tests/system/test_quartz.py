"""The desk on macOS, against a pretend Quartz with PyObjC's names and Apple's values."""

import contextlib
import importlib.util
import sys
from types import SimpleNamespace

import pytest

from yourturn.jump.plan import Plan, Precision
from yourturn.monitor.focus import Focus
from yourturn.system.desktop_state import DesktopState, Foreground

_CONSTANTS = {
    "kCGAnyInputEventType": 2**32 - 1,
    "kCGEventLeftMouseUp": 2,
    "kCGEventRightMouseUp": 4,
    "kCGEventKeyDown": 10,
    "kCGEventFlagsChanged": 12,
    "kCGEventSourceStateHIDSystemState": 1,
    "kCGWindowListOptionOnScreenOnly": 1,
    "kCGWindowListExcludeDesktopElements": 16,
    "kCGNullWindowID": 0,
    **{
        f"kCGWindow{key}": f"kCGWindow{key}"
        for key in ("Alpha", "Bounds", "Layer", "Number", "OwnerPID")
    },
}
# Each pid's bundle and activation policy. A process that is no app is not listed.
_APPS = {1: ("iterm", 0), 2: ("safari", 0), 3: ("dimmer", 1), 4: (None, 2), 5: ("hidden iterm", 1)}
ITERM, SAFARI, DIMMER, BORDERS, HIDDEN_ITERM, SERVER = range(1, 7)


def window(pid, layer=0, alpha=1.0, height=600):
    facts = {"OwnerPID": pid, "Number": 100 + pid, "Layer": layer, "Alpha": alpha}
    return {f"kCGWindow{k}": v for k, v in (facts | {"Bounds": {"Height": height}}).items()}


def _running(pid):
    bundle, policy = _APPS.get(pid, (None, None))
    app = SimpleNamespace(bundleIdentifier=lambda: bundle, activationPolicy=lambda: policy)
    return app if pid in _APPS else None


@pytest.fixture
def mac(monkeypatch):
    mac = SimpleNamespace(session={}, windows=[], since={})
    modules = {
        "objc": SimpleNamespace(autorelease_pool=contextlib.nullcontext),
        "AppKit": SimpleNamespace(
            NSApplicationActivationPolicyRegular=0,
            NSRunningApplication=SimpleNamespace(runningApplicationWithProcessIdentifier_=_running),
        ),
        "Quartz": SimpleNamespace(
            **_CONSTANTS,
            CGSessionCopyCurrentDictionary=lambda: mac.session,
            CGWindowListCopyWindowInfo=lambda options, relative_to: mac.windows,
            CGEventSourceSecondsSinceLastEventType=lambda _, kind: mac.since.get(kind, 99.0),
        ),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    spec = importlib.util.find_spec("yourturn.system.desktop_state.quartz")
    spec.loader.exec_module(quartz := importlib.util.module_from_spec(spec))
    mac.read_desktop_state = quartz.read_desktop_state
    return mac


def test_the_idle_time_the_lock_and_the_window_in_front(mac):
    mac.windows = [window(SERVER, layer=24, height=37), window(ITERM), window(SAFARI)]
    mac.since = {2**32 - 1: 0.5, 10: 2.0, 12: 7.0}
    assert mac.read_desktop_state() == DesktopState(
        0.5, False, Foreground((101,), 2.0, 7.0, frozenset({"iterm"}))
    )
    mac.session = {"CGSSessionScreenIsLocked": True}
    assert mac.read_desktop_state().locked
    mac.session = None
    assert mac.read_desktop_state() == DesktopState()


@pytest.mark.parametrize(
    ("windows", "is_asked"),
    [
        pytest.param([window(BORDERS), window(ITERM)], True, id="under a border"),
        pytest.param([window(DIMMER), window(ITERM)], True, id="under a menu bar app's window"),
        pytest.param([window(SAFARI, alpha=0), window(ITERM)], True, id="under a clear window"),
        pytest.param([window(SAFARI, layer=3), window(ITERM)], True, id="under a floating video"),
        pytest.param([window(ITERM, layer=3), window(SAFARI)], True, id="dropped down"),
        pytest.param([window(BORDERS)], True, id="in doubt"),
        pytest.param(None, True, id="with no list"),
        pytest.param([window(BORDERS), window(SAFARI), window(ITERM)], False, id="behind"),
        pytest.param([window(ITERM, 25, height=24), window(SAFARI)], False, id="in the menu bar"),
    ],
)
def test_the_terminal_is_asked_unless_another_app_surely_has_the_keyboard(mac, windows, is_asked):
    mac.windows = windows
    plans = {"shop": Plan(Precision.PANE, "", focus_pid=7, exact=True, app="iterm")}
    assert (
        bool(Focus().find(plans, mac.read_desktop_state().front, 0, lambda ref: True)) is is_asked
    )


def test_a_terminal_that_keeps_out_of_the_dock_counts(mac):
    mac.windows = [window(HIDDEN_ITERM), window(SAFARI)]
    assert not mac.read_desktop_state().front.rules_out("hidden iterm")


@pytest.mark.skipif(sys.platform != "darwin", reason="it asks the real Quartz")
def test_the_pretend_quartz_agrees_with_the_real_one():
    import Quartz

    from yourturn.system.desktop_state import quartz

    assert {name: getattr(Quartz, name) for name in _CONSTANTS} == _CONSTANTS
    assert quartz.read_desktop_state().locked in (None, False, True)
