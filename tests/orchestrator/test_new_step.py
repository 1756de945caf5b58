"""A new kind of step, which needs no change anywhere else: a model's output is reversed, and trained on."""

from dataclasses import dataclass, replace

from mtsweep.datasets.text import write_shards
from mtsweep.orchestrator.graph.outputs import Ref
from mtsweep.orchestrator.graph.step import Step
from mtsweep.orchestrator.running.scheduler import Scheduler
from mtsweep.orchestrator.steps.family import Pairs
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
