"""Sassano's (2004) linear-time dependency analysis, with all the sentences of a batch advancing in step.

Each sentence keeps a stack of bunsetsu still without a head. The top one either depends on the current
bunsetsu and is popped, or the current one is pushed. Whatever is left at the end depends on the last.
"""

from collections.abc import Callable

import numpy as np

from .arc_features import Bunsetsu
from .linear import Atoms

Decide = Callable[[np.ndarray, np.ndarray, Atoms], np.ndarray]
"""Given [decisions] dependents, candidate heads and their atoms, whether to attach each."""
NONE = -1


def find_heads(bunsetsu: Bunsetsu, decide: Decide) -> np.ndarray:
    """[bunsetsu] Each one's head as an index into the batch, and NONE for the last of a line."""
    roots = bunsetsu.roots
    heads = bunsetsu.root.copy()
    heads[roots] = NONE
    continued = ~bunsetsu.opens_line[roots[:-1] + 1]
    heads[roots[:-1][continued]] = roots[1:][continued]

    below = np.full(len(bunsetsu), NONE)  # the stacks, as linked lists
    children = np.zeros(len(bunsetsu), np.uint32)  # the particles of its dependents so far
    inner = np.zeros(len(bunsetsu), np.uint32)  # the ending of the latest of them
    top = np.append(0, roots[:-1] + 1)
    current = top + 1
    while (running := current < roots).any():
        top, current, roots = top[running], current[running], roots[running]
        under = below[top]
        atoms = bunsetsu.atoms(top, current) | {
            "d.children": children[top],
            "h.children": children[current],
            "inner.ending": inner[current],
            "below.ending": np.where(under == NONE, 0, bunsetsu.ending[under]),
            "twin": children[current] & bunsetsu.particle[top] != 0,
        }
        attach = decide(top, current, atoms)

        dependent, head = top[attach], current[attach]
        heads[dependent] = head
        children[head] |= bunsetsu.particle[dependent]
        inner[head] = bunsetsu.ending[dependent]
        top = np.where(attach, under, top)

        push = ~attach | (top == NONE)
        below[current[push]] = top[push]
        top = np.where(push, current, top)
        current = current + push
    return heads
