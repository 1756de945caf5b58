"""What a sweep that names no seeds trains again."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.orchestrator.statistics.repeats import Training, choose_repeats


def jass_table(costs, pretraining_cost):
    """Ten pre-trainings and none, two directions, and a cost for each size."""
    return [
        Training(f"{start} {direction} {size}", [(direction, size)], cost, start, pretraining_cost)
        for start, direction, (size, cost) in product([None, *"abcdefghij"], ("ja-en", "en-ja"), enumerate(costs))
    ]


@given(st.lists(st.floats(1, 1000), min_size=6, max_size=6), st.floats(1, 100_000), st.randoms())
def test_the_jass_papers_table_costs_at_most_a_fifth_more_whatever_its_parts_cost(costs, pretraining_cost, random):
    table = jass_table(costs, pretraining_cost)
    repeats, by_id = choose_repeats(table, True), {training.id: training for training in table}
    on_new = [name for names in repeats.pretrainings.values() for name in names]
    spent = sum(by_id[name].cost * times for name, times in repeats.trainings.items())
    spent += sum(by_id[name].cost for name in on_new) + len(repeats.pretrainings) * pretraining_cost
    assert repeats.share == pytest.approx(spent / (22 * sum(costs) + 10 * pretraining_cost))
    assert repeats.share <= 0.2 + 1e-9
    assert len({pool for name in repeats.trainings for pool in by_id[name].pools}) == 12
    assert on_new
    assert all(by_id[name].pretraining == start for start, names in repeats.pretrainings.items() for name in names)
    shuffled = choose_repeats(random.sample(table, len(table)), True)
    assert (shuffled.trainings, shuffled.pretrainings) == (repeats.trainings, repeats.pretrainings)


def test_pretrainings_are_repeated_only_where_they_are_compared():
    assert choose_repeats(jass_table([1] * 6, 1), False).pretrainings == {}


@pytest.mark.parametrize(("cells", "repeats"), [(1, 2), (2, 2), (4, 3)])
def test_a_small_sweep_gets_what_a_test_needs(cells, repeats):
    chosen = choose_repeats([Training(str(cell), ["pool"], 1) for cell in range(cells)], False)
    assert (sum(chosen.trainings.values()), chosen.share) == (repeats, repeats / cells)


@pytest.mark.parametrize("trainings", [[], [Training("alone", [], 1, "MASS", 5)]])
def test_a_sweep_that_compares_nothing_repeats_nothing(trainings):
    repeats = choose_repeats(trainings, True)
    assert (repeats.trainings, repeats.pretrainings, repeats.share) == ({}, {}, 0)
