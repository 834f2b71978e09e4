"""Placement and routing at once, by negotiated congestion.

A part is taken off the fabric with all its routes, and put back on the site from which they are cheapest. Tracks and
sites that several want grow dearer, now and for the future, until each has one user. The routing graph is layered,
so the cheapest routes to or from all sites at once take one vector operation a column.
"""

import functools
import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitflume.compiler.fabric.schedule import Part
from bitflume.spec.fabric import Fabric

_PATIENCE = 60  # rounds
_MOVES_TO_SETTLE = 24  # a part in trouble, about
_PRESSURE, _MEMORY = 8.0, 0.15  # what each other user adds to a price now, and what each conflict adds for good
_PROGRESS = 0.85
_UNREACHABLE = 1e12

type Connection = tuple[int, int]  # a part and its pin


@dataclass(frozen=True)
class Layout:
    sites: list[int]  # of each part
    swapped: list[bool]  # whether it takes its two operands the other way round
    routes: dict[Connection, tuple[int, ...]]  # the source, and the track out of each column


def place_and_route(parts: Sequence[Part], shape: Fabric, most_moves: float = math.inf) -> Layout | None:
    """None if many rounds in a row do little to lessen the contention, or it looks like outlasting `most_moves`.

    The fabric must have sites enough.
    """
    state = _Negotiation(parts, shape)
    # Pinned parts go first, and constants, which are as good anywhere, last.
    order = sorted(range(len(parts)), key=lambda at: (len(state.choices[at]) > 1, parts[at].kind == "constant"))
    for part in order:
        state.move(part)
    fewest, idle = 2 * len(parts), 0
    while troubled := state.raise_prices():
        fewest, idle = (len(troubled), 0) if len(troubled) < _PROGRESS * fewest else (fewest, idle + 1)
        if idle == _PATIENCE or state.moves + _MOVES_TO_SETTLE * len(troubled) > most_moves:
            return None
        for part in troubled:
            if state.is_troubled(part):
                state.move(part)
    return Layout(state.sites, state.swapped, state.routes)


@functools.lru_cache(maxsize=16)
def _tables(graph: tuple[tuple[tuple[int, ...], ...], ...], sources: int) -> tuple[list[NDArray[np.intp]], ...]:
    """For each column, the tracks before each track, and those after it, padded with one past the last."""
    before, after = [np.array(column).T.copy() for column in graph], []
    for column, count in zip(graph, [sources, *map(len, graph)], strict=False):
        takers: list[list[int]] = [[] for _ in range(count)]
        for track, choices in enumerate(column):
            for choice in choices:
                takers[choice].append(track)
        most = max(map(len, takers))
        after.append(np.array([each + [len(column)] * (most - len(each)) for each in takers]).T.copy())
    return before, after


class _Negotiation:
    """Resources are numbered in one run: the sites, then the tracks out of each column but the last."""

    def __init__(self, parts: Sequence[Part], shape: Fabric) -> None:
        self.parts, self.shape = parts, shape
        self.before, self.after = _tables(shape.graph, shape.sources)
        self.choices = [np.array(shape.kinds[part.kind]) for part in parts]
        self.first_pins = np.array([each.start for each in shape.pins])
        self.connections: list[list[Connection]] = [[] for _ in parts]  # those into a part, and those out of it
        for user, part in enumerate(parts):
            for pin, source in enumerate(part.operands):
                self.connections[user].append((user, pin))
                self.connections[source].append((user, pin))
        self.sites, self.swapped = [-1] * len(parts), [False] * len(parts)
        self.routes: dict[Connection, tuple[int, ...]] = {}
        self.lows = [len(shape.sites) + stage * shape.tracks for stage in range(shape.stages - 1)]
        self.held: list[Counter[int]] = [Counter() for _ in parts]  # the tracks of each part's result
        self.random, self.moves = random.Random(0), 0
        count = len(shape.sites) + (shape.stages - 1) * shape.tracks
        self.users = np.zeros(count)
        self.history = np.array([1 + self.random.random() / 8 for _ in range(count)])

    def prices(self, net: int) -> NDArray[np.float64]:
        prices = self.history * (1 + _PRESSURE * self.users)
        if own := list(self.held[net]):
            prices[own] = self.history[own] * _PRESSURE * (self.users[own] - 1)
        return prices

    def onward(self, net: int) -> list[NDArray[np.float64]]:
        """What it costs to bring a part's result to each source, track and pin."""
        prices, costs = self.prices(net), [np.full(self.shape.sources, _UNREACHABLE)]
        costs[0][self.sites[net]] = 0
        for before, low in zip(self.before, self.lows, strict=False):
            costs.append(np.minimum.reduce(costs[-1][before]) + prices[low : low + self.shape.tracks])
        return [*costs, np.minimum.reduce(costs[-1][self.before[-1]])]

    def backward(self, net: int, pin: int) -> NDArray[np.float64]:
        """What it costs to reach a pin from each source."""
        prices, tracks = self.prices(net), self.shape.tracks
        cost, inner = np.full(len(self.shape.graph[-1]) + 1, _UNREACHABLE), np.full(tracks + 1, _UNREACHABLE)
        cost[pin] = 0
        for after, low in zip(self.after[:0:-1], self.lows[::-1], strict=True):
            inner[:tracks] = np.minimum.reduce(cost[after]) + prices[low : low + tracks]
            cost = inner
        return np.minimum.reduce(cost[self.after[0]])

    def source(self, connection: Connection) -> int:
        return self.parts[connection[0]].operands[connection[1]]

    def pin(self, connection: Connection) -> int:
        return self.shape.pins[self.sites[connection[0]]][connection[1] ^ self.swapped[connection[0]]]

    def resources(self, route: tuple[int, ...]) -> list[int]:
        return [low + track for low, track in zip(self.lows, route[1:], strict=False)]

    def move(self, part: int) -> None:
        self.moves += 1
        for connection in self.connections[part]:
            if connection in self.routes:
                self.release(connection)
        if self.sites[part] >= 0:
            self.users[self.sites[part]] -= 1
        choices = self.choices[part]
        self.sites[part] = int(choices[0])
        placed = [
            each for each in self.connections[part] if min(self.sites[each[0]], self.sites[self.source(each)]) >= 0
        ]
        turns = np.arange(1 + self.parts[part].commutes)[:, None]
        if len(choices) * len(turns) > 1:
            costs = self.history[choices] * (1 + _PRESSURE * self.users[choices]) + 0 * turns
            for user, pin in placed:
                if user == part:
                    costs += self.onward(self.source((user, pin)))[-1][self.first_pins[choices] + (pin ^ turns)]
                else:
                    costs += self.backward(part, self.pin((user, pin)))[choices]
            turn, choice = divmod(int(costs.argmin()), len(choices))
            self.sites[part], self.swapped[part] = int(choices[choice]), bool(turn)
        self.users[self.sites[part]] += 1
        for connection in placed:
            self.connect(connection)

    def connect(self, connection: Connection) -> None:
        net = self.source(connection)
        costs, route = self.onward(net), [self.pin(connection)]
        if costs[-1][route[0]] >= _UNREACHABLE:
            return
        for stage in reversed(range(self.shape.stages)):
            route.append(min(self.shape.graph[stage][route[-1]], key=costs[stage].__getitem__))
        self.routes[connection] = tuple(reversed(route))
        for track in self.resources(self.routes[connection]):
            self.users[track] += track not in self.held[net]
            self.held[net][track] += 1

    def release(self, connection: Connection) -> None:
        held = self.held[self.source(connection)]
        for track in self.resources(self.routes.pop(connection)):
            held[track] -= 1
            if not held[track]:
                del held[track]
                self.users[track] -= 1

    def is_troubled(self, part: int) -> bool:
        return self.users[self.sites[part]] > 1 or any(
            each not in self.routes or any(self.users[track] > 1 for track in self.resources(self.routes[each]))
            for each in self.connections[part]
        )

    def raise_prices(self) -> list[int]:
        """Returns the parts that are in trouble, shuffled."""
        self.history += _MEMORY * np.maximum(self.users - 1, 0)
        troubled = [part for part in range(len(self.parts)) if self.is_troubled(part)]
        return sorted(troubled, key=lambda _: self.random.random())
