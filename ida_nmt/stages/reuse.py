"""When a command takes the stored result of `filter`, `fisher` or `prepare`, and when it makes a new one."""

from pathlib import Path
from typing import TypeVar

from ida_nmt.workspace.configuration import CommandSettings
from ida_nmt.workspace.progress import log
from ida_nmt.workspace.storage import Json

S = TypeVar("S", bound=CommandSettings)

_ENTRY = "project_file"


def as_in_the_file(table: CommandSettings) -> Json:
    """For a manifest. It tells a later edit of the project file from a flag, which wins over that file."""
    return {_ENTRY: table.model_dump(mode="json", exclude_unset=True, exclude={"output", "corpus"})}


def settings_to_remake(folder: Path, stored: Json, made_with: Json, table: S, *, is_current: bool) -> S | None:
    """None if the result serves as it is: its inputs are current, and its table has not been edited since."""
    now: Json = as_in_the_file(table)[_ENTRY]
    then = stored.get(_ENTRY, now)
    edited = [key for key in made_with if then.get(key) != now.get(key) and getattr(table, key) != made_with[key]]
    if is_current and not edited:
        log.info("Using %s, made with %s.", folder, ", ".join(f"{key} {value}" for key, value in made_with.items()))
        return None
    cause = f"{edited[0]} in [{table.table}]" if is_current else "The data"
    log.info("%s has changed since %s was made; making it again.", cause, folder)
    return table.overridden({key: value for key, value in made_with.items() if key not in now and key not in then})
