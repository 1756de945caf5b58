import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.typology import feature_vector


@pytest.mark.parametrize(
    "spellings", ["de deu ger deu_Latn de-AT", "tl tgl fil fil_Latn", "arb arb_Arab", "zh zho_Hans zh-TW", "ja jp"]
)
def test_every_spelling_of_a_language_has_its_features(spellings):
    assert len({tuple(feature_vector(code, "syntax_wals")) for code in spellings.split()}) == 1


def test_a_variety_that_is_listed_keeps_its_own_features():
    assert feature_vector("arb_Arab", "syntax_wals") != feature_vector("ar", "syntax_wals")


def test_a_suffix_gives_an_unlisted_language_no_features():
    with pytest.raises(InputError, match="no features for 'qaa_Latn'"):
        feature_vector("qaa_Latn", "syntax_wals")
