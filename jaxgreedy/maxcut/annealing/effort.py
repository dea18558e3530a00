"""How long to anneal: so many sweeps, which one seed repeats exactly, or so many seconds."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# Cooling comes in stages. Between two of them, Ctrl-C can act and replicas can be resampled.
STAGE_SWEEPS = 256  # A stage has at most so many sweeps.
STAGE_EDGES = 2e7  # It reads at most so many edges, which takes a core some 30 milliseconds.
_EDGES_A_SECOND = 7e8  # This is a first guess at a core's speed, until a stage has been timed.
_RECOMBINING_SWEEPS = 5  # Recombining one replica takes as long as so many sweeps.
_RECOMBINING_TIME = 0.15, 0.45  # It gets at least and at most these shares of a round's seconds.


class Effort(ABC):
    """A budget for annealing. In its methods, `edges` is the cost of one sweep."""

    @abstractmethod
    def sweeps(self, edges: int) -> float:
        """Estimate how many sweeps it allows."""

    @abstractmethod
    def split(self, shares: np.ndarray) -> Iterator["Effort"]:
        """Divide it into efforts that are spent one after another, starting now."""

    @abstractmethod
    def stages(self, edges: int, replicas: int) -> Iterator[np.ndarray]:
        """Yield how far through the cooling each sweep of a stage is. The last one reaches 1."""

    @abstractmethod
    def allows_recombining(self, done: int) -> bool:
        """Tell whether one more replica may be recombined, after so many."""


@dataclass(frozen=True)
class Sweeps(Effort):
    """So many sweeps of every replica."""

    count: int

    def sweeps(self, edges: int) -> float:
        return self.count

    def split(self, shares: np.ndarray) -> Iterator[Effort]:
        ends = np.round(self.count * shares.cumsum() / shares.sum())
        return (Sweeps(int(count)) for count in np.diff(ends, prepend=0))

    def stages(self, edges: int, replicas: int) -> Iterator[np.ndarray]:
        wanted = max(self.count // 20, 50)  # About twenty stages leave room for resampling.
        size = int(np.clip(min(STAGE_EDGES // edges, wanted), 1, STAGE_SWEEPS))
        for done in range(0, self.count, size):
            yield np.arange(done + 1, min(done + size, self.count) + 1) / self.count

    def allows_recombining(self, done: int) -> bool:
        # Recombining thus takes about a sixth as long as the sweeps.
        return done < 4 + self.count // 30


@dataclass(frozen=True)
class Seconds(Effort):
    """So much time on the clock, for the sweeps and for recombining."""

    length: float
    end: float = np.inf  # The deadline on the clock, once the work has started.

    def sweeps(self, edges: int) -> float:
        return self.length * _EDGES_A_SECOND / edges

    def split(self, shares: np.ndarray) -> Iterator[Effort]:
        end = min(self.end, time.monotonic() + self.length)
        for share, rest in zip(shares, shares[::-1].cumsum()[::-1], strict=True):
            now = time.monotonic()  # A part that ends early leaves its time to the others.
            length = float(max(end - now, 1e-6) * share / rest)
            yield Seconds(length, now + length)

    def stages(self, edges: int, replicas: int) -> Iterator[np.ndarray]:
        recombining = _RECOMBINING_SWEEPS * (replicas - 1) / self.sweeps(edges)
        length = self.length * (1 - np.clip(recombining, *_RECOMBINING_TIME))
        began, sweep_time = time.monotonic(), edges / _EDGES_A_SECOND
        done, reached = 0, 0.0
        while reached < 1:
            # A stage takes about a tenth of the time.
            wanted = min(length / 10 / sweep_time, STAGE_EDGES // edges)
            count = int(np.clip(wanted, 3, STAGE_SWEEPS))
            spent = time.monotonic() - began
            # It aims 30% further than it should get, so that the last stage ends in time.
            reached = min((spent + 1.3 * count * sweep_time) / length, 1)
            yield np.linspace(min(spent / length, 1), reached, count + 1)[1:]
            done += count
            sweep_time = (time.monotonic() - began) / done

    def allows_recombining(self, done: int) -> bool:
        return time.monotonic() < self.end
