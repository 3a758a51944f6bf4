"""The subcommands. The first line of each one's help is in `main.SUMMARIES`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

import ida_nmt
from ida_nmt.experiments.sweep import SweepSettings
from ida_nmt.report import tables
from ida_nmt.stages.adapt import AdaptSettings
from ida_nmt.stages.evaluate import EvaluateSettings
from ida_nmt.stages.export import ExportSettings
from ida_nmt.stages.extract import ExtractSettings, extracted
from ida_nmt.stages.filter import FilterSettings
from ida_nmt.stages.fisher import FisherSettings
from ida_nmt.stages.prepare import PrepareSettings
from ida_nmt.stages.train import TrainSettings
from ida_nmt.stages.translate import TranslateSettings, translations

from .memory import memory
from .options import file_names, flags_of, project_flags
from .output import show

_DATA = ("domains", "generic", "generic_text")
_MODEL = ("model", "prefix", "bpe_codes", "truecaser")
_READING = ("sheet", "columns", "merge_regions")

commands = click.Group()


@commands.command(params=project_flags())
@click.option("--output", metavar="FILE", shell_complete=file_names, help="The same as --project.")
def init(as_json: bool, project: str | None, output: str | None, **options: Any) -> None:
    show(ida_nmt.init(output or project, **options), as_json, "Wrote {output}.".format_map)


@commands.command(params=[*flags_of(ExtractSettings, skip={"corpus"}), *project_flags(skip={*_MODEL, "runs", *_DATA})])
@click.argument("corpus", nargs=-1, required=True, shell_complete=file_names)
def extract(as_json: bool, corpus: tuple[str, ...], **options: Any) -> None:
    if as_json:
        click.echo(json.dumps(ida_nmt.extract(corpus, **options)))
    else:
        sys.stdout.buffer.writelines(
            f"{source}\t{target}\n".encode() for source, target in extracted(corpus, [], **options)
        )


@commands.command("filter", params=[*flags_of(FilterSettings, skip={"corpus"}), *project_flags()])
@click.argument("corpus", nargs=-1, shell_complete=file_names)
def filter_(as_json: bool, corpus: tuple[str, ...], **options: Any) -> None:
    show(ida_nmt.filter(corpus=corpus or None, **options), as_json, tables.filter_summary)


@commands.command(params=[*flags_of(PrepareSettings), *project_flags(skip=_MODEL)])
def prepare(as_json: bool, **options: Any) -> None:
    summary = "Wrote {output}: {pairs:,} pairs, {merges:,} merges, and a vocabulary of {vocabulary:,}."
    show(ida_nmt.prepare(**options), as_json, summary.format_map)


@commands.command(params=[*flags_of(TrainSettings), *project_flags(skip=_MODEL)])
def train(as_json: bool, **options: Any) -> None:
    """Runs filter and prepare if their results are missing. The same command resumes an interrupted run."""
    show(ida_nmt.train(**options), as_json, tables.train_summary)


@commands.command(params=[*flags_of(FisherSettings), *project_flags()])
def fisher(as_json: bool, **options: Any) -> None:
    show(ida_nmt.fisher(**options), as_json, "Wrote {output}, from {steps} steps.".format_map)


@commands.command(params=[*flags_of(AdaptSettings), *project_flags()])
def adapt(as_json: bool, **options: Any) -> None:
    """Runs filter and fisher if their results are missing. The same command resumes an interrupted run."""
    try:
        show(ida_nmt.adapt(**options), as_json, tables.adapt_summary)
    except ida_nmt.NothingBetterError as error:
        if as_json:
            click.echo(json.dumps(error.result))
        raise


@commands.command(params=[*flags_of(EvaluateSettings), *project_flags()])
def evaluate(as_json: bool, **options: Any) -> None:
    show(ida_nmt.evaluate(**options), as_json, tables.score_tables)


@commands.command(params=[*flags_of(SweepSettings, skip={"series"}), *project_flags()])
def sweep(as_json: bool, **options: Any) -> None:
    """Each flag of adapt takes a list, as in --mix-ratio 0,1 --ewc-lambda 1e-3,1e-5. The same command resumes."""
    show(ida_nmt.sweep(**options), as_json, tables.sweep_summary)


@commands.command(params=[*flags_of(TranslateSettings), *project_flags(skip={*_READING, *_DATA})])
@click.argument("file", default="-", shell_complete=file_names)
def translate(as_json: bool, file: str, **options: Any) -> None:
    """Without --model, this takes the project's newest adapted model if there is one, and else its base model."""
    if file == "-" and sys.stdin.isatty():
        options["block_lines"] = 1
    lines = translations(sys.stdin.buffer if file == "-" else Path(file), **options)
    if as_json:
        done = list(lines)
        flagged = [{"line": number, "flags": line.flags} for number, line in enumerate(done, 1) if line.flags]
        click.echo(json.dumps({"translations": done, "flagged": flagged}))
        return
    for line in lines:
        click.echo(line.encode())


@commands.command(params=[*flags_of(ExportSettings), *project_flags(skip={"encoding", *_READING, *_DATA})])
def export(as_json: bool, **options: Any) -> None:
    """Without --model, this takes the project's newest adapted model if there is one, and else its base model."""
    show(ida_nmt.export(**options), as_json, "Wrote {output}, in the format {format}.".format_map)


commands.add_command(memory)
