"""Values are msgspec's structs. A dataclass takes a millisecond to define, at every start."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # mypy checks the fields' names and types only in calls of this one.
    from dataclasses import replace
else:
    from msgspec.structs import replace

__all__ = ["replace"]
