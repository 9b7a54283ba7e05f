"""The window features that Qt lacks, for each window system. This module does not import Qt."""

import ctypes
import sys
from collections.abc import Mapping
from ctypes import c_char_p, c_int, c_long, c_uint, c_ulong, c_void_p

from yourturn.island.geometry import Rect

# Xlib and XInput 2
_GENERIC_EVENT, _XEVENT_LONGS = 35, 24
_XI_ALL_MASTER_DEVICES, _XI_RAW_BUTTON_PRESS = 1, 15
# user32
_GWL_EXSTYLE = -20
_WS_EX_TOOLWINDOW = 0x80  # Keeps a window out of the taskbar and Alt+Tab.
_WS_EX_NOACTIVATE = 0x0800_0000
_HWND_TOPMOST = -1
_SWP_NOSIZE, _SWP_NOMOVE, _SWP_NOACTIVATE = 0x1, 0x2, 0x10
_SPI_GETCLIENTAREAANIMATION = 0x1042
_ASFW_ANY = -1
_VK_BUTTONS, _IS_DOWN = (1, 2, 4), 0x8000
# shell32
_QUNS_FULL_SCREEN = (2, 3, 4)  # A full-screen program, a game and a presentation.


def environment(platform: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """Returns the environment variables to set before Qt starts."""
    # Without these, Qt activates the application at launch and on every raise.
    if platform == "darwin":
        return {
            "QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM": "1",
            "QT_MAC_SET_RAISE_PROCESS": "0",
        }
    if platform == "win32" or inherited.get("QT_QPA_PLATFORM", "").startswith("offscreen"):
        return {}
    # XWayland is used, since a Wayland window can neither position itself nor refuse the keyboard.
    # OpenGL is off, since it would only cost memory.
    return {"QT_QPA_PLATFORM": "xcb", "QT_XCB_GL_INTEGRATION": "none"}


def has_tray(macos: str, qt: str) -> bool:
    """Returns whether a tray icon is safe. From macOS 27, a click aborts Qt before 6.12.1."""
    major = int(macos.partition(".")[0] or 0)
    return major < 27 or tuple(map(int, qt.split(".")[:3])) >= (6, 12, 1)


class WindowSystem:
    """The default behaviour. Each window system's subclass overrides what it must."""

    # Whether the window bypasses the window manager. It then needs a mask, has to raise itself, and
    # could cover a screen locker.
    bypasses = False
    # Whether Qt reports pointer moves, and clicks outside a menu, to an inactive application.
    hovers = closes_menus = True

    def blends(self) -> bool:
        """Whether a window's transparent pixels show what is behind it.

        If not, as on X11 without a compositor, the island has no shadow and its corners are cut.
        """
        return True

    def animates(self) -> bool:
        """False if the person has asked for less motion."""
        return True

    def notch(self, screen: Rect) -> float:
        """Returns the height of the screen's camera notch, or 0."""
        return 0

    def keep_on_top(self, window: int) -> None:
        """Puts a shown window above the rest, on every desktop, without activating it."""

    def is_filled(self, screen: Rect) -> bool:
        """Returns whether the front window fills the whole screen."""
        return False

    def front_window(self) -> Rect | None:
        """Returns the focused window's rectangle in device pixels, or None if it is unknown."""
        return None

    def activate(self, active: bool) -> None:
        """Lets a window of ours have the keyboard, or gives it back."""

    def is_pressed(self) -> bool:
        """Whether a button of the mouse is down, anywhere."""
        return False

    def clicks(self) -> "XInputClicks | None":
        """Returns a listener for clicks, where a click elsewhere leaves us the keyboard."""
        return None

    def pass_click_on(self) -> None:
        """Lets another process raise a window in response to the click that we received."""


class XInputClicks:
    """Hears each press of a mouse button anywhere on the display, however brief it is.

    It has a connection of its own, whose `descriptor` becomes readable at a press.
    """

    def __init__(self, xlib: ctypes.CDLL) -> None:
        self._xlib, self._xinput = xlib, ctypes.CDLL("libXi.so.6")
        self._display = c_void_p(xlib.XOpenDisplay(None))
        self.descriptor: int = xlib.XConnectionNumber(self._display)
        # From version 2.1 on, raw events also come while another client has grabbed the pointer.
        self._xinput.XIQueryVersion(self._display, ctypes.byref(c_int(2)), ctypes.byref(c_int(2)))

    def listen(self, is_on: bool) -> None:
        bits = (is_on << _XI_RAW_BUTTON_PRESS).to_bytes(4, "little")
        mask = _XIEventMask(_XI_ALL_MASTER_DEVICES, len(bits), bits)
        root = c_ulong(self._xlib.XDefaultRootWindow(self._display))
        self._xinput.XISelectEvents(self._display, root, ctypes.byref(mask), 1)
        self.take()

    def take(self) -> bool:
        """Returns whether a button has been pressed since the last call."""
        self._xlib.XSync(self._display, False)
        event, was_pressed = (c_long * _XEVENT_LONGS)(), False
        while self._xlib.XPending(self._display):
            self._xlib.XNextEvent(self._display, event)
            was_pressed |= c_int.from_buffer(event).value == _GENERIC_EVENT
        return was_pressed


class _XIEventMask(ctypes.Structure):
    _fields_ = (("device", c_int), ("length", c_int), ("bits", c_char_p))


class X11(WindowSystem):
    """Qt 6 does not say whether a compositor runs, so Xlib is asked."""

    bypasses = True

    def __init__(self) -> None:
        self._xlib = xlib = ctypes.CDLL("libX11.so.6")  # Qt has already loaded it.
        xlib.XOpenDisplay.restype = c_void_p
        xlib.XInternAtom.restype = xlib.XGetSelectionOwner.restype = c_ulong
        xlib.XDefaultRootWindow.restype = c_ulong
        xlib.XInternAtom.argtypes = [c_void_p, c_char_p, c_int]
        self._display = c_void_p(xlib.XOpenDisplay(None))
        if self._display:
            name = b"_NET_WM_CM_S%d" % xlib.XDefaultScreen(self._display)
            self._compositor = self._atom(name)
            self._root = c_ulong(xlib.XDefaultRootWindow(self._display))
            # By default Xlib exits on an error, and a window can close while it is being queried.
            self._ignore = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda *_: 0)
            xlib.XSetErrorHandler(self._ignore)

    def blends(self) -> bool:
        if not self._display:
            return False
        return bool(self._xlib.XGetSelectionOwner(self._display, self._compositor))

    def is_filled(self, screen: Rect) -> bool:
        if not (window := self._active()):
            return False
        wanted = self._atom(b"_NET_WM_STATE_FULLSCREEN").value
        # The window's corner is tested, since Qt scales a screen's size but not its origin.
        is_here = screen.contains(*self._corner(window))
        return is_here and wanted in self._numbers(window, b"_NET_WM_STATE")

    def front_window(self) -> Rect | None:
        if not (window := self._active()):
            return None
        width, height = c_uint(), c_uint()
        results = (c_ulong(), c_int(), c_int(), width, height, c_uint(), c_uint())
        self._xlib.XGetGeometry(self._display, window, *map(ctypes.byref, results))
        # While a Wayland window has the focus, XWayland may report a dummy window of one pixel.
        return Rect(*self._corner(window), width.value, height.value) if width.value > 1 else None

    def clicks(self) -> "XInputClicks | None":
        return XInputClicks(self._xlib) if self._display else None

    def _active(self) -> c_ulong:
        active = self._numbers(self._root, b"_NET_ACTIVE_WINDOW") if self._display else []
        return c_ulong(active[0] if active else 0)

    def _corner(self, window: c_ulong) -> tuple[int, int]:
        x, y = c_int(), c_int()
        results = map(ctypes.byref, (x, y, c_ulong()))
        self._xlib.XTranslateCoordinates(self._display, window, self._root, 0, 0, *results)
        return x.value, y.value

    def _atom(self, name: bytes) -> c_ulong:
        return c_ulong(self._xlib.XInternAtom(self._display, name, False))

    def _numbers(self, window: c_ulong, name: bytes) -> list[int]:
        """Returns the value of a window property that lists windows or atoms."""
        bits, count, data = c_int(), c_ulong(), ctypes.POINTER(c_ulong)()
        asked = (self._atom(name), c_long(0), c_long(64), False, c_ulong(0))
        results = map(ctypes.byref, (c_ulong(), bits, count, c_ulong(), data))
        self._xlib.XGetWindowProperty(self._display, window, *asked, *results)
        numbers = list(data[: count.value]) if data and bits.value == 32 else []
        self._xlib.XFree(data)
        return numbers


class MacOS(WindowSystem):
    """Calls AppKit through PyObjC. Qt has already loaded AppKit."""

    hovers = closes_menus = False

    def __init__(self) -> None:
        import AppKit

        self._kit, self._application = AppKit, AppKit.NSApplication.sharedApplication()
        # An accessory has no Dock icon and no menu bar.
        self._application.setActivationPolicy_(AppKit.NSApplicationActivationPolicyAccessory)

    def is_filled(self, screen: Rect) -> bool:
        options = self._application.currentSystemPresentationOptions()
        return bool(options & self._kit.NSApplicationPresentationFullScreen)

    def activate(self, active: bool) -> None:
        if active:
            self._application.activateIgnoringOtherApps_(True)
        else:  # Hiding our application reactivates the previous one.
            self._application.hide_(None)
            self._application.unhideWithoutActivation()

    def is_pressed(self) -> bool:
        return bool(self._kit.NSEvent.pressedMouseButtons())

    def animates(self) -> bool:
        return not self._kit.NSWorkspace.sharedWorkspace().accessibilityDisplayShouldReduceMotion()

    def notch(self, screen: Rect) -> float:
        screens = self._kit.NSScreen.screens()
        for candidate in screens:
            (x, y), (width, height) = candidate.frame()
            # AppKit measures up from the bottom of the first screen, and Qt down from its top.
            same = screen.contains(x + width / 2, screens[0].frame().size.height - y - height / 2)
            if same and candidate.respondsToSelector_("safeAreaInsets"):  # Since macOS 12.
                return float(candidate.safeAreaInsets().top)
        return 0

    def keep_on_top(self, window: int) -> None:
        import objc

        # Qt's window id is an NSView.
        kit, view = self._kit, objc.objc_object(c_void_p=c_void_p(window))
        if view is None or (panel := view.window()) is None:
            return
        panel.setCollectionBehavior_(
            kit.NSWindowCollectionBehaviorCanJoinAllSpaces
            | kit.NSWindowCollectionBehaviorStationary
            | kit.NSWindowCollectionBehaviorIgnoresCycle
            | kit.NSWindowCollectionBehaviorFullScreenAuxiliary
        )
        panel.setLevel_(kit.NSStatusWindowLevel)
        panel.setHidesOnDeactivate_(False)
        # This API is private. The public style mask works only when a panel is created, and Qt
        # creates it.
        if panel.respondsToSelector_("_setPreventsActivation:"):
            panel._setPreventsActivation_(True)
        panel.orderFrontRegardless()


class Windows(WindowSystem):
    closes_menus = False

    def __init__(self) -> None:
        self._user32 = user32 = _library("user32")
        user32.GetWindowLongW.argtypes = [c_void_p, c_int]
        user32.SetWindowLongW.argtypes = [c_void_p, c_int, c_long]
        user32.SetWindowPos.argtypes = [c_void_p, c_void_p, c_int, c_int, c_int, c_int, c_uint]
        user32.SystemParametersInfoW.argtypes = [c_uint, c_uint, c_void_p, c_uint]

    def is_pressed(self) -> bool:
        return any(self._user32.GetAsyncKeyState(button) & _IS_DOWN for button in _VK_BUTTONS)

    def pass_click_on(self) -> None:
        self._user32.AllowSetForegroundWindow(_ASFW_ANY)

    def animates(self) -> bool:
        wanted = c_int(1)
        self._user32.SystemParametersInfoW(_SPI_GETCLIENTAREAANIMATION, 0, ctypes.byref(wanted), 0)
        return bool(wanted.value)

    def is_filled(self, screen: Rect) -> bool:
        state = c_int()
        _library("shell32").SHQueryUserNotificationState(ctypes.byref(state))
        return state.value in _QUNS_FULL_SCREEN

    def keep_on_top(self, window: int) -> None:
        style = self._user32.GetWindowLongW(window, _GWL_EXSTYLE)
        self._user32.SetWindowLongW(
            window, _GWL_EXSTYLE, style | _WS_EX_TOOLWINDOW | _WS_EX_NOACTIVATE
        )
        # Among topmost windows, the last to ask is in front.
        flags = _SWP_NOSIZE | _SWP_NOMOVE | _SWP_NOACTIVATE
        self._user32.SetWindowPos(window, _HWND_TOPMOST, 0, 0, 0, 0, flags)


def _library(name: str) -> ctypes.CDLL:
    if sys.platform == "win32":
        return ctypes.WinDLL(name)
    raise OSError(f"{name} is part of Windows")


def system(qt_platform: str) -> WindowSystem:
    return {"xcb": X11, "cocoa": MacOS, "windows": Windows}.get(qt_platform, WindowSystem)()
