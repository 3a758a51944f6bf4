"""The project file, with the caller's options laid over it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import Field, create_model

from ida_nmt.workspace.errors import IdaError, UsageError, suggest
from ida_nmt.workspace.project import Project
from ida_nmt.workspace.settings import Settings
from ida_nmt.workspace.storage import require_known_version

PROJECT_FILE = "ida-nmt.toml"
COMMAND_TABLES: dict[str, type["CommandSettings"]] = {}


class CommandSettings(Settings):
    """The table of one command. Every command checks all the tables, so that a slip shows at once."""

    table: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "table" in vars(cls):
            COMMAND_TABLES[cls.table] = cls


S = TypeVar("S", bound=CommandSettings)


@dataclass(frozen=True)
class Configuration:
    project: Project
    tables: Mapping[str, CommandSettings]

    def table(self, kind: type[S]) -> S:
        """A command's settings as the project file has them."""
        settings = self.tables.get(kind.table) or kind()
        assert isinstance(settings, kind)
        return settings


def read_toml(file: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise IdaError(f"There is no file {file}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct that line.") from None
    require_known_version(content.pop("format_version", 1), file)
    return content


def _read(file: Path) -> Configuration:
    if not file.exists():
        raise IdaError(f"There is no project file {file}. Check the path, or run `ida-nmt init`.")
    content = read_toml(file)
    table_fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in COMMAND_TABLES.items()}
    whole = create_model("ProjectFile", __base__=Project, **table_fields).parse(content, file=file)
    project = Project.model_construct(**{key: getattr(whole, key) for key in Project.model_fields})
    return Configuration(project, {name: getattr(whole, name) for name in COMMAND_TABLES})


def laid_over(project: Project, options: Mapping[str, Any]) -> Project:
    """`generic_text` stands for the `text` of [generic], and leaves the rest of that table in force."""
    project = project.overridden({key: value for key, value in options.items() if key != "generic_text"})
    if text := options.get("generic_text"):
        return project.model_copy(update={"generic": project.generic.overridden({"text": text})})
    return project


def overlaid(stored: Configuration, settings: S, options: Mapping[str, Any]) -> tuple[Configuration, S]:
    """`options` are project keys and the command's settings; those that are None count as not given."""
    options = {key: value for key, value in options.items() if value is not None}
    project_keys, own_keys = {*Project.model_fields, "generic_text"}, type(settings).model_fields.keys()
    for key in options.keys() - project_keys - own_keys:
        raise UsageError(f"Unknown option '{key}'. {suggest(key, project_keys | own_keys)}")
    project = laid_over(stored.project, {key: options[key] for key in options.keys() & project_keys})
    settings = settings.overridden({key: options[key] for key in options.keys() & own_keys})
    return Configuration(project, stored.tables), settings


def configure(kind: type[S], file: str | Path | None, options: Mapping[str, Any]) -> tuple[Configuration, S]:
    has_file = file is not None or Path(PROJECT_FILE).exists()
    stored = _read(Path(file or PROJECT_FILE)) if has_file else Configuration(Project(), {})
    return overlaid(stored, stored.table(kind), options)
