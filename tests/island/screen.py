"""The island as a person meets it: a window on an X display, seen by its pixels and clicked.

screen = Screen(desktop.env)
screen.wait_for_card()
screen.click_main()
screen.wait_until_gone()
"""

import os
import re
import subprocess
import time
from itertools import groupby

from tests.support.waiting import until
from yourturn.island import card, layout, page, rows
from yourturn.island.geometry import Rect
from yourturn.island.panel import ARMING_DELAY, BUTTON_HEIGHT
from yourturn.island.theme import THEMES, ColorRole

# For `require(**PROGRAMS)`.
PROGRAMS = {"xdotool": "xdotool", "convert": "imagemagick", "xclip": "xclip"}
TIMEOUT = 30  # seconds

_MAIN_COLOURS = {theme[ColorRole.MAIN_BUTTON] for theme in THEMES.values()}
_ALLOW_COLOURS = {theme[ColorRole.APPROVAL] for theme in THEMES.values()}
_SURFACES = {theme[ColorRole.SURFACE] for theme in THEMES.values()}
_PROBE = card.MARGIN + 14  # A column that crosses the main button, left of its label.


class Screen:
    """`env` names the display. Places and sizes are in points, of `scale` pixels each."""

    def __init__(self, env, scale=1):
        self._scale = scale
        self._env = {"PATH": os.environ["PATH"], **env}

    def xdotool(self, *args):
        return self.run("xdotool", *args).decode().strip()

    def find(self, name):
        """Where the visible window with this name is, or None."""
        search = ("search", "--onlyvisible", "--name", f"^{name}$")
        shell = self.xdotool(*search, "getwindowgeometry", "--shell")
        numbers = re.findall(r"^(?:X|Y|WIDTH|HEIGHT)=(-?\d+)", shell, re.MULTILINE)
        return Rect(*(int(n) // self._scale for n in numbers)) if numbers else None

    def window(self):
        return self.find("yourturn island")

    def pixels(self, rect):
        """The colour of each pixel there, row by row, as #rrggbb."""
        crop = "{2}x{3}+{0}+{1}".format(*self._in_pixels(*rect))
        data = self.run("import", "-silent", "-window", "root", "-crop", crop, "-depth", 8, "rgb:-")
        return [f"#{data[at : at + 3].hex()}" for at in range(0, len(data), 3)]

    def main_button(self):
        """A point on a card's return action, once that is fully drawn, or None."""
        return self._button(_MAIN_COLOURS, card.WIDTH)

    def allow_button(self):
        """The same for Allow, on a card or a page, if it is enabled."""
        return self._button(_ALLOW_COLOURS, card.WIDTH, page.WIDTH)

    def wait_for_allow(self):
        self.point(0, 0)
        return until(self.allow_button, "Allow on the island")

    def _button(self, colours, *widths):
        window = self.window()
        if not window or window.width not in widths:
            return None
        x, y = window.x + _PROBE, window.y
        for colour, run in groupby(self.pixels(Rect(x, y, 1, window.height))[:: self._scale**2]):
            length = len(list(run))
            if colour in colours and length >= BUTTON_HEIGHT - 6:
                return x, y + length // 2
            y += length
        return None

    def wait_for_card(self):
        """Waits for a card that has a return action, and returns the window's rectangle."""
        self.wait_for_main_button()
        return self.window()

    def wait_for_pill(self):
        return self._unfolded(lambda window: window.height == layout.PILL_HEIGHT, "the pill")

    def wait_for_list(self):
        return self._unfolded(lambda window: window.width == rows.WIDTH, "the list")

    def wait_for_page(self):
        return self._unfolded(lambda window: window.width == page.WIDTH, "a page")

    def open_page(self):
        """Opens that of the card in front, and returns the window's rectangle."""
        x, y = self.wait_for_main_button()
        self.click(x, y - BUTTON_HEIGHT / 2 - 10 - card.SHOW_ALL_HEIGHT / 2)
        return self.wait_for_page()

    def text_area(self):
        """The part of an open page that is sure to be its text's."""
        window = self.wait_for_page()
        return Rect(window.x + 16, window.y + 90, page.TEXT_WIDTH - 12, window.height - 186)

    def copy_page(self):
        """Clicks the page's Copy button, and returns the clipboard's text."""
        window = self.wait_for_page()
        self.click(window.right - 140, window.y + layout.HEADER_HEIGHT + 10)
        return self.clipboard()

    def clipboard(self):
        return self.run("xclip", "-out", "-selection", "clipboard").decode()

    def wait_until_gone(self):
        until(lambda: not self.window(), "the island leave")

    def click_main(self):
        self.press(*self.wait_for_main_button())

    def click_snooze(self):
        self.press(*self.side_button(1.5))

    def click_dismiss(self):
        self.press(*self.side_button(0.5))

    def side_button(self, from_the_right):
        x, y = self.wait_for_main_button()
        return x - _PROBE + card.WIDTH - card.MARGIN - from_the_right * card.SIDE_BUTTON_WIDTH, y

    def point(self, x, y):
        self.xdotool("mousemove", *self._in_pixels(x, y))

    def press(self, x, y):
        """Clicks as a person does, who has first seen what is there. Anything sooner is ignored."""
        time.sleep(ARMING_DELAY)
        self.click(x, y)

    def click(self, x, y, button=1):
        self.xdotool("mousemove", *self._in_pixels(x, y), "click", button)

    def run(self, *command):
        arguments = list(map(str, command))
        return subprocess.run(arguments, env=self._env, capture_output=True, timeout=TIMEOUT).stdout

    def _in_pixels(self, *points):
        return [int(each) * self._scale for each in points]

    def _unfolded(self, fits, what):
        """The window has its size at once, but takes clicks only as far as it is drawn."""

        def drawn():
            if (window := self.window()) and fits(window):
                foot = self.pixels(Rect(window.centre[0], window.bottom - 3, 1, 1))
                return window if _SURFACES.intersection(foot) else None
            return None

        return until(drawn, what)

    def wait_for_main_button(self):
        self.xdotool("mousemove", 0, 0)  # A button changes colour under the pointer.
        return until(self.main_button, "a card on the island")
