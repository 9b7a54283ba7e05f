"""What is wrong right now, told once each."""

from collections.abc import Callable


class Notices:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self.current: dict[str, str] = {}
        self.changed: Callable[[], None] = lambda: None

    def post(self, topic: str, message: str) -> None:
        if self.current.get(topic) != message:
            self.current[topic] = message
            self._tell(message)
            self.changed()

    def clear(self, topic: str, message: str = "") -> None:
        """Tells `message` only if there was something to clear."""
        if self.current.pop(topic, None):
            self.changed()
            if message:
                self._tell(message)
