"""Kilo CLI, which keeps its sessions as OpenCode does. Only the file's place tells them apart.

Observed in 7.7.9. `kilo.db` and `log/opencode.log` are read exactly as OpenCode 1's files are. The
editor extension was not run.
"""

from functools import partial

from yourturn.providers import opencode
from yourturn.providers.contract import ReturnMethods
from yourturn.providers.opencode import log
from yourturn.providers.titles import TitlePatterns
from yourturn.structs import replace

_OWN_TABLES = {"kilo_board", "kilo_board_message"}  # As of 7.7.9.

PROVIDER = replace(
    opencode.PROVIDER,
    name="kilo",
    label="Kilo CLI",
    root=".local/share/kilo",
    below_variable="kilo",
    transcripts=opencode.DATABASE._replace(
        file="kilo.db",
        variable="KILO_DB",
        other_tables=opencode.DATABASE.other_tables | _OWN_TABLES,
    ),
    read=partial(opencode.draft, "kilo"),
    side_files=(log.STEPS,),
    program=replace(opencode.PROVIDER.program, name="kilo"),
    titles=TitlePatterns(session=r"^Kilo CLI \| ", no_session="^Kilo CLI$"),  # As in 7.7.
    return_methods=ReturnMethods(lambda session: ("kilo", f"--session={session}")),
)
