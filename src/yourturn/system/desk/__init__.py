"""What the desktop can tell of the person. It may not know."""

from yourturn.system.desk.presence import look, prepare
from yourturn.system.desk.quiet import desktop_is, do_not_disturb
from yourturn.system.desk.screen_lock import ScreenLock
from yourturn.system.desk.values import Desk, Front

__all__ = ["Desk", "Front", "ScreenLock", "desktop_is", "do_not_disturb", "look", "prepare"]
