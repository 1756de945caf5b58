import json

import pytest
import torch

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.vocabulary import FIRST_BYTE
from mtsweep.models.decoding_file import save_decoding
from mtsweep.models.model_folder import save_model
from mtsweep.models.settings import DecodingSettings
from mtsweep.models.translator import Translator
from mtsweep.objectives.tags import taggings

METHODS = ["beam", "sample", "mbr"]


@pytest.fixture
def translator(make_model, tmp_path):
    """Its model would write line feeds if it could."""
    model = make_model(shaken=True, tied_embeddings=False)
    model.decoder_norm.weight.data[0] = 100
    model.output.data[:, 0] = 0
    model.output.data[[FIRST_BYTE + 10, FIRST_BYTE + 13], 0] = torch.tensor([1.0, -1.0])
    save_model(tmp_path, model, taggings("Target", ["en"], ["it", "nl"]))
    return Translator(tmp_path, utility=shortness)


@pytest.fixture
def folder(wavering_model):
    return wavering_model


def shortness(samples):
    return [-len(sample) for sample in samples]


def decoding_by(method, folder, samples):
    return Translator(folder, DecodingSettings(method=method, samples=samples), utility=shortness)


@pytest.fixture
def lines(toy_text):
    return toy_text["en"][:8]


@pytest.mark.parametrize("method", METHODS)
def test_every_line_gets_one_line(translator, method):
    translator.decoding = DecodingSettings(method=method, samples=3)
    outputs = translator.translate(["The dog.", "", "  ", "<2it> 犬"], "it")
    assert [bool(line) for line in outputs] == [True, False, False, True]
    assert not set("".join(outputs)) & set("\n\r")


@pytest.mark.parametrize("method", METHODS)
def test_a_line_is_translated_alone_as_among_others(folder, lines, toy_text, method):
    translator, shares = decoding_by(method, folder, samples=4), []
    together = translator.translate(lines, progress=shares.append)
    assert together == [translator.translate([line])[0] for line in lines]
    assert len(set(together)) > 3
    assert set("".join(together)) <= set(" ".join(toy_text["it"]))
    assert shares[-1] == 1


@pytest.mark.parametrize("method", METHODS)
def test_an_n_best_list_starts_with_the_translation(folder, lines, method):
    translator = decoding_by(method, folder, samples=6)
    *lists, blank = translator.n_best([*lines, " "], 3)
    assert blank == [("", 0)]
    assert [found[0].text for found in lists] == translator.translate(lines)
    assert max(map(len, lists)) == 3
    if method != "sample":
        for found in lists:
            assert found == sorted(found, key=lambda hypothesis: -hypothesis.score)
            assert len({hypothesis.text for hypothesis in found}) == len(found)


def test_the_seed_decides_the_samples(folder, lines):
    first, again, other = (
        Translator(folder, DecodingSettings(method="sample", seed=seed)).translate(lines) for seed in (0, 0, 1)
    )
    assert first == again != other


def test_mbr_takes_the_sample_of_the_highest_utility(folder, lines):
    translator, drawn = decoding_by("mbr", folder, samples=8), decoding_by("sample", folder, samples=8).n_best(lines, 8)
    for (chosen,), samples in zip(translator.n_best(lines, 1), drawn, strict=True):
        texts = [sample.text for sample in samples]
        assert chosen == max(zip(texts, shortness(texts), strict=True), key=lambda scored: scored[1])


def test_several_penalties_give_what_each_gives_alone(folder, lines):
    lines, penalties = ["", *lines], [0, 1, 1.5, 4]
    alone = {penalty: Translator(folder, DecodingSettings(length_penalty=penalty)) for penalty in penalties}
    together = Translator(folder).translate_with_penalties(lines, penalties)
    assert together == {penalty: translator.translate(lines) for penalty, translator in alone.items()}
    assert together[0] != together[1] != together[1.5]
    assert Translator(folder).n_best(lines, 2) == alone[1].n_best(lines, 2)


def test_a_folders_own_settings_are_the_default(folder):
    assert Translator(folder).decoding == DecodingSettings()
    save_decoding(folder, saved := DecodingSettings(length_penalty=2, method="mbr", top_k=3))
    assert Translator(folder).decoding == saved
    assert Translator(folder, DecodingSettings(beam=2)).decoding == DecodingSettings(beam=2)
    (folder / "decoding.json").write_text(json.dumps({"method": "newer"}))
    with pytest.raises(InputError, match="from a newer mtsweep"):
        Translator(folder)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_that_does_not_fit_is_halved(folder, lines, method):
    translator, room, failures = decoding_by(method, folder, samples=3), 2, []
    wanted, encode = translator.translate(lines), translator.model.encode

    def encode_if_it_fits(source):
        if len(source.grid) > room:
            failures.append(len(source.grid))
            raise torch.OutOfMemoryError
        return encode(source)

    translator.model.encode = encode_if_it_fits
    assert translator.translate(lines) == translator.translate(lines) == wanted
    assert failures[0] == 8 and len(failures) <= 3
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        translator.translate(lines)


@pytest.mark.parametrize(
    ("settings", "n", "message"),
    [
        ({}, 0, "at least 1"),
        ({}, 6, "a beam of at least 6"),
        ({"method": "mbr", "samples": 2}, 3, "decoding.samples of at least 3"),
        ({"method": "MBR"}, 1, "not one of beam, sample, mbr"),
        ({"method": "mbr"}, 1, "Give the Translator a `utility`"),
        ({"temperature": 0}, 1, "temperature must be above 0"),
        ({"length_penalty": float("nan")}, 1, "length_penalty must be at least 0"),
    ],
)
def test_bad_settings_are_refused(folder, settings, n, message):
    with pytest.raises(InputError, match=message):
        Translator(folder, DecodingSettings(**settings)).n_best(["x"], n)


def test_the_translator_refuses_what_it_cannot_do(translator, tmp_path):
    with pytest.raises(InputError, match="which language to translate to: it, nl"):
        translator.translate(["x"])
    with pytest.raises(InputError, match="the limit is 4,096"):
        translator.translate(["x " * 5000], "it")
    with pytest.raises(InputError, match="is not a model"):
        Translator(tmp_path / "elsewhere")
    with pytest.raises(TypeError, match="a list of lines"):
        translator.translate("The dog.", "it")
    (tmp_path / "weights.npz").write_bytes((tmp_path / "weights.npz").read_bytes()[:5000])
    with pytest.raises(InputError, match="incomplete or damaged"):
        Translator(tmp_path)
