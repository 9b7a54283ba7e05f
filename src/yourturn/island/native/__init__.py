"""What Qt leaves to each window system. These modules need no Qt."""

from __future__ import annotations

from collections.abc import Mapping

from yourturn.island.native.system import System


def environment(platform: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables to set before Qt starts."""
    if platform == "darwin":  # Or Qt activates the application at launch and on every raise.
        return {
            "QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM": "1",
            "QT_MAC_SET_RAISE_PROCESS": "0",
        }
    if platform == "win32" or inherited.get("QT_QPA_PLATFORM", "").startswith("offscreen"):
        return {}
    # A Wayland window can neither place itself nor refuse the keyboard, so XWayland it is.
    # OpenGL would only cost memory.
    return {"QT_QPA_PLATFORM": "xcb", "QT_XCB_GL_INTEGRATION": "none"}


def system(qt_platform: str) -> System:
    if qt_platform == "xcb":
        from yourturn.island.native.x11 import X11

        return X11()
    if qt_platform == "cocoa":
        from yourturn.island.native.macos import MacOS

        return MacOS()
    if qt_platform == "windows":
        from yourturn.island.native.windows import Windows

        return Windows()
    return System()
