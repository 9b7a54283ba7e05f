"""The one error that a person is meant to read."""


class Refusal(Exception):  # noqa: N818 - it reads as what it is: "raise Refusal(...)".
    """A request that cannot be met. The message names the cause and, if there is one, the cure."""
