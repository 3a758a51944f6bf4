"""The `ida-nmt` command."""

import json
import logging
import os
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
from ida_nmt.workspace.progress import console, log

from .memory import memory
from .options import flags_of, project_flags
from .output import show

_DATA = ("domains", "generic", "generic_text")
_MODEL = ("model", "prefix", "bpe_codes", "truecaser")
_READING = ("sheet", "columns", "merge_regions")


class _ConsoleHandler(logging.Handler):
    """Writes through the progress bars' console, so that lines appear above a running bar."""

    def emit(self, record: logging.LogRecord) -> None:
        warning = "Warning: " if record.levelno >= logging.WARNING else ""
        console.out(warning + record.getMessage(), highlight=False)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Turns what the user can mend into one line and an exit status."""
        try:
            return super().invoke(ctx)
        except ida_nmt.IdaError as error:
            message, status = str(error), error.exit_status
        except BrokenPipeError:
            raise  # Click ends quietly
        except OSError as error:
            message, status = f"{error}. Check the path, its permissions and the free disk space.", 1
        click.echo(f"Error: {message}", err=True)
        ctx.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ida-nmt", prog_name="ida-nmt")
def main() -> None:
    """Adapt a translation model to new domains without making it forget."""
    log.handlers, log.propagate = [_ConsoleHandler()], False
    log.setLevel(logging.INFO)
    if not console.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


@main.command(params=project_flags())
@click.option("--output", metavar="FILE", help="The same as --project.")
def init(as_json: bool, project: str | None, output: str | None, **options: Any) -> None:
    """Write a commented project file."""
    show(ida_nmt.init(output or project, **options), as_json, "Wrote {output}.".format_map)


@main.command(params=[*flags_of(ExtractSettings, skip={"corpus"}), *project_flags(skip={*_MODEL, "runs", *_DATA})])
@click.argument("corpus", nargs=-1, required=True)
def extract(as_json: bool, corpus: tuple[str, ...], **options: Any) -> None:
    """Print the pairs of CORPUS as they are read: source, tab, target."""
    if as_json:
        click.echo(json.dumps(ida_nmt.extract(corpus, **options)))
    else:
        sys.stdout.buffer.writelines(
            f"{source}\t{target}\n".encode() for source, target in extracted(corpus, [], **options)
        )


@main.command("filter", params=[*flags_of(FilterSettings, skip={"corpus"}), *project_flags()])
@click.argument("corpus", nargs=-1)
def filter_(as_json: bool, corpus: tuple[str, ...], **options: Any) -> None:
    """Drop noisy training pairs, from the project or from CORPUS."""
    show(ida_nmt.filter(corpus=corpus or None, **options), as_json, tables.filter_summary)


@main.command(params=[*flags_of(PrepareSettings), *project_flags(skip=_MODEL)])
def prepare(as_json: bool, **options: Any) -> None:
    """Learn the truecasers, BPE and vocabulary of a new model, and encode the generic data."""
    summary = "Wrote {output}: {pairs:,} pairs, {merges:,} merges, and a vocabulary of {vocabulary:,}."
    show(ida_nmt.prepare(**options), as_json, summary.format_map)


@main.command(params=[*flags_of(TrainSettings), *project_flags(skip=_MODEL)])
def train(as_json: bool, **options: Any) -> None:
    """Train a model from scratch on the generic data.

    Runs filter and prepare if their results are missing. The same command resumes an interrupted run.
    """
    show(ida_nmt.train(**options), as_json, tables.train_summary)


@main.command(params=[*flags_of(FisherSettings), *project_flags()])
def fisher(as_json: bool, **options: Any) -> None:
    """Measure how much each weight matters to the generic data."""
    show(ida_nmt.fisher(**options), as_json, "Wrote {output}, from {steps} steps.".format_map)


@main.command(params=[*flags_of(AdaptSettings), *project_flags()])
def adapt(as_json: bool, **options: Any) -> None:
    """Fine-tune the model on the domains, within a budget for forgetting.

    Runs filter and fisher if their results are missing. The same command resumes an interrupted run.
    """
    try:
        show(ida_nmt.adapt(**options), as_json, tables.adapt_summary)
    except ida_nmt.NothingBetterError as error:
        if as_json:
            click.echo(json.dumps(error.result))
        raise


@main.command(params=[*flags_of(EvaluateSettings), *project_flags()])
def evaluate(as_json: bool, **options: Any) -> None:
    """Score the base and the adapted models on every test set."""
    show(ida_nmt.evaluate(**options), as_json, tables.score_tables)


@main.command(params=[*flags_of(SweepSettings, skip={"series"}), *project_flags()])
def sweep(as_json: bool, **options: Any) -> None:
    """Run adapt over a grid of settings, and find the Pareto frontier on dev.

    Each of adapt's flags takes a list, as in --mix-ratio 0,1 --ewc-lambda 1e-3,1e-5. The same command resumes.
    """
    show(ida_nmt.sweep(**options), as_json, tables.sweep_summary)


@main.command(params=[*flags_of(TranslateSettings), *project_flags(skip={*_READING, *_DATA})])
@click.argument("file", default="-")
def translate(as_json: bool, file: str, **options: Any) -> None:
    """Translate FILE or standard input, one line out for each line in.

    Without --model, this takes the project's newest adapted model if there is one, and else its base model.
    """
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


@main.command(params=[*flags_of(ExportSettings), *project_flags(skip={"encoding", *_READING, *_DATA})])
def export(as_json: bool, **options: Any) -> None:
    """Write a model as a folder for serving.

    Without --model, this takes the project's newest adapted model if there is one, and else its base model.
    """
    show(ida_nmt.export(**options), as_json, "Wrote {output}, in the format {format}.".format_map)


main.add_command(memory)
