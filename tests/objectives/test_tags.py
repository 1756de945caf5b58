import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.objectives import tags
from mtsweep.objectives.settings import NEEDS
from mtsweep.objectives.tags import SCHEMES, Tagging, choose_tagging, taggings, typology_vectors

TARGETS = ["it", "nl", "ro"]


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("Target", Tagging(("<2nl>",))),
        ("Tsim", Tagging(("<2nl>", "<it-nl>", "<nl-ro>"))),
        ("TsimNoTarget", Tagging(("<it-nl>", "<nl-ro>"))),
        ("Typ-insert", Tagging(("<base:nl>",))),
        ("T-DEC", Tagging((), "<2nl>")),
        ("S-ENC-T-ENC", Tagging(("<from:en>", "<2nl>"))),
        ("S-ENC-T-DEC", Tagging(("<from:en>",), "<2nl>")),
    ],
)
def test_tags_of_english_to_dutch(scheme, expected):
    assert choose_tagging(taggings(scheme, ["en"], TARGETS), "en", "nl") == expected


def test_a_pair_tag_is_shared_by_its_two_languages():
    table = taggings("TsimNoTarget", ["en"], TARGETS)
    assert set(table["it"]["en"].encoder) & set(table["nl"]["en"].encoder) == {"<it-nl>"}


@pytest.mark.parametrize("scheme", ["none", "TsimNoTarget"])
def test_two_targets_with_the_same_tags_are_refused(scheme):
    with pytest.raises(InputError, match="gives it and nl the same tags"):
        taggings(scheme, ["en"], ["it", "nl"])


def test_equal_typology_is_refused():
    with pytest.raises(InputError, match="cannot tell it from ita"):
        typology_vectors("Typ-insert", ["it", "ita"])


def test_the_source_language_is_needed_only_for_source_tags():
    assert choose_tagging(taggings("Target", ["en", "ja"], TARGETS), None, "it") == Tagging(("<2it>",))
    with pytest.raises(InputError, match="must be one of en, ja"):
        choose_tagging(taggings("S-ENC-T-ENC", ["en", "ja"], TARGETS), None, "it")
    with pytest.raises(InputError, match="must be one of en"):
        choose_tagging(taggings("S-ENC-T-ENC", ["en"], TARGETS), "ja", "it")
    with pytest.raises(InputError, match="not trained to write 'de'"):
        choose_tagging(taggings("Target", ["en"], TARGETS), "en", "de")


def test_every_tag_is_reserved_and_pretraining_shares_none_with_translation():
    languages = ["en", *TARGETS]
    used = [
        make(source, target, languages) for make in SCHEMES.values() for source in languages for target in languages
    ]
    translation = {tag for tagging in used for tag in (*tagging.encoder, tagging.decoder) if tag}
    pretraining = {tags.pretraining_tag(name) for name in (*languages, *NEEDS)}
    assert translation | pretraining < set(tags.reserved_tags(languages))
    assert not translation & pretraining
