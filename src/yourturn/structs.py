"""A type-checked `replace` for msgspec's structs.

Values are structs because a dataclass takes a millisecond to define, at every start.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # mypy checks fields' names and types only for `dataclasses.replace`.
    from dataclasses import replace
else:
    from msgspec.structs import replace

__all__ = ["replace"]
