"""The `mtsweep` command: its arguments, and how it ends."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence

from ...datasets.errors import InputError
from . import commands

_FORMATS = ["md", "latex", "csv", "json", "html"]


class _Version(argparse.Action):
    """Looks the version up only when it is asked for, since that takes longer than all else in `--help`."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"mtsweep {version('mtsweep')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mtsweep",
        description="Fills in a machine-translation results table, and says which differences are real.",
        epilog="Exit status: 0 all done, 1 some cell failed, 2 bad input.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, does: str) -> Callable[..., object]:
        subparser = subcommands.add_parser(name, help=does, description=does)
        subparser.set_defaults(function=getattr(commands, name))
        return subparser.add_argument

    run = command("run", "run what is missing of a sweep, and print its tables")
    demo = command("demo", "run a small built-in sweep on synthetic text")
    plan = command("plan", "show the steps, which are done, and what the rest will cost")
    status = command("status", "show the state of each cell")
    logs = command("logs", "show the logs of a cell")
    report = command("report", "print the results")
    examples = command("examples", "show the sentences on which two cells differ most")
    compare = command("compare", "score and test any toolkit's output files")
    explain = command("explain", "rank the typological features or tags that a model relies on")
    ui = command("ui", "open MLflow on a sweep")
    translate = command("translate", "translate standard input, line for line")
    parse = command("parse", "split the Japanese on standard input into bunsetsu, as JSON lines")
    preview = command("preview", "show training examples of each objective and tag scheme")
    doctor = command("doctor", "check the GPU, KNP, Ray, storage and MLflow")
    history = command("history", "list the tables that a folder has held, or drop one")
    clean = command("clean", "remove the stored steps that no listed table needs")

    for add in (run, plan, preview):
        add("spec", metavar="SPEC", help="the sweep's YAML file")
    for add in (run, demo, plan):
        add("--out", required=True, metavar="DIR", help="the sweep's folder, or s3://BUCKET/PREFIX")
        add("--only", action="append", default=[], metavar="AXIS=VALUE", help="only these cells, as in size=3K")
    for add in (run, demo, plan, preview, parse, doctor, compare):
        add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, by its dotted name")
    for add in (run, demo, parse):
        add("--cpus", type=int, metavar="N", help="cores to use (default: all)")
    for add in (run, demo, parse, doctor):
        add("--address", metavar="RAY", help="a running Ray cluster (default: start a private Ray)")
    for add in (run, demo):
        add("--restore", action="store_true", help="train again the models whose files have been deleted")
    for add in (status, logs, report, examples, ui, history, clean):
        add("dir", metavar="DIR", help="the sweep's folder")
    for add in (logs, report, examples):
        add("--table", type=int, metavar="N", help="a table that `history` lists (default: the one that ran last)")
    history("--drop", type=int, metavar="N", help="take this table off the list, so that `clean` can free its steps")
    logs("cell", nargs="*", metavar="AXIS=VALUE", help="which cells (default: all)")
    for add in (report, compare, explain):
        add("--format", choices=_FORMATS, default="md")
    report("--rows", action="append", default=[], metavar="AXES", help="axes down the side, as in pretrain,tags")
    report("--columns", action="append", default=[], metavar="AXES", help="axes across, as in direction,size")
    report(
        "--metric",
        action="append",
        default=[],
        help="which tables: a metric, p, gain, interval, off_target, precisions, dev, appendix or all",
    )
    report("--figures", metavar="FOLDER", help="also write the figures here, as PDF, SVG and PNG")
    examples("cell", nargs="*", metavar="AXIS=VALUE", help="which cell, and perhaps direction")
    examples(
        "--against", action="append", default=[], metavar="AXIS=VALUE", help="the other cell (default: its baseline)"
    )
    examples("--count", type=int, default=5, metavar="N", help="of the gains, and of the losses (default: 5)")
    examples("--format", choices=["md", "csv", "html"], default="md")
    compare("reference", metavar="REF", help="the references, a sentence a line; a,b are several")
    compare("systems", nargs="+", metavar="HYP", help="the baseline, then the others; a,b,c are one system's seeds")
    compare("--lang", required=True, help="the language of the references, which chooses the tokeniser")
    compare("--metric", help="the main one, as in a spec (default: bleu)")
    compare("--also", metavar="METRICS", help="further metrics, between commas (default: chrf,ribes)")
    compare("--source", metavar="FILE", help="the source text, for a metric that needs it")
    compare("--tokenize", metavar="T", help="sacreBLEU's tokeniser, such as 13a, char or ja-mecab")
    compare("--lowercase", action="store_true", help="ignore case")
    compare("--read-as", metavar="FORMAT", help="a corpus format, or one for each file between commas")
    compare("--encoding", help="such as cp932, or one for each file between commas (default: utf-8)")
    compare("--column", help="of a table: a name or number, or one for each file between commas")
    compare("--header", action=argparse.BooleanOptionalAction, help="whether a table's first row names its columns")
    compare("--baselines", type=int, default=1, metavar="N", help="the first N systems are baselines (default: 1)")
    compare("--test", help="runs (the default), or on the sentences alone: bootstrap or randomisation")
    compare("--resamples", type=int, metavar="N", help="default: 1000")
    compare("--level", type=float, metavar="P", help="default: 0.05")
    for add in (translate, explain):
        add("model", metavar="MODEL", help="a folder named under `model` in results.json")
    explain(
        "--dev",
        action="append",
        default=[],
        nargs=3,
        metavar=("DIRECTION", "SOURCE", "REF"),
        help="default: the model's own dev text",
    )
    explain("--lines", type=int, default=100, metavar="N", help="of each direction (default: 100)")
    explain("--each", action="store_true", help="change each feature alone, not with its group")
    ui("--port", type=int, default=5000, help="on 127.0.0.1 (default: 5000)")
    translate("--to", metavar="LANG", help="the target language, if the model has several")
    translate("--from", dest="source", metavar="LANG", help="the source language, if the model's tags name it")
    translate("--beam", type=int, metavar="N", help="beam width (default: that of the model's cell)")
    translate("--method", choices=["beam", "sample", "mbr"], help="default: that of the model's cell")
    translate("--samples", type=int, metavar="N", help="for mbr to choose among")
    translate("--length-penalty", type=float, metavar="POWER", help="for beam search")
    translate("--seed", type=int, metavar="N", help="of the samples")
    translate("--n-best", type=int, metavar="N", help="write a JSON list of N outputs with their scores for each line")
    parse("--parser", choices=["builtin", "knp"], default="builtin")
    parse("--no-heads", action="store_true", help="find only the bunsetsu, which is faster")
    parse("--out", metavar="DIR", help="parse on a pool of Ray actors, and keep the finished shards here")
    preview("--out", metavar="DIR", help="the sweep's folder, for its vocabulary")
    preview("--count", type=int, default=2, metavar="N", help="lines of each corpus (default: 2)")
    preview("--sentence", action="append", default=[], metavar="TEXT", help="a Japanese sentence of your own")
    doctor("spec", nargs="?", metavar="SPEC", help="check what this sweep needs (default: what any does)")
    doctor("--out", default=".", metavar="DIR", help="where the sweep is to go (default: here)")
    clean("--yes", action="store_true", help="remove them without asking")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    log = logging.getLogger("mtsweep")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return arguments.function(arguments) or 0
    except InputError as error:
        print(f"mtsweep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("mtsweep: interrupted. Finished steps are kept.", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:  # a full disk, or storage that has gone away
        from ..store.integrity import Damaged

        advice = "" if isinstance(error, Damaged) else ". Finished steps are kept: mend that, and run again."
        print(f"mtsweep: {error}{advice}", file=sys.stderr)
        return 1
