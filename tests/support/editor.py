"""A stand-in for an editor: one process with a window and a terminal for each of its projects.

`python editor.py NAME TITLE FOLDER [TITLE FOLDER ...]` prints the pid in each terminal, whose
program is called claude. A title that is repeated is another terminal in the same window, and an
empty folder is none.
"""

import os
import pty
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication, QLabel


def main(name, *words):
    Path("/proc/self/comm").write_text(name)
    for folder in filter(None, words[1::2]):
        pid, _ = pty.fork()
        if not pid:
            os.chdir(folder)
            os.execvp("cat", ["claude"])
        print(pid, flush=True)
    application = QApplication([])
    windows = [QLabel(title, windowTitle=title) for title in dict.fromkeys(words[::2])]
    for window in windows:
        window.show()
    application.exec()


if __name__ == "__main__":
    main(*sys.argv[1:])
