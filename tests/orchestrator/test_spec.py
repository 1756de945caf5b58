"""What a spec means, and what is refused before any work."""

import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator.spec.file import parse_yaml
from mtsweep.orchestrator.store.locations import without_credentials


def axes(state, *names):
    return [tuple(cell.axes[name] for name in names) for cell in state.plan.cells]


def kinds(state, kind):
    return [step for step in state.graph.steps.values() if step.kind == kind]


def max_steps(state):
    return [state.graph.steps[step.regimen.id].wanted.max_steps for step in kinds(state, "train")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training.max_step": 5}, "training.max_step: no such setting. Did you mean `max_steps`"),
        ({"data.parallel.ja-en.valid": "x"}, "data.parallel.ja-en.valid: no such setting. Here are: .*train, dev"),
        ({"training.max_steps": 0}, "training.max_steps: should be greater than or equal to 1, not 0"),
        ({"training.learning_rate": float("nan")}, "training.learning_rate: should be a finite number"),
        ({"model.preset": "huge"}, "model.preset: should be 'tiny', 'small', 'base' or 'big'"),
        ({"model": "tiny"}, "model: should be a mapping"),
        ({"model.heads": 5}, "model.heads: 5 does not divide"),
        ({"data.parallel.ja-en.dev": "nowhere.{lang}"}, "data.parallel.ja-en.dev: there is no file .*nowhere.ja"),
        ({"data.parallel.ja-en.dev": "dev.ja"}, "Put {lang} in the name"),
        ({"data.parallel.ja-en.dev": None}, "ja-en needs files under data.parallel.ja-en.dev"),
        ({"data.parallel.ja-en.slice": [5, 2]}, "ja-en.slice: give"),
        ({"data.monolingual": {}}, "MASS needs text under data.monolingual"),
        (
            {"data.monolingual": {}, "data.monolingual.en": "mono.en", "sweep.pretrain": "JASS"},
            "needs data.monolingual.ja",
        ),
        (
            {"data.parser": "knp", "data.knp.juman_command": "/no/juman", "sweep.pretrain": "JASS"},
            "no program '/no/juman'",
        ),
        ({"sweep.task": "japanese"}, "neither a direction"),
        ({"sweep.task": "ja-de"}, "needs files under data.parallel.ja-de.train"),
        ({"sweep.size": "3.000"}, "sweep.size: '3.000' is not understood"),
        ({"sweep.size": 3.0}, "sweep.size: 3.0 is not understood"),
        ({"sweep.pretrain": "BART"}, "choose from MASS"),
        ({"sweep.sizes": [1]}, "`sizes` is not one of pretrain, task"),
        ({"sweep.model.nrom": ["pre"]}, "model.nrom: no such setting"),
        ({"sweep.seed": list(range(6000))}, "12,000 cells"),
        ({"sweep.task": "multi", "sweep.tags": "none"}, "gives en and it the same tags"),
        ({"sweep.task": "multi", "tasks.multi.train": ["en-ja"]}, "cannot translate ja-it"),
        ({"exclude": [{"sise": 100}]}, "exclude.0: `sise` is not an axis"),
        ({"exclude": [{"size": 100}]}, "leaves no cell"),
        ({"compare.against.pretrain": "JASS"}, "no cell of the sweep has"),
        ({"sweep.model.norm": ["pre"], "overrides": [{"where": {}, "set": {"model.norm": "post"}}]}, "is an axis"),
        ({"scoring.tokenize.de": "char"}, "'de' is none of en, it, ja"),
        ({"data.parallel.en-ja.cap": 50}, "belong beside the pair's `train`"),
        ({"training.warmup_steps": 4}, "would last all of the 4 max_steps"),
        ({"sweep.decoding.beam": [1, 2], "decoding.beam": 3}, "Set sweep.decoding.beam instead"),
        ({"tracking.uri": "http://me:secret@localhost"}, "holds a password"),
        ({"tracking.uri": "postgresql://me:se/cret@localhost/m"}, "holds a password"),
        ({"data.root": "https://secret@localhost/a"}, "holds a password"),
        ({"data.root": "https://localhost/a?sv=1&sig=secret"}, "holds a password"),
    ],
)
def test_a_mistake_names_its_place(planned, changes, message):
    with pytest.raises(InputError, match=message):
        planned(changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "spec, line 3: .*duplicate key"),
        ("a:\n\tb: 1\n", "line 2"),
        ("a:\xa01\nb: 2\n", r"a:\\xa01"),
        ("a: &a [*a]\n", "limit"),
    ],
)
def test_bad_yaml(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "spec")


def test_yaml_as_people_mean_it():
    assert parse_yaml("{no: 1e-3}", "spec") == {"no": 0.001}


@pytest.mark.parametrize("address", ["db://me:se/c@ret@host/m", "db://host/m?user=me&password=secret"])
def test_an_address_is_shown_without_its_credentials(address):
    assert without_credentials(f"cannot reach {address} now") == "cannot reach db://host/m now"


def test_spellings(planned):
    state = planned({"sweep": {"task": "ja-en", "size": ["3k", 3000, "1.5K", "1000k", "ALL"], "tags": "target"}})
    assert axes(state, "size", "tags") == [(size, "Target") for size in ("3K", "1500", "1M", "all")]
    state = planned({"sweep.pretrain": ["None", "jass + mass", "brss"]})
    assert axes(state, "pretrain") == [("none",), ("MASS+JASS",), ("BRSS.F",)]


def test_default_tags_follow_the_number_of_targets(planned):
    state = planned({"sweep": {"task": ["ja-en", "multi"]}})
    assert axes(state, "tags") == [("none",), ("Target",)]
    assert [(e.direction, e.zero_shot) for e in state.plan.cells[1].evaluations] == [("en-ja", False), ("ja-it", True)]


def test_exclude_overrides_and_dotted_axes(planned):
    state = planned(
        {
            "sweep.model.norm": ["pre", "post"],
            "exclude": [{"pretrain": "mass", "model.norm": "post"}],
            "overrides": [
                {"where": {"pretrain": ["none"]}, "set": {"training.max_steps": 7}},
                {"where": {"model.norm": "post"}, "set": {"training": {"max_steps": 9}}},
            ],
        }
    )
    assert axes(state, "pretrain", "model.norm") == [("none", "pre"), ("none", "post"), ("MASS", "pre")]
    norms = [step.family.architecture.norm for step in kinds(state, "train")]
    used = list(zip(norms, max_steps(state), strict=True))
    assert used == [("pre", 7), ("post", 9), ("pre", 4)]


def test_a_setting_on_the_command_line_beats_an_override(planned):
    overrides = [{"where": {}, "set": {"training": {"max_steps": 9}}}]
    state = planned({"overrides": overrides, "training.max_steps": 2})
    assert overrides[0]["set"] == {"training": {"max_steps": 9}}  # the caller's own, which may be used again
    assert set(max_steps(state)) == {2}


def test_a_baseline_differs_only_in_what_is_compared(planned):
    state = planned({"sweep.size": [10, 20], "compare.against": {"pretrain": "MASS"}})
    assert [cell.baselines[0] for cell in state.plan.cells] == [2, 3, None, None]
    assert [cell.baselines[0] for cell in planned({"sweep.size": [10, 20]}).plan.cells] == [None, None, 0, 1]
    without_none = planned({"sweep.pretrain": ["none", "MASS", "JASS"], "exclude": [{"pretrain": "none"}]})
    assert [cell.baselines[0] for cell in without_none.plan.cells] == [None, 0]
    assert [cell.baselines[0] for cell in planned({"compare.against": {}}).plan.cells] == [None, None]


def test_the_jass_table_shares_ten_pretrainings_and_one_parse(planned):
    rows = "none MASS BMASS BRSS.F BRSS.R JASS MASS+BMASS MASS+BRSS.F MASS+JASS BMRSS MASS+BMRSS".split()  # noqa: SIM905
    state = planned({"sweep": {"pretrain": rows, "task": ["ja-en", "en-ja"], "size": [10, 20, 30, 40, 50, "all"]}})
    counts = {kind: len(kinds(state, kind)) for kind in ("train", "pretrain", "parse", "vocabulary", "sample")}
    assert counts == {"train": 132, "pretrain": 10, "parse": 1, "vocabulary": 1, "sample": 5}
    assert {(step.texts[0].language, *step.texts[0].objectives) for step in kinds(state, "pretrain")} == {
        ("en", "MASS")
    }


@pytest.mark.parametrize(
    ("pretrain", "rule", "heads"),
    [
        ("MASS", "dependency", []),
        ("BMASS", "dependency", [False]),
        ("JASS", "reverse", [False]),
        ("JASS", "dependency", [True]),
    ],
)
def test_heads_are_computed_only_when_needed(planned, pretrain, rule, heads):
    state = planned({"sweep.pretrain": pretrain, "pretraining.reorder": rule})
    assert [step.heads for step in kinds(state, "parse")] == heads


@pytest.mark.parametrize(
    ("axis", "counts"), [("seed", (1, 1, 4)), ("pretraining.seed", (1, 2, 3)), ("data.sample_seed", (2, 1, 4))]
)
def test_each_kind_of_seed_changes_its_own_steps(planned, axis, counts):
    state = planned({f"sweep.{axis}": [1, 2]})
    assert tuple(len(kinds(state, kind)) for kind in ("sample", "pretrain", "train")) == counts
