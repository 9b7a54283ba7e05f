"""Says where a request's paths really lead.

Claude Code 2.1.358 warns of a link in its own dialog, but gives its hook only the link's name.
"""

import os
from collections.abc import Iterator

from yourturn.offers import AgentRequest, Field, Form
from yourturn.structs import replace


def followed(request: AgentRequest, folder: str) -> AgentRequest:
    """Returns the request with a warning after each path that goes through a link. It blocks."""
    fields = (each for field in request.fields for each in (field, *_warnings(field, folder)))
    return replace(request, fields=tuple(fields))


def _warnings(field: Field, folder: str) -> Iterator[Field]:
    if field.form is not Form.PATH:
        return
    path = os.path.join(folder, os.path.expanduser(field.text))
    # Resolving a Windows share would log in to a server that the model has named.
    if os.path.isabs(path) and not os.path.splitdrive(path)[0].startswith(("\\", "/")):
        real = os.path.realpath(path)
        if os.path.normcase(real) != os.path.normcase(os.path.abspath(path)):
            yield Field("Link", f"Through a link, that is {real}", Form.WARNING)
