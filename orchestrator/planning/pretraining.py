"""Plans a cell's pre-training."""

from collections.abc import Sequence
from dataclasses import fields, replace

from ...datasets.errors import InputError
from ...datasets.language import parse_language, same_language
from ...models.settings import OptimisationSettings
from ...objectives.plugins import Objective, load_objective
from ...objectives.settings import NEEDS, NoiseSettings, japanese_objectives
from ...objectives.tags import SPARE_TAGS
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..spec.axes import describe
from ..spec.grid import GridCell
from ..steps.family import Model
from ..steps.native import Native
from ..steps.outputs import Kept
from ..steps.regimen import Prescribe
from ..steps.training import Monolingual, Pretrain
from .text_planner import TextPlanner

_SHAPING = ("pretraining.", "model.", "vocabulary.", "data.", "training.recipe")


def _objectives(pretrain: str, plugins: dict[str, Objective], language: str) -> list[str]:
    """Those that take turns on a language. One for which `pretrain` names none gets MASS."""
    built_in = japanese_objectives(pretrain)
    if built_in and not parse_language(language).is_japanese:
        built_in = ["MASS"]
    users = [
        name for name, plugin in plugins.items() if any(same_language(language, code) for code in plugin.languages)
    ]
    return [*built_in, *users] or ["MASS"]


def _check_text(name: str, plugins: dict[str, Objective], languages: Sequence[str]) -> None:
    if not languages:
        raise InputError(f"sweep.pretrain: {name} needs text under data.monolingual.")
    for plugin_name, plugin in plugins.items():
        for wanted in plugin.languages:
            if not any(same_language(wanted, language) for language in languages):
                raise InputError(f"sweep.pretrain: {plugin_name} needs data.monolingual.{wanted}.")


def _part[T](kind: type[T], settings: T) -> T:
    """Of a dataclass, the fields that one of its bases declares."""
    return kind(**{field.name: getattr(settings, field.name) for field in fields(kind)})  # pyright: ignore[reportArgumentType]


def plan_pretraining(
    cell: GridCell, family: Native, sources: dict[str, str], text: TextPlanner, graph: Graph
) -> Ref[Model]:
    """`sources` are those of the user's objectives that it names."""
    name, settings, recipe = cell.axes["pretrain"], cell.spec.pretraining, cell.spec.training.recipe
    if len(sources) > SPARE_TAGS:
        raise InputError(f"sweep.pretrain: {name} joins more than {SPARE_TAGS} objectives of your own.")
    plugins = {plugin: load_objective(plugin, source) for plugin, source in sources.items()}
    selections, needs = text.monolingual(), [NEEDS[objective] for objective in japanese_objectives(name)]
    _check_text(name, plugins, list(selections))
    noise = _part(NoiseSettings, settings)
    if not (plugins or any(need.reorders for need in needs)):  # so that the rule is no part of its key
        noise = replace(noise, reorder="reverse")
    parses = any(need.bunsetsu for need in (*needs, *plugins.values()))
    parsed = [language for language in selections if parses and parse_language(language).is_japanese]
    if parses and not parsed:
        raise InputError(f"sweep.pretrain: {name} works on Japanese, and needs data.monolingual.ja.")
    heads = noise.reorder == "dependency" or any(plugin.heads for plugin in plugins.values())
    texts = [
        Monolingual(
            language,
            Kept(text.prepared(family, selection.corpus.sides[language]), selection.keep),
            text.bunsetsu(language, family.vocabulary, heads) if language in parsed else None,
            _objectives(name, plugins, language),
        )
        for language, selection in selections.items()
    ]
    shaping = {dotted: value for dotted, value in cell.changes.items() if dotted.startswith(_SHAPING)}
    label, tokens = f"{name} {describe(shaping)}".strip(), sum(text.tokens(s, code) for code, s in selections.items())
    prescription = Prescribe(
        label=label,
        wanted=_part(OptimisationSettings, settings),
        recipe_name=recipe,
        width=family.architecture.width,
        counted=[monolingual.tokens for monolingual in texts],
        end_tokens=0,
    )
    pretraining = Pretrain(
        label=label,
        estimate=family.estimate(settings, recipe, tokens),
        family=family,
        texts=texts,
        noise=noise,
        regimen=graph.add(prescription),
        seed=settings.seed,
        plugins=sources,
    )
    return graph.add(pretraining)
