"""What is wrong right now, told once each."""

from collections.abc import Callable


class Notices:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self.current: dict[str, str] = {}

    def post(self, topic: str, message: str) -> None:
        if self.current.get(topic) != message:
            self.current[topic] = message
            self._tell(message)

    def clear(self, topic: str, message: str = "") -> None:
        """Tells `message` only if there was something to clear."""
        if self.current.pop(topic, None) and message:
            self._tell(message)
