"""macOS: the exact pane of iTerm2, Terminal and Ghostty, and of any other terminal the app."""

import re

from yourturn.jump import automation
from yourturn.jump.plan import Precision, run
from yourturn.jump.system import ObstacleError, Seat, System
from yourturn.jump.terminals import Place
from yourturn.structs import replace
from yourturn.system.bundles import Bundle

ITERM = Bundle("com.googlecode.iterm2", "iTerm2")
TERMINAL = Bundle("com.apple.Terminal", "Terminal")
GHOSTTY = Bundle("com.mitchellh.ghostty", "Ghostty")
_FIELD, _ROW = "\x1f", "\x1e"

# `look` answers in rows of name, tty, focus, folder and title. `select` takes such a name. All that
# varies is an argument, never script text. An app that is not running would be started by `tell`.
_FRAME = """\
on run {verb, wanted}
  set {gap, ending, answer} to {character id 31, character id 30, ""}
  if application id "%(bundle)s" is running then
    tell application id "%(bundle)s"
%(body)s
    end tell
  end if
  if verb is "select" then error "yourturn: its terminal has closed"
  return answer
end run"""
# Windows go by id, as raising one renumbers them. A hidden one may fail when asked for its tabs.
_TERMINAL = """\
      set windowIds to id of every window
      repeat with i from 1 to count of windowIds
        set ttys to {}
        try
          set w to window id (item i of windowIds)
          set ttys to tty of every tab of w
        end try
        repeat with j from 1 to count of ttys
          if item j of ttys is wanted then
            if verb is "select" then
              if miniaturized of w then set miniaturized of w to false
              set selected of tab j of w to true
              set frontmost of w to true
              activate
              return ""
            end if
            set isFront to frontmost and (frontmost of w) and (selected of tab j of w)
            set itsTitle to custom title of tab j of w
            return wanted & gap & wanted & gap & isFront & gap & gap & itsTitle
          end if
        end repeat
      end repeat"""
_ITERM = """\
      set windowIds to id of every window
      repeat with i from 1 to count of windowIds
        set ttys to {}
        try
          set w to window id (item i of windowIds)
          set ttys to tty of every session of every tab of w
        end try
        repeat with j from 1 to count of ttys
          repeat with k from 1 to count of (item j of ttys)
            if item k of (item j of ttys) is wanted then
              if verb is "select" then
                if miniaturized of w then set miniaturized of w to false
                select session k of tab j of w
                select tab j of w
                select w
                activate
                return ""
              end if
              set isFront to false
              try
                set isFront to frontmost and (tty of current session of current window is wanted)
              end try
              set itsTitle to name of session k of tab j of w
              return wanted & gap & wanted & gap & isFront & gap & gap & itsTitle
            end if
          end repeat
        end repeat
      end repeat"""
# Up to 1.3.1 a terminal has no tty.
_GHOSTTY = """\
      set paneIds to id of every terminal
      if verb is "select" then
        if paneIds contains {wanted} then
          focus (first terminal whose id is wanted)
          activate
          return ""
        end if
      else
        set {frontId, ttys} to {"", {}}
        try
          if frontmost then set frontId to id of focused terminal of selected tab of front window
        end try
        try
          set ttys to tty of every terminal
        end try
        set itsFolders to working directory of every terminal
        set itsTitles to name of every terminal
        repeat with i from 1 to count of paneIds
          set {itsId, itsTty} to {item i of paneIds, ""}
          if i <= (count of ttys) then set itsTty to item i of ttys
          set answer to answer & itsId & gap & itsTty & gap & (itsId is frontId) & gap
          set answer to answer & (item i of itsFolders) & gap & (item i of itsTitles) & ending
        end repeat
      end if"""
SCRIPTS = {
    app: _FRAME % {"bundle": app.id, "body": body}
    for app, body in ((TERMINAL, _TERMINAL), (ITERM, _ITERM), (GHOSTTY, _GHOSTTY))
}


def pane(seat: Seat, project: str, system: System) -> list[Place]:
    bundle = _app_of(seat, system)
    app = next((app for app in SCRIPTS if bundle and bundle.id == app.id), None)
    if not (app and seat.tty):
        return []
    place = Place(app.name, Precision.PANE, (), no_other_tab=True, raises=True, app=app.id)
    select = ("osascript", "-e", SCRIPTS[app], "select")
    if (answer := automation.tell(app, SCRIPTS[app], ("look", seat.tty), system)) is None:
        return [replace(place, steps=(run(*select, seat.tty),))]  # A click will plan afresh.
    rows = [row for line in answer.split(_ROW) if len(row := line.split(_FIELD, 4)) == 5]
    if any(tty.startswith("/dev/") for _, tty, *_ in rows):
        rows = [row for row in rows if row[1] == seat.tty]
    elif len(rows) > 1:
        rows = [row for row in rows if row[3] and system.same_place(row[3], seat.cwd or project)]
        if len(rows) != 1:
            reason = f"{len(rows) or 'none'} of its tabs are in that folder"
            raise ObstacleError(f"this {app.name} does not say which tab has a tty, and {reason}")
        place = replace(place, doubt=f"this {app.name} knows a tab only by its folder")
    if not rows:
        raise ObstacleError(f"no tab of {app.name} has {seat.tty}; it may have been closed")
    name, _, focused, _, title = rows[0]
    title = re.sub(r" \([^()]*\)$", "", title) if app == ITERM else title  # The job's name.
    return [replace(place, steps=(run(*select, name),), focused=focused == "true", title=title)]


def find(seat: Seat, project: str, system: System) -> list[Place]:
    if not (app := _app_of(seat, system)):
        return []
    front = system.ask("lsappinfo", "front").strip()
    answer = system.ask("lsappinfo", "info", "-only", "bundleid", front) if front else ""
    focused = f'"{app.id}"' in answer if answer else None
    return [Place(app.name, Precision.APP, (run("open", "-b", app.id),), focused, app=app.id)]


def _app_of(seat: Seat, system: System) -> Bundle | None:
    """Its variable comes last: it goes stale, and some programs' variables cannot be read."""
    if system.platform != "darwin":
        return None
    for ancestor in seat.ancestors:
        if ancestor.name.startswith("iTermServer"):  # It lies outside the app, and may outlive it.
            return ITERM
        if not (seat.tty and ancestor.tty == seat.tty) and (app := system.bundle(ancestor.exe)):
            return app
    name = seat.environ.get("__CFBundleIdentifier", "")
    return Bundle(name, name.rpartition(".")[2]) if name else None
