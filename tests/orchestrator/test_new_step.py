"""A new kind of step, or of model, needs no change anywhere else."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

from sweeps import results

from mtsweep.datasets.text import write_shards
from mtsweep.orchestrator.graph.outputs import Ref
from mtsweep.orchestrator.graph.step import Step
from mtsweep.orchestrator.planning import cell_planner
from mtsweep.orchestrator.running.scheduler import Scheduler
from mtsweep.orchestrator.steps.family import Model, Pairs
from mtsweep.orchestrator.steps.native import Native
from mtsweep.orchestrator.steps.outputs import Text
from mtsweep.orchestrator.steps.training import Train


@dataclass(frozen=True, kw_only=True)
class Reverse(Step[Text]):
    kind, output = "reverse", Text

    text: Ref[Text]

    def run(self, job):
        return Text(lines=write_shards(job.out, (" ".join(line.split()[::-1]) for line in job[self.text])))


def test_a_model_is_trained_on_what_a_new_step_made_of_another_models_output(planned):
    sweep = planned({"sweep.pretrain": "none", "training.max_steps": 30})
    graph, (cell,) = sweep.graph, sweep.plan.cells
    first, (test,) = graph.maker(cell.training, Train), cell.evaluations
    reversed_text = graph.add(Reverse(text=test.hypotheses))
    source, target = (graph.add(first.family.prepare(text, "")) for text in (test.source, reversed_text))
    lesson = replace(first.lesson, data=[Pairs("ja", "en", source, target)], start=cell.training)
    second = graph.add(replace(first, lesson=lesson))

    with sweep.store.writing():
        (scheduler := Scheduler(graph, sweep.store)).run([second])
    made = scheduler.state
    assert [line.split()[::-1] for line in made[reversed_text]] == [line.split() for line in made[test.hypotheses]]
    assert made[second].pairs == {"ja-en": 30}


def test_another_family_chooses_its_length_penalty_and_translates(run_here, toy_text, monkeypatch):
    english = dict(zip(toy_text["ja"], toy_text["en"], strict=True))

    class Dictionary:
        """Has just what `Translates` names. It is right only under a penalty of 2."""

        model = SimpleNamespace(
            vocabulary=SimpleNamespace(encode=lambda lines: [list(line.encode()) for line in lines])
        )

        def __init__(self, folder, decoding, machine, utility):
            self.decoding = decoding

        def translate_with_penalties(self, lines, penalties, to, source):
            return {penalty: [english[line] if penalty == 2 else "no" for line in lines] for penalty in penalties}

        def translate(self, lines, to, source, progress):
            return self.translate_with_penalties(lines, [self.decoding.penalty], to, source)[self.decoding.penalty]

    class LooksUp(Native):
        load = staticmethod(Dictionary)

        def train(self, job, lesson, regimen):
            (job.out / "nothing").touch()
            curve = [{"step": 1, "dev_loss": 0, "dev_accuracy": 100}]
            return Model(steps=1, best_step=1, curve=curve, regimen={"batch_tokens": 10**9})

    monkeypatch.setattr(cell_planner, "Native", LooksUp)
    (row,) = results(run_here({"sweep.pretrain": "none"})[0])
    assert (row["length_penalty"], row["chrf"]) == (2, 100)
