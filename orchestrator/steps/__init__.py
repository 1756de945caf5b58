"""The kinds of step. Each is a function of a `Job` and its settings, in a module that only workers import."""

from typing import NamedTuple


class Kind(NamedTuple):
    module: str
    version: int
    """Raise it when the same inputs would give another result: stored results of that kind are then redone."""
    sharded: bool = False
    """It runs on each shard of its `text` input, and the shards' rows are joined."""


KINDS = {
    "read": Kind("corpora", 3),
    "profile": Kind("corpora", 1, sharded=True),
    "survey": Kind("corpora", 1),
    "clean": Kind("corpora", 2),
    "overlap": Kind("corpora", 1),
    "sample": Kind("text", 1),
    "vocabulary": Kind("text", 2),
    "encode": Kind("text", 1, sharded=True),
    "pieces": Kind("text", 1),
    "parse": Kind("japanese", 1, sharded=True),
    "align": Kind("japanese", 1, sharded=True),
    "pretrain": Kind("training", 3),
    "search": Kind("search", 1),
    "train": Kind("training", 2),
    "translate": Kind("training", 2),
    "score": Kind("evaluation", 2),
    "detect": Kind("evaluation", 1),
}
