"""`memory run`: the tables of Asghar et al. (2020), from a recipe."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ida_nmt.experiments.runner import open_folder
from ida_nmt.stages.common import Device, Result
from ida_nmt.stages.memory.recipe import Recipe
from ida_nmt.workspace.configuration import read_toml
from ida_nmt.workspace.errors import UsageError, suggest
from ida_nmt.workspace.settings import Location, OneOrMore, Settings
from ida_nmt.workspace.storage import write_manifest

MANIFEST = "results.json"


class MemoryRunSettings(Settings):
    table: Annotated[tuple[str, ...], OneOrMore] = Field((), description="Fill this table alone. Repeat for more.")
    split: Literal["test", "dev"] = Field("test", description="The sets to score; choose settings on dev.")
    device: Device = "auto"
    output: Location | None = Field(None, description="The folder for models and results. Default: runs/memory.")
    overwrite: bool = Field(False, description="Replace the models that were made from other inputs.")


def memory_run(recipe: str | Path, **options: Any) -> Result:
    """Trains every model that the recipe's tables need, and scores each on all domains.

    The same call resumes an interrupted run, and keeps the models that are finished.
    """
    settings = MemoryRunSettings.given(options)
    described = Recipe.parse(read_toml(Path(recipe)), file=Path(recipe))
    for name in set(settings.table) - described.all_tables.keys():
        raise UsageError(f"The recipe has no table '{name}'. {suggest(name, described.all_tables)}")
    tables = {name: table for name, table in described.all_tables.items() if name in (settings.table or [name])}
    from ida_nmt.experiments.sequences import Sequences
    from ida_nmt.report.memory_plots import draw_table

    folder = settings.output or described.runs / "memory"
    sequences = Sequences(described, folder, settings.split, settings.device)
    open_folder(folder, MANIFEST)
    sequences.finish(tables.values(), settings.overwrite)
    filled = {name: sequences.fill(table) for name, table in tables.items()}
    for name, table in filled.items():
        draw_table(table, folder, name)
    result = {"task": described.task, "split": settings.split, "seeds": list(described.seeds), "tables": filled}
    write_manifest(folder / MANIFEST, result)
    return result | {"output": str(folder)}
