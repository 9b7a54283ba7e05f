"""What the island asks of AppKit, against a pretend one with PyObjC's names and Apple's values."""

import sys
from collections import namedtuple
from types import SimpleNamespace
from unittest import mock

import pytest

from yourturn.island import native
from yourturn.island.geometry import Rect

_CONSTANTS = {
    "NSApplicationActivationPolicyAccessory": 1,
    "NSApplicationPresentationFullScreen": 1 << 10,
    "NSStatusWindowLevel": 25,
    "NSWindowCollectionBehaviorCanJoinAllSpaces": 1,
    "NSWindowCollectionBehaviorStationary": 1 << 4,
    "NSWindowCollectionBehaviorIgnoresCycle": 1 << 6,
    "NSWindowCollectionBehaviorFullScreenAuxiliary": 1 << 8,
}
_SELECTORS = {
    "NSApplication": [
        "setActivationPolicy:",
        "currentSystemPresentationOptions",
        "activateIgnoringOtherApps:",
        "hide:",
        "unhideWithoutActivation",
    ],
    "NSPanel": [
        "setCollectionBehavior:",
        "setLevel:",
        "setHidesOnDeactivate:",
        "orderFrontRegardless",
    ],
    "NSScreen": ["frame"],
}
_Frame, _Size = namedtuple("_Frame", "origin size"), namedtuple("_Size", "width height")
VIEW = 0x6000


def instance(kind, *more):
    """As with PyObjC, a selector that it lacks raises AttributeError."""
    selectors = [*_SELECTORS[kind], *more]
    made = mock.Mock(spec=[s.replace(":", "_") for s in (*selectors, "respondsToSelector:")])
    made.respondsToSelector_ = selectors.__contains__
    return made


def screen(x, y, width, height, notch=None):
    made = instance("NSScreen", *["safeAreaInsets"] * (notch is not None))
    made.frame.return_value = _Frame((x, y), _Size(width, height))
    if notch is not None:
        made.safeAreaInsets.return_value = SimpleNamespace(top=notch)
    return made


@pytest.fixture
def mac(monkeypatch):
    mac = SimpleNamespace(application=instance("NSApplication"), screens=[], panel=None)
    kit = SimpleNamespace(
        **_CONSTANTS,
        NSApplication=SimpleNamespace(sharedApplication=lambda: mac.application),
        NSScreen=SimpleNamespace(screens=lambda: mac.screens),
    )
    views = {VIEW: SimpleNamespace(window=lambda: mac.panel), None: None}
    bridge = SimpleNamespace(objc_object=lambda *, c_void_p: views[c_void_p.value])
    monkeypatch.setitem(sys.modules, "AppKit", kit)
    monkeypatch.setitem(sys.modules, "objc", bridge)
    mac.system = native.system("cocoa")
    return mac


def test_it_has_no_dock_icon_and_hands_the_keyboard_back_by_hiding(mac):
    mac.system.activate(True)
    mac.system.activate(False)
    assert mac.application.method_calls == [
        mock.call.setActivationPolicy_(1),
        mock.call.activateIgnoringOtherApps_(True),
        mock.call.hide_(None),
        mock.call.unhideWithoutActivation(),
    ]


@pytest.mark.parametrize("private", [[], ["_setPreventsActivation:"]])
def test_the_panel_is_on_every_space_and_never_activates(mac, private):
    mac.system.keep_on_top(VIEW)  # It has no window yet.
    mac.panel = instance("NSPanel", *private)
    mac.system.keep_on_top(VIEW)
    assert mac.panel.method_calls == [
        mock.call.setCollectionBehavior_(0b1_0101_0001),
        mock.call.setLevel_(25),
        mock.call.setHidesOnDeactivate_(False),
        *[mock.call._setPreventsActivation_(True)] * len(private),
        mock.call.orderFrontRegardless(),
    ]


def test_the_notch_is_that_of_the_screen_that_qt_means(mac):
    mac.screens = [screen(0, 0, 2560, 1440, notch=0), screen(500, -982, 1512, 982, notch=32)]
    assert mac.system.notch(Rect(0, 0, 2560, 1440)) == 0
    assert mac.system.notch(Rect(500, 1440, 1512, 982)) == 32
    mac.screens = [screen(0, 0, 1440, 900)]  # macOS 11.
    assert mac.system.notch(Rect(0, 0, 1440, 900)) == 0


@pytest.mark.skipif(sys.platform != "darwin", reason="it asks the real AppKit")
def test_the_pretend_appkit_agrees_with_the_real_one():
    import AppKit

    assert {name: getattr(AppKit, name) for name in _CONSTANTS} == _CONSTANTS
    for kind, selectors in _SELECTORS.items():
        assert all(map(getattr(AppKit, kind).instancesRespondToSelector_, selectors))
