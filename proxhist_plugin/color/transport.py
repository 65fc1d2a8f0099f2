"""The earth mover's distance: the cheapest way to turn one set of shares into another."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.space import Floats
from proxhist_plugin.compiled import kernel

Doubles = NDArray[np.float64]

_NOTHING = 1e-6
_MARGIN = 1e-5  # wider than rounding, so that a tie is never given up


def cheapest_plan(demands: Doubles, supplies: Doubles, costs: Floats) -> Doubles:
    """How much of each source goes to each sink, given (sinks, sources) costs from 0 to 1."""
    flow, one_row = np.empty(costs.shape), np.array(costs[:, None], np.float32, order="C")
    transport(demands, supplies[None].astype(np.float32), one_row, 1, flow)
    return flow


@kernel
def transport(demands: Doubles, supplies: Floats, costs: Floats, k: int, flow: Doubles) -> Floats:
    """For each row of (n, sources) `supplies`, the least cost of meeting the sinks' `demands`.

    `costs` is (sinks, n, sources), and the last row's (sinks, sources) plan is left in `flow`.
    Every source starts at its cheapest sink. Then surplus moves along cheapest chains of sinks,
    which keeps the plan optimal (successive shortest paths). The cost only grows on the way, so a
    row is given up, at a cost of 1, once it cannot be among the k cheapest.
    """
    sinks, n, sources = costs.shape
    out, cost, best = np.ones(n, np.float32), np.empty((sinks, sources)), np.ones(k)
    surplus, price, seen = np.empty(sinks), np.empty(sinks), np.empty(sinks)
    before, via = np.empty(sinks, np.int64), np.empty(sinks, np.int64)
    worst = 0
    for row in range(n):
        total = _start(demands, supplies[row], costs[:, row], cost, flow, surplus)
        while total <= best[worst] + _MARGIN:
            end = _cheapest_chain(cost, flow, surplus, price, seen, before, via)
            if end >= 0:
                total += _move(flow, surplus, before, via, end) * price[end]
                continue
            out[row] = total
            if k < n and total < best[worst]:
                best[worst] = total
                for i in range(k):
                    worst = i if best[i] > best[worst] else worst
            break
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
    total = 0.0
    for i in range(len(demands)):
        surplus[i] = -demands[i]
    for j in range(len(supplies)):
        cheapest, least = 0, np.inf
        for i in range(len(demands)):
            # On a fixed grid, sums of costs are exact, so no cycle can seem to pay.
            cost[i, j], flow[i, j] = np.int64(costs[i, j] * 2.0**24) * 2.0**-24, 0
            cheapest, least = i if cost[i, j] < least else cheapest, min(least, cost[i, j])
        flow[cheapest, j] = supplies[j]
        surplus[cheapest] += supplies[j]
        total += least * supplies[j]
    return total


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
