"""The earth mover's distance: the cheapest way to turn one set of shares into another."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.oklab import Floats
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.support.simd import if_less, load, minimum, splat, total

Doubles = NDArray[np.float64]

_NOTHING = 1e-6
_MARGIN = 1e-4  # wider than rounding, so that a tie is never ruled out
_ATTEMPTS = 5
_FAR = np.float32(1e9)


def cheapest_plan(demands: Doubles, supplies: Doubles, costs: Floats) -> Doubles:
    """How much of each source goes to each sink, given (sinks, sources) costs."""
    flow, one_row = np.empty(costs.shape), np.array(costs[:, None], np.float32, order="C")
    _transport(demands, supplies[None].astype(np.float32), one_row, np.arange(1), flow)
    return flow


def least_costs(demands: Doubles, supplies: Floats, costs: Floats, k: int | None = None) -> Floats:
    """For each row of (n, MAX_COLORS) `supplies`, the least cost of meeting the sinks' `demands`.

    `costs` is (sinks, n, MAX_COLORS), from 0 to 1. With `k`, a row whose lower bound rules it out
    of the k cheapest is not solved, and costs 1.
    """
    flow = np.empty((len(demands), MAX_COLORS))
    if k is None or 2 * k >= len(supplies):
        return _transport(demands, supplies, costs, np.arange(len(supplies)), flow)
    bounds, out = _lower_bounds(demands, supplies, costs), np.ones(len(supplies), np.float32)
    hopeful = _transport(demands, supplies, costs, np.argpartition(bounds, 2 * k)[: 2 * k], flow)
    rows = np.flatnonzero(bounds <= np.sort(hopeful)[k - 1] + _MARGIN)
    out[rows] = _transport(demands, supplies, costs, rows, flow)
    return out


@kernel
def _lower_bounds(demands: Doubles, supplies: Floats, costs: Floats) -> Floats:
    """For each row, a cost that its cheapest plan cannot go below.

    Let each sink pay a reward for what it gets, and each source send everything to the sink that is
    then cheapest for it. That cost plus the rewards on the true demands is a lower bound, whatever
    the rewards are. Raising those of the sinks that got too little makes it tighter.
    """
    sinks, n, _ = costs.shape
    out, reward = np.zeros(n, np.float32), np.empty((n, sinks), np.float32)
    for row in range(n):
        supply = load(supplies, row * MAX_COLORS, MAX_COLORS)
        for i in range(sinks):
            reward[row, i] = total(supply * load(costs, (i * n + row) * MAX_COLORS, MAX_COLORS))
    for attempt in range(_ATTEMPTS):
        step = np.float32(0.55 * 0.7**attempt)
        for row in range(n):  # inside the attempts, since rows do not wait for each other
            supply, least = load(supplies, row * MAX_COLORS, MAX_COLORS), splat(_FAR, MAX_COLORS)
            for i in range(sinks):
                cost = load(costs, (i * n + row) * MAX_COLORS, MAX_COLORS) - reward[row, i]
                least = minimum(least, cost)
            bound = total(supply * least)
            for i in range(sinks):
                cost = load(costs, (i * n + row) * MAX_COLORS, MAX_COLORS) - reward[row, i]
                bound += np.float32(demands[i]) * reward[row, i]
                served = total(if_less(least, cost, np.float32(0), supply))
                reward[row, i] += step * (np.float32(demands[i]) - served)
            out[row] = max(out[row], bound)
    return out


@kernel
def _transport(
    demands: Doubles, supplies: Floats, costs: Floats, rows: NDArray[np.int64], flow: Doubles
) -> Floats:
    """Solve these rows, and leave the last one's (sinks, sources) plan in `flow`.

    Every source starts at its cheapest sink. Then surplus moves along cheapest chains of sinks,
    which keeps the plan optimal (successive shortest paths).
    """
    sinks, _, sources = costs.shape
    out, cost = np.empty(len(rows), np.float32), np.empty((sinks, sources))
    surplus, price, seen = np.empty(sinks), np.empty(sinks), np.empty(sinks)
    before, via = np.empty(sinks, np.int64), np.empty(sinks, np.int64)
    for n in range(len(rows)):
        paid = _start(demands, supplies[rows[n]], costs[:, rows[n]], cost, flow, surplus)
        while True:
            end = _cheapest_chain(cost, flow, surplus, price, seen, before, via)
            if end < 0:
                break
            paid += _move(flow, surplus, before, via, end) * price[end]
        out[n] = paid
    return out


@kernel
def _start(
    demands: Doubles,
    supplies: Floats,
    costs: Floats,
    cost: Doubles,
    flow: Doubles,
    surplus: Doubles,
) -> float:
    """Send each source to its cheapest sink, and give what that costs."""
    paid = 0.0
    for i in range(len(demands)):
        surplus[i] = -demands[i]
    for j in range(len(supplies)):
        cheapest, least = 0, np.inf
        for i in range(len(demands)):
            # Costs are rounded to multiples of 2⁻²⁴, whose sums are exact. Otherwise a rounding
            # error could make a cycle of moves look like a gain, and the search would not end.
            cost[i, j], flow[i, j] = np.int64(costs[i, j] * 2.0**24) * 2.0**-24, 0
            cheapest, least = i if cost[i, j] < least else cheapest, min(least, cost[i, j])
        flow[cheapest, j] = supplies[j]
        surplus[cheapest] += supplies[j]
        paid += least * supplies[j]
    return paid


@kernel
def _cheapest_chain(
    cost: Doubles,
    flow: Doubles,
    surplus: Doubles,
    price: Doubles,
    seen: Doubles,
    before: NDArray[np.int64],
    via: NDArray[np.int64],
) -> int:
    """The sink in need that is cheapest to reach from any with a surplus, or -1 (Bellman-Ford).

    On the way, sink i takes from sink `before[i]` some of source `via[i]`.
    """
    sinks, sources = cost.shape
    for i in range(sinks):
        before[i], price[i] = -1, 0.0 if surplus[i] > _NOTHING else np.inf
        seen[i] = np.inf
    changed = True
    while changed:
        changed = False
        for giver in range(sinks):
            if price[giver] == seen[giver]:
                continue
            seen[giver] = price[giver]
            for j in range(sources):
                if flow[giver, j] > 0:
                    base = price[giver] - cost[giver, j]
                    for i in range(sinks):
                        if base + cost[i, j] < price[i]:
                            price[i], before[i], via[i] = base + cost[i, j], giver, j
                            changed = True
    end, least = -1, np.inf
    for i in range(sinks):
        if surplus[i] < -_NOTHING and price[i] < least:
            end, least = i, price[i]
    return end


@kernel
def _move(
    flow: Doubles, surplus: Doubles, before: NDArray[np.int64], via: NDArray[np.int64], end: int
) -> float:
    """Move as much as the chain that ends at sink `end` can carry, and give that amount."""
    amount, start = -surplus[end], end
    while before[start] >= 0:
        amount, start = min(amount, flow[before[start], via[start]]), before[start]
    amount = min(amount, surplus[start])
    surplus[start] -= amount
    surplus[end] += amount
    while before[end] >= 0:
        flow[end, via[end]] += amount
        flow[before[end], via[end]] -= amount
        end = before[end]
    return amount
