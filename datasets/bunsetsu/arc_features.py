"""What the dependency parser knows when it asks whether bunsetsu `d` depends on a later bunsetsu `h`."""

from itertools import combinations

import numpy as np

from .linear import Templates, cross
from .morphemes import Morphemes
from .words import Role

HORIZON = 10
"""How many bunsetsu ahead a likely conjunct is looked for."""
DISTANCES = np.array([0, 1, 2, 3, 4, 4, 5, 5, 5, 6])

_DEPENDENT = "d.ending, d.ending d.mark, d.suffix d.mark, d.kind d.mark, d.tag d.ending, d.lemma d.ending"
_HEAD = "h.lemma, h.tag, h.kind, h.ending h.mark, h.suffix, h.kind h.mark, h.opening, h.last, h.tag h.ending"
_CONTEXT = (
    "distance, commas, topics, predicates, brackets, twin, likeness, h.children, d.children,"
    "h.predicates_left, h.commas_left, next.kind, next.ending, next.lemma, next.tag, verb.kind, verb.lemma,"
    "verb.suffix, pause.ending, before.ending, below.ending, inner.ending, root.kind, rival, d.opens,"
    "h.next_mark"
)
_STRUCTURE = "distance commas predicates brackets twin likeness rival h.mark h.predicates_left"
TEMPLATES = Templates(
    [
        *cross(f",{_DEPENDENT}, d.lemma, d.tag, d.last, d.opening, d.last d.ending", f",{_HEAD}"),
        *cross(", d.suffix d.mark, d.kind, d.ending h.kind, d.ending d.mark h.ending", _CONTEXT),
        *cross("d.lemma d.ending, d.tag d.mark h.tag", "distance, likeness, next.kind, rival, h.mark"),
        *cross("d.ending h.lemma", "h.suffix, h.children, distance, inner.ending, next.lemma"),
        *cross("d.ending d.mark, d.script h.script", "h.script, likeness, h.suffix next.kind, h.kind next.kind"),
        *(f"d.ending d.mark {one} {other}" for one, other in combinations(_STRUCTURE.split(), 2)),
    ],
    bits=21,
)


class Bunsetsu:
    """The facts about each bunsetsu of a batch that do not depend on the parser's state.

    A line of several sentences is divided after each 。 outside brackets, and no fact crosses that division.
    """

    def __init__(self, morphemes: Morphemes, starts: np.ndarray) -> None:
        records, index = morphemes.records, np.arange(len(starts))
        ends = np.append(starts[1:], len(morphemes))

        def count(role: Role) -> np.ndarray:
            return np.add.reduceat(morphemes.has(role).astype(np.int64), starts)

        def rightmost(wanted: np.ndarray) -> np.ndarray:
            return np.maximum(np.maximum.reduceat(wanted * np.arange(len(wanted)), starts), starts)

        # The last content word, the last word of any kind, and the function words from one to the other.
        symbol = morphemes.has(Role.SYMBOL)
        content, final = rightmost(morphemes.has(Role.CONTENT)), rightmost(~symbol)
        head, ending, closing = records[content], records[final], records[ends - 1]
        glosses = np.cumsum(records["gloss"] * ~symbol, dtype=np.uint32)
        bare = content == final
        predicate = count(Role.PREDICATE) > 0
        comma = closing["role"] & int(Role.COMMA) != 0
        opened, closed = count(Role.OPEN), count(Role.CLOSE)

        self.opens_line = morphemes.opens_line[starts]
        self.depth = np.cumsum(opened - closed)
        """Brackets open after it; only differences within a line mean anything."""
        outside = (self.depth - opened + closed)[np.maximum.accumulate(index * self.opens_line)]
        stops = (closing["role"] & int(Role.STOP) != 0) & (self.depth <= outside)
        is_root = stops | np.append(self.opens_line[1:], True)
        self.roots = np.flatnonzero(is_root)
        """[sentences] The last bunsetsu of each."""
        self.root = self.roots[np.cumsum(is_root) - is_root]
        self.particle = ending["particle"]
        self.totals = {
            "commas": np.cumsum(comma),
            "topics": np.cumsum(ending["role"] & int(Role.TOPIC) != 0),
            "predicates": np.cumsum(predicate),
        }

        def following(wanted: np.ndarray) -> np.ndarray:
            """The next such bunsetsu of the sentence, or failing that its root."""
            places = np.flatnonzero(wanted | is_root)
            return places[np.searchsorted(places, np.minimum(index + 1, self.root))]

        alone = {name: head[name] for name in ("lemma", "tag", "last", "script")}
        alone["ending"] = np.where(bare, ending["pos"] + ending["form"], ending["gloss"])
        alone["suffix"] = np.where(bare, ending["gloss"], glosses[final] - glosses[content])
        alone["kind"] = head["major"] + predicate + 2 * ending["major"] + 3 * ending["form"]
        alone["mark"] = comma + 2 * (opened > closed) + 4 * (closed > 0) + 8 * (symbol[ends - 1] & ~comma)
        alone["opening"] = records["gloss"][starts]
        # In a verbal noun with する, the noun says more than the verb.
        noun = records[np.maximum(content - 1, starts)]
        verbal = (head["role"] & int(Role.PREDICATE) != 0) & (noun["role"] == int(Role.CONTENT))
        alone["lemma"] = np.where(verbal, noun["lemma"], head["lemma"])
        opens = np.append(True, is_root[:-1])
        after, verb, pause = np.minimum(index + 1, self.root), following(predicate), following(comma)

        self.ending = alone["ending"] + comma
        self._dependent = {f"d.{name}": values for name, values in alone.items()} | {
            "d.opens": opens,
            "before.ending": np.where(opens, 0, self.ending[index - 1]),
            "root.kind": alone["kind"][self.root],
        }
        self._head = {f"h.{name}": values for name, values in alone.items()} | {
            "h.predicates_left": np.minimum(self._to_root("predicates"), 3),
            "h.commas_left": np.minimum(self._to_root("commas"), 2),
            "h.next_mark": alone["mark"][after] + 16 * is_root[after],
            "pause.ending": np.where(is_root[pause], 0, self.ending[pause]),
            **{f"next.{name}": alone[name][after] for name in ("kind", "ending", "lemma", "tag")},
            **{f"verb.{name}": alone[name][verb] for name in ("kind", "lemma", "suffix")},
        }

        # [bunsetsu, HORIZON + 1] How alike it and each later one are, and the best from there on.
        ahead = index[:, None] + np.arange(1, HORIZON + 2)
        inside = (ahead <= self.root[:, None]) & (np.arange(HORIZON + 1) < HORIZON)
        ahead = np.minimum(ahead, index[-1])
        self._traits = (alone["lemma"], alone["last"], alone["tag"], alone["script"], predicate, alone["opening"])
        likeness = sum((trait[:, None] == trait[ahead] for trait in self._traits), np.int8(0)) * inside
        self._best_from = np.maximum.accumulate(likeness[:, ::-1], axis=1)[:, ::-1]

    def __len__(self) -> int:
        return len(self.root)

    def atoms(self, d: np.ndarray, h: np.ndarray) -> dict[str, np.ndarray]:
        """The parser adds the atoms of its state to these."""
        atoms = {name: values[d] for name, values in self._dependent.items()}
        atoms |= {name: values[h] for name, values in self._head.items()}
        atoms |= {name: np.minimum(total[h - 1] - total[d], 2) for name, total in self.totals.items()}
        alike = np.array([trait[d] == trait[h] for trait in self._traits])
        depth = self.depth[d]
        atoms["distance"] = DISTANCES.take(h - d, mode="clip")
        atoms["brackets"] = 3 * np.sign(self.depth[h - 1] - depth) + np.sign(self.depth[h] - depth) + 4
        atoms["likeness"] = (1 << np.arange(len(alike))) @ alike
        atoms["rival"] = np.clip(self._best_from[d, np.minimum(h - d, HORIZON)] - alike.sum(0), -2, 2) + 2
        return atoms

    def _to_root(self, name: str) -> np.ndarray:
        return self.totals[name][self.root] - self.totals[name]
