import pytest

from mtsweep.models.mbr import ranked


def test_repeats_count_in_the_utility_and_are_listed_once():
    def votes(samples):
        return [samples.count(sample) for sample in samples]

    assert ranked(["c", "b", "a", "b"], votes) == [("b", 2), ("c", 1), ("a", 1)]


@pytest.mark.parametrize("utilities", [[1], [1, float("nan")]])
def test_a_broken_utility_is_refused(utilities):
    with pytest.raises(ValueError, match="one finite number for each of the 2"):
        ranked(["a", "b"], lambda _: utilities)
