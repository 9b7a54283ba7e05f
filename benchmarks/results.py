"""What a measurement yields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    at_most: float
    of_ratio: bool = False  # It bounds the ratio to the floor, not the figure.


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    figure: float
    floor: float
    floor_is: str
    target: Target | None = None

    @property
    def ratio(self) -> float | None:
        return self.figure / self.floor if self.floor else None

    @property
    def met(self) -> bool | None:
        if not self.target:
            return None
        return self.figure <= self.target.at_most * (self.floor if self.target.of_ratio else 1)


@dataclass(frozen=True)
class Result:
    size: int
    rows: list[Row]
    notices: list[str]  # What the monitor complained of, such as having to poll.
