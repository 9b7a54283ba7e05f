"""Kilo CLI, which keeps its sessions as OpenCode does. Only the file's place tells them apart."""

from functools import partial

from yourturn.providers import opencode
from yourturn.structs import replace

PROVIDER = replace(
    opencode.PROVIDER,
    name="kilo",
    label="Kilo CLI",
    root=".local/share/kilo",
    below_variable="kilo",
    transcripts=opencode.DATABASE._replace(file="kilo.db", variable="KILO_DB"),
    read=partial(opencode.draft, "kilo"),
    way_back=replace(
        opencode.PROVIDER.way_back,
        resume=lambda session: ("kilo", f"--session={session}"),
        program="kilo",
    ),
)
