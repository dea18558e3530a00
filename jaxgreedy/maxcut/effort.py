"""How long to anneal: so many sweeps, which one seed repeats exactly, or so many seconds."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

MOST_SWEEPS = 256  # in one call, which nothing can interrupt
_MOST_EDGES = 2e7  # likewise
_EDGES_A_SECOND = 7e8  # a first guess
_MERGE = 5  # sweeps that take as long as merging one replica
_MERGING = 0.15, 0.45  # the least and the most of the time


class Effort(ABC):
    @abstractmethod
    def sweeps(self, edges: int) -> float:
        """About how many it allows."""

    @abstractmethod
    def parts(self, shares: np.ndarray) -> Iterator["Effort"]:
        """Efforts to be spent one after another, starting now."""

    @abstractmethod
    def calls(self, edges: int, replicas: int) -> Iterator[np.ndarray]:
        """For each call, how far through the cooling each of its sweeps is. The last reaches 1."""

    @abstractmethod
    def allows_merge(self, done: int) -> bool: ...


@dataclass(frozen=True)
class Sweeps(Effort):
    count: int

    def sweeps(self, edges: int) -> float:
        return self.count

    def parts(self, shares: np.ndarray) -> Iterator[Effort]:
        ends = np.round(self.count * shares.cumsum() / shares.sum())
        return (Sweeps(int(count)) for count in np.diff(ends, prepend=0))

    def calls(self, edges: int, replicas: int) -> Iterator[np.ndarray]:
        size = int(np.clip(min(_MOST_EDGES // edges, max(self.count // 20, 50)), 1, MOST_SWEEPS))
        for done in range(0, self.count, size):
            yield np.arange(done + 1, min(done + size, self.count) + 1) / self.count

    def allows_merge(self, done: int) -> bool:
        return done < 4 + self.count // 30


@dataclass(frozen=True)
class Seconds(Effort):
    length: float
    end: float = np.inf  # on the clock, once it has started

    def sweeps(self, edges: int) -> float:
        return self.length * _EDGES_A_SECOND / edges

    def parts(self, shares: np.ndarray) -> Iterator[Effort]:
        end = min(self.end, time.monotonic() + self.length)
        for share, rest in zip(shares, shares[::-1].cumsum()[::-1], strict=True):
            now = time.monotonic()  # a part that ends early leaves its time to the others
            length = float(max(end - now, 1e-6) * share / rest)
            yield Seconds(length, now + length)

    def calls(self, edges: int, replicas: int) -> Iterator[np.ndarray]:
        merging = np.clip(_MERGE * (replicas - 1) / self.sweeps(edges), *_MERGING)
        began, length = time.monotonic(), self.length * (1 - merging)
        done, reached, each = 0, 0.0, edges / _EDGES_A_SECOND
        while reached < 1:
            count = int(np.clip(min(length / 10 / each, _MOST_EDGES // edges), 3, MOST_SWEEPS))
            spent = time.monotonic() - began
            start, reached = min(spent / length, 1), min((spent + 1.3 * count * each) / length, 1)
            yield np.linspace(start, reached, count + 1)[1:]
            done += count
            each = (time.monotonic() - began) / done

    def allows_merge(self, done: int) -> bool:
        return time.monotonic() < self.end
