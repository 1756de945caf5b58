from sweeps import stored

PLUGIN = """
from helper import changed
from mtsweep.objectives.plugins import objective, predict_all

@objective()
def restore(sentence, noise):
    return predict_all(changed(sentence.tokens), sentence.tokens)
"""


def test_editing_a_module_that_a_plug_in_imports_redoes_the_pre_training(spec, run_here):
    spec.with_name("mine.py").write_text(PLUGIN)
    changes, weights = {"sweep.pretrain": "mine:restore"}, set()
    for expression in ("tokens[::-1]", "tokens[::+2]"):
        spec.with_name("helper.py").write_text(f"def changed(tokens): return {expression}")
        state, done = run_here(changes)
        assert "pretrain" in done
        files = stored(state, state.plan.cells[0].pretraining).manifest.files
        weights.add(max(files.values(), key=lambda file: file["bytes"])["sha256"])
    assert len(weights) == 2
    assert run_here(changes)[1] == []
