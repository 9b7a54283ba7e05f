"""macOS: the terminals' AppleScripts, the exact pane of Terminal and Ghostty, and any other app."""

from typing import NamedTuple

from yourturn.jump import automation
from yourturn.jump.plan import Precision, run
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import Place, tty_owners
from yourturn.model import Ancestor
from yourturn.structs import replace
from yourturn.system.bundles import Bundle

ITERM = Bundle("com.googlecode.iterm2", "iTerm2")
TERMINAL = Bundle("com.apple.Terminal", "Terminal")
GHOSTTY = Bundle("com.mitchellh.ghostty", "Ghostty")
CMUX = Bundle("com.cmuxterm.app", "cmux")
_FIELD, _ROW = "\x1f", "\x1e"

# The frame of every script. The verb "look" returns rows of name, tty, focus, folder and title, and
# "select" takes one of those names. Everything that varies is passed as an argument, never as
# script text. The script checks that the app is running, since `tell` would start it.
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
# Windows are addressed by id, since raising one renumbers them. A hidden window may fail when it is
# asked for its tabs.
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
# A name such as %5 is the id of a `tmux -CC` pane. Several tabs may have the same id.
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
            set itsName to item k of (item j of ttys)
            if wanted starts with "%" then
              try
                tell session k of tab j of w
                  set itsName to "%" & (variable named "tmuxWindowPane")
                end tell
              end try
            end if
            if itsName is wanted then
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
                set frontId to unique id of current session of current window
                set isFront to frontmost and (frontId is (unique id of session k of tab j of w))
              end try
              set itsTitle to name of session k of tab j of w
              set answer to answer & wanted & gap & wanted & gap & isFront & gap & gap & itsTitle
              if not (wanted starts with "%") then return answer
              set answer to answer & ending
            end if
          end repeat
        end repeat
      end repeat"""
# Before Ghostty 1.4 a terminal has no `tty` property. cmux's scripting dictionary follows Ghostty's
# (manaflow-ai/cmux#1826).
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
    for app, body in ((TERMINAL, _TERMINAL), (ITERM, _ITERM), (GHOSTTY, _GHOSTTY), (CMUX, _GHOSTTY))
}


class Tab(NamedTuple):
    """A row of a script's answer."""

    name: str
    tty: str
    focused: bool | None = None
    folder: str = ""
    title: str = ""


def list_tabs(app: Bundle, wanted: str, system: System) -> list[Tab]:
    """Lists the app's tabs. Until consent is given, the wanted tab is assumed to exist."""
    if (answer := automation.run_script(app, SCRIPTS[app], ("look", wanted), system)) is None:
        return [Tab(wanted, wanted)]  # A click plans the return again, and then asks for consent.
    rows = [row for line in answer.split(_ROW) if len(row := line.split(_FIELD, 4)) == 5]
    return [Tab(name, tty, focus == "true", *rest) for name, tty, focus, *rest in rows]


def by_script(app: Bundle, tab: Tab) -> Place:
    step = run("osascript", "-e", SCRIPTS[app], "select", tab.name)
    place = Place(app.name, Precision.PANE, (step,), tab.focused, no_other_tab=True, raises=True)
    return replace(place, app=app.id, title=tab.title)


def by_link(app: Bundle, link: str, unconfirmed: str) -> Place:
    """Returns a pane that a link opens in this app, even if another app claims the scheme."""
    step = run("open", "-b", app.id, link)
    return Place(
        app.name, Precision.PANE, (step,), raises=True, app=app.id, unconfirmed=unconfirmed
    )


def no_tab(app: Bundle, tty: str) -> LookupFailedError:
    return LookupFailedError(f"no tab of {app.name} has {tty}; it may have been closed")


def pane(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    bundle = app_of(proc, system)
    app = next((app for app in (TERMINAL, GHOSTTY) if bundle and bundle.id == app.id), None)
    if not (app and proc.tty):
        return []
    tabs, caveat = list_tabs(app, proc.tty, system), ""
    if any(tab.tty.startswith("/dev/") for tab in tabs):
        tabs = [tab for tab in tabs if tab.tty == proc.tty]
    elif len(tabs) > 1:
        tabs = [t for t in tabs if t.folder and system.same_place(t.folder, proc.cwd or project)]
        caveat = "this Ghostty knows a tab only by its folder; upgrade to 1.4"
        if len(tabs) != 1:
            raise LookupFailedError(
                f"{len(tabs) or 'none'} of its tabs are in that folder, and {caveat}"
            )
    if not tabs:
        raise no_tab(app, proc.tty)
    return [replace(by_script(app, tabs[0]), caveat=caveat)]


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (app := app_of(proc, system)):
        return []
    front = system.ask("lsappinfo", "front").strip()
    answer = system.ask("lsappinfo", "info", "-only", "bundleid", front) if front else ""
    focused = f'"{app.id}"' in answer if answer else None
    return [Place(app.name, Precision.APP, (run("open", "-b", app.id),), focused, app=app.id)]


def host_app(proc: ProcessInfo, system: System) -> Bundle | None:
    """Returns the app that directly provides the process's terminal, and so set its variables."""
    if system.platform != "darwin" or not proc.tty:
        return None
    return next((_bundle(owner, system) for owner in tty_owners(proc)), None)


def app_of(proc: ProcessInfo, system: System) -> Bundle | None:
    """Returns the app in which a process runs, from its ancestors or else from its environment.

    The environment comes last, since it goes stale and cannot be read for some programs.
    """
    if system.platform != "darwin":
        return None
    for ancestor in proc.ancestors:
        if not (proc.tty and ancestor.tty == proc.tty) and (app := _bundle(ancestor, system)):
            return app
    name = proc.environ.get("__CFBundleIdentifier", "")
    return Bundle(name, name.rpartition(".")[2]) if name else None


def _bundle(process: Ancestor, system: System) -> Bundle | None:
    """Returns the process's app. iTerm2's server is outside the bundle, so it is known by name."""
    return ITERM if process.name.startswith("iTermServer") else system.bundle(process.exe)
