"""Chooses what a sweep that names no seeds trains again, to learn how much its runs vary.

Candidates are ranked by a hash of their ids. So the choice depends on neither the cells' order nor their scores,
and a new cell changes it only by outranking a chosen one, or by making room for more.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from hashlib import sha256

BUDGET = 0.2
"""Of the sweep's cost. Only what no test could do without may exceed it."""
LEAST_REPEATS = 3
MOST_IN_A_POOL = 3
MOST_PRETRAININGS = 3
LEAST_ON_A_PRETRAINING = 2
MOST_ON_A_PRETRAINING = 6
CHEAP = 0.1
"""Of a pre-training's cost. Trainings this cheap tell much about it for little, so they always come with it."""


@dataclass(frozen=True)
class Training:
    id: str
    pools: Collection[Hashable]
    """Those of the compared cells that it serves. With none, it only counts towards the sweep's cost."""
    cost: float
    pretraining: str | None = None
    pretraining_cost: float = 0


@dataclass(frozen=True)
class Repeats:
    """Each repeat needs a seed that no other run of its cell has."""

    trainings: dict[str, int]
    """How often each is repeated, from the pre-training that it has."""
    pretrainings: dict[str, list[str]]
    """Each is repeated once, and these trainings are repeated once from the new one."""
    cost: float
    share: float
    """`cost` over that of the sweep without repeats."""


def _hashed(name: str) -> bytes:
    return sha256(name.encode()).digest()


def _covering(ranked: Sequence[Training], chosen: Counter[str], depth: int) -> list[Training]:
    """The further trainings that give each pool `depth` repeats, as far as it has trainings."""
    served = Counter(pool for training in ranked for pool in training.pools if chosen[training.id])
    further = []
    for training in ranked:
        if not chosen[training.id] and any(served[pool] < depth for pool in training.pools):
            further.append(training)
            served.update(list(training.pools))
    return further


def _least(ranked: Sequence[Training]) -> Counter[str]:
    """One repeat in each pool, and `LEAST_REPEATS` in all if there are that many trainings."""
    chosen = Counter(training.id for training in _covering(ranked, Counter(), 1))
    for training in ranked:
        if len(chosen) < LEAST_REPEATS:
            chosen[training.id] = 1
    if len(ranked) == 1:
        chosen[ranked[0].id] = 2  # one repeat would leave a t-test that hardly anything passes
    return chosen


def choose_repeats(trainings: Sequence[Training], compares_pretrainings: bool) -> Repeats:
    """`compares_pretrainings`: some cell and its baseline start from different ones, or just one of them from any."""
    costs = {training.id: training.cost for training in trainings}
    pretraining_costs = {each.pretraining: each.pretraining_cost for each in trainings if each.pretraining is not None}
    whole = sum(costs.values()) + sum(pretraining_costs.values())
    # On little text a model from scratch scores near 0 and hardly varies, so pre-trained ones stand for their pool.
    ranked = sorted(
        {training.id: training for training in trainings if training.pools}.values(),
        key=lambda training: (training.pretraining is None, _hashed(training.id)),
    )
    chosen = _least(ranked)
    spent = sum(costs[name] * times for name, times in chosen.items())

    def affords(cost: float) -> bool:
        return spent + cost <= BUDGET * whole * (1 + 1e-9)

    # The cheapest trainings on a pre-training have the least text, and show its luck best.
    children: dict[str, list[str]] = defaultdict(list)
    for training in sorted(ranked, key=lambda training: training.cost):
        if compares_pretrainings and training.pretraining is not None:
            children[training.pretraining].append(training.id)
    pretrainings: dict[str, list[str]] = {}
    for name in sorted(children, key=_hashed)[:MOST_PRETRAININGS]:
        cheap = sum(costs[child] <= CHEAP * pretraining_costs[name] for child in children[name])
        first = children[name][: min(max(cheap, LEAST_ON_A_PRETRAINING), MOST_ON_A_PRETRAINING)]
        cost = pretraining_costs[name] + sum(costs[child] for child in first)
        if not pretrainings or affords(cost):
            pretrainings[name] = first
            spent += cost
    for name, repeated in pretrainings.items():
        for child in children[name][len(repeated) : MOST_ON_A_PRETRAINING]:
            if affords(costs[child]):
                repeated.append(child)
                spent += costs[child]

    for depth in range(2, MOST_IN_A_POOL + 1):
        for training in sorted(_covering(ranked, chosen, depth), key=lambda training: training.cost):
            if affords(training.cost):
                chosen[training.id] = 1
                spent += training.cost
    return Repeats(dict(sorted(chosen.items())), pretrainings, spent, spent / whole if whole else 0.0)
