"""What each subcommand does. Each imports what it needs, so that `--help` imports next to nothing."""

import argparse
import gc
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...datasets.errors import InputError

Arguments = argparse.Namespace


def _assignments(texts: Sequence[str]) -> list[tuple[str, Any]]:
    from ..spec.file import parse_yaml

    for text in texts:
        if not text.partition("=")[0] or "=" not in text:
            raise InputError(f"'{text}' should have the form name=value.")
    return [(name, parse_yaml(value, name)) for name, _, value in (text.partition("=") for text in texts)]


def _choice(texts: Sequence[str]) -> dict[str, list[Any]]:
    choice: dict[str, list[Any]] = {}
    for axis, value in _assignments(texts):
        choice.setdefault(axis, []).extend(value if isinstance(value, list) else [value])
    return choice


def run(arguments: Arguments) -> int:
    from .. import api

    changes, only = dict(_assignments(arguments.set)), _choice(arguments.only)
    rows = api.run(
        arguments.spec,
        arguments.out,
        changes=changes,
        only=only,
        cpus=arguments.cpus,
        address=arguments.address,
        restore=arguments.restore,
    )
    print(api.report(arguments.out), end="")
    return int(any(row["status"] != "done" for row in rows))


def demo(arguments: Arguments) -> int:
    from .demo import write_demo

    arguments.spec = write_demo(arguments.out)
    return run(arguments)


def plan(arguments: Arguments) -> None:
    from .. import api

    changes, only = dict(_assignments(arguments.set)), _choice(arguments.only)
    print(api.plan(arguments.spec, arguments.out, changes=changes, only=only), end="")


def status(arguments: Arguments) -> None:
    from .. import api

    print(api.status(arguments.dir), end="")


def logs(arguments: Arguments) -> None:
    from .. import api

    print(api.logs(arguments.dir, _choice(arguments.cell), table=arguments.table), end="")


def report(arguments: Arguments) -> None:
    from .. import api

    layout = {"rows": arguments.rows, "columns": arguments.columns, "metrics": arguments.metric}
    text = api.report(arguments.dir, arguments.format, **layout, table=arguments.table)
    if arguments.figures:
        files = api.figures(arguments.dir, arguments.figures, table=arguments.table)
        print(f"{len(files)} files in {arguments.figures}", file=sys.stderr)
    print(text, end="")


def examples(arguments: Arguments) -> None:
    from .. import api

    cells = _choice(arguments.cell), _choice(arguments.against)
    print(
        api.examples(arguments.dir, *cells, count=arguments.count, format=arguments.format, table=arguments.table),
        end="",
    )


def _given(arguments: Arguments, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _files(name: str) -> str | list[str]:
    return name if os.access(name, os.F_OK) else list(filter(None, name.split(",")))


def compare(arguments: Arguments) -> None:
    from .. import api
    from ..spec.file import with_changes

    changes = dict(_assignments(arguments.set))
    if others := [name for name in changes if name.partition(".")[0] != "scoring"]:
        raise InputError(f"--set: `compare` takes only settings under `scoring`, not {others[0]}.")
    scoring = _given(arguments, "tokenize", "lowercase", "metric")
    if arguments.also is not None:
        scoring["also"] = [name.strip() for name in arguments.also.split(",") if name.strip()]
    text = api.compare(
        _files(arguments.reference),
        list(map(_files, arguments.systems)),
        arguments.lang,
        source=arguments.source,
        baselines=arguments.baselines,
        scoring=with_changes({"scoring": scoring}, changes)["scoring"],
        testing=_given(arguments, "test", "resamples", "level"),
        reading={"format": arguments.read_as} | _given(arguments, "encoding", "column", "header"),
        format=arguments.format,
    )
    print(text, end="")


def explain(arguments: Arguments) -> None:
    from .. import api

    dev = {direction: (source, reference) for direction, source, reference in arguments.dev}
    print(
        api.explain(arguments.model, dev=dev, lines=arguments.lines, each=arguments.each, format=arguments.format),
        end="",
    )


def history(arguments: Arguments) -> None:
    from .. import api

    if arguments.drop is None:
        print(api.history(arguments.dir), end="")
    else:
        api.drop_table(arguments.dir, arguments.drop)
        print(f"Table {arguments.drop} is dropped. `mtsweep clean` frees the steps that only it needed.")


def clean(arguments: Arguments) -> None:
    from .. import api

    def confirm(description: str) -> bool:
        print(description, end="", flush=True)
        if arguments.yes:
            return True
        if sys.stdin.isatty():
            return input("Remove them? [y/N] ").strip().lower() in ("y", "yes")
        print("Add --yes to remove them.")
        return False

    print(f"Freed {api.clean(arguments.dir, confirm) / 1e6:,.1f} MB.")


def doctor(arguments: Arguments) -> int:
    from .doctor import examine

    failed = False
    for finding in examine(arguments.spec, arguments.out, dict(_assignments(arguments.set)), arguments.address):
        print(f"{finding.verdict:6} {finding.subject:9} {finding.detail}", flush=True)
        failed |= finding.verdict == "FAILED"
    return int(failed)


def ui(arguments: Arguments) -> None:
    from ..results.history import History
    from ..tracking.ui import serve

    serve(History.open(arguments.dir).sweep(), arguments.port)


def preview(arguments: Arguments) -> None:
    from .. import api

    changes = dict(_assignments(arguments.set))
    print(
        api.preview(arguments.spec, arguments.out, changes=changes, count=arguments.count, japanese=arguments.sentence),
        end="",
    )


def _input_blocks() -> Iterator[list[str]]:
    """Standard input, in blocks of as many lines as have come."""
    from ...datasets.text import decode_blocks

    return decode_blocks(sys.stdin.buffer, "standard input")


def _write_blocks(blocks: Iterable[list[str]]) -> None:
    for block in blocks:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in block).encode())
        sys.stdout.buffer.flush()


def parse(arguments: Arguments) -> None:
    from ..spec.file import check_spec, with_changes
    from .parse import as_json, parse_here, parse_on_ray

    changes = {"data.parser": arguments.parser} | dict(_assignments(arguments.set))
    data, heads = check_spec(with_changes({"name": "parse", "sweep": {}}, changes)).data, not arguments.no_heads
    if arguments.out:
        blocks = parse_on_ray(sys.stdin.buffer, data, heads, arguments.out, arguments.cpus, arguments.address)
    elif arguments.cpus or arguments.address:
        raise InputError("parsing on Ray needs --out, a folder in which to keep the finished shards.")
    else:
        blocks = parse_here(_input_blocks(), data, heads)
    _write_blocks(as_json(blocks, data.max_unparsed))


def _refuse_ignored(options: Iterable[str], method: str, n_best: int | None) -> None:
    from ...models.decoding_file import ignored_by

    ignored = ignored_by(method)
    if method == "sample" and n_best:
        ignored.remove("length_penalty")  # it is in the list's scores
    if unused := [f"--{name.replace('_', '-')}" for name in options if name in ignored]:
        raise InputError(f"the method {method} has no use for {' or '.join(unused)}. Choose another with --method.")


def translate(arguments: Arguments) -> None:
    gc.disable()  # searching torch's objects for cycles, as they load and at exit, is much of a short command
    from dataclasses import replace

    from ..steps.checked_translator import Translator

    gc.freeze()
    gc.enable()
    translator = Translator(arguments.model)
    changes = _given(arguments, "beam", "method", "samples", "length_penalty", "seed")
    translator.decoding, languages = replace(translator.decoding, **changes), (arguments.to, arguments.source)
    _refuse_ignored(changes, translator.decoding.method, arguments.n_best)

    def translated(lines: list[str]) -> list[str]:
        if arguments.n_best is None:
            return translator.translate(lines, *languages)
        lists = translator.n_best(lines, arguments.n_best, *languages)
        return [json.dumps([found._asdict() for found in best], ensure_ascii=False) for best in lists]

    translated([])  # refuses a wrong language or setting before waiting for input
    _write_blocks(map(translated, _input_blocks()))
