"""The `ida-nmt memory` commands."""

from pathlib import Path
from typing import Any

import click

import ida_nmt
from ida_nmt.experiments.memory import MemoryRunSettings
from ida_nmt.report.memory_tables import run_summary, theorem_summary
from ida_nmt.stages.memory.predict import PredictSettings
from ida_nmt.stages.memory.theorem import TheoremSettings

from .options import file_names, flags_of, json_flag
from .output import show


@click.group()
def memory() -> None:
    """The method is that of Asghar et al. (2020)."""


@memory.command(params=[*flags_of(MemoryRunSettings), json_flag()])
@click.argument("recipe", shell_complete=file_names)
def run(as_json: bool, recipe: str, **options: Any) -> None:
    """Train the models of RECIPE, and print its tables. The same command resumes."""
    show(ida_nmt.memory_run(recipe, **options), as_json, run_summary)


@memory.command(params=[*flags_of(PredictSettings), json_flag()])
@click.argument("file", type=Path, shell_complete=file_names)
def predict(as_json: bool, file: Path, **options: Any) -> None:
    """Print a label for each pair in FILE, or a reply to each of its lines."""
    result = {"predictions": ida_nmt.memory_predict(file, **options)}
    show(result, as_json, lambda result: "\n".join(result["predictions"]))


@memory.command(params=[*flags_of(TheoremSettings), json_flag()])
def theorem(as_json: bool, **options: Any) -> None:
    """Check by Monte Carlo that new slots disturb an RNN less than new units do."""
    show(ida_nmt.memory_theorem(**options), as_json, theorem_summary)
