"""The one error that a person is meant to read."""


class UserError(Exception):
    """A request that cannot be met. The message names the cause and, if there is one, the cure."""
