"""How far a sweep is, and what the rest will cost."""

from collections.abc import Sequence

from ...models.core_speed import core_flops
from ..store.store import Underway
from .table import Sweep


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Forecast:
    """`live` says that a run is at work, so that attempts under way are not the leavings of a dead one."""

    def __init__(self, sweep: Sweep, steps: Sequence[str], live: bool) -> None:
        self._sweep, self._nodes, self._underway = sweep, sweep.nodes, sweep.store.running() if live else {}
        self.todo = [step for step in steps if not sweep.entry(step) and not sweep.cause(step)]
        self.running: dict[str, Underway] = {}
        self._shares, self._workers = dict.fromkeys(self.todo, 0.0), dict[str, int]()
        for step in self.todo:
            self._look_at(step)
        spent = {step: Underway(1, entry.manifest.seconds) for step in steps if (entry := sweep.entry(step))}
        trainings = [(self._nodes[step].cost.work, now) for step, now in (spent | self.running).items()]
        work, seconds = (
            sum(work * now.share for work, now in trainings),
            sum(now.seconds for work, now in trainings if work and now.share),
        )
        self.measured = bool(work and seconds)
        self._rate = work / seconds if self.measured else core_flops()

    def _look_at(self, step: str) -> None:
        """A sharded step is as far as its shards are."""
        node, store = self._nodes[step], self._sweep.store
        keys = self._sweep.shard_keys(step) if node.cost.seconds or self._underway else []
        if len(keys) < 2:
            keys = [key] if (key := self._sweep.key(step)) else []
        at_work = [self._underway[key] for key in keys if key in self._underway]
        if len(keys) > 1 or at_work:
            done = sum(bool(store.manifest(node.kind, key)) for key in keys if key not in self._underway)
            self._shares[step] = (done + sum(now.share for now in at_work)) / len(keys)
        if at_work:
            self.running[step], self._workers[step] = Underway(self._shares[step], at_work[0].seconds), len(at_work)

    def seconds(self, step: str) -> float:
        """What is left of a step, on one worker. Only trainings and parsing are counted."""
        cost = self._nodes[step].cost
        return (cost.work / self._rate + cost.seconds) * (1 - self._shares.get(step, 0))

    def parsing(self) -> float:
        return sum(self.seconds(step) for step in self.todo if self._nodes[step].cost.seconds)

    def training(self) -> float:
        return sum(self.seconds(step) for step in self.todo if self._nodes[step].cost.work)

    def time_left(self) -> float:
        """With as many workers at a time as there are now."""
        workers = max(1, sum(self._workers.values()))
        longest = max((self.seconds(step) for step in self.todo if self._nodes[step].cost.work), default=0)
        return self.parsing() / workers + max(self.training() / workers, longest)

    def at_work(self) -> str:
        nodes = self._nodes
        return "; ".join(
            f"{nodes[step].kind} {nodes[step].label} {now.share:.0%}" for step, now in self.running.items()
        )
