"""`init`: writes a commented project file."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from ida_nmt.corpus.discovery import corpus_files
from ida_nmt.stages.common import ProjectFile, Result
from ida_nmt.workspace.atomic import atomic_file
from ida_nmt.workspace.configuration import COMMAND_TABLES, PROJECT_FILE, laid_over
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.project import CorpusEntry, DataSets, Project, ReadOptions
from ida_nmt.workspace.storage import FORMAT_VERSION

_CORPUS_HELP = """\
# A corpus is a prefix (train.en and train.fr), a TMX, XLIFF, PO, TSV, CSV, XLSX or JSON file, a folder
# or glob of those, {source = "...", target = "..."}, "sacrebleu:wmt14", or a list. Paths start at this file's folder.
# Where dev or test is missing, it is split off the training data.
"""


def _relative(path: Path, root: Path) -> str:
    """Relative for what lies in the project's folder or near it, so that they can move together."""
    near = path.is_relative_to(root.parent) and root.parent != Path(root.anchor)
    return Path(os.path.relpath(path, root) if near else path).as_posix()


def _data_table(header: str, data: DataSets, root: Path, example: str) -> str:
    def entry(corpus: CorpusEntry) -> object:
        if corpus.sacrebleu:
            return f"sacrebleu:{corpus.sacrebleu}"
        given = corpus.model_dump(exclude_unset=True, exclude_none=True)
        keys = {key: _relative(value, root) if isinstance(value, Path) else value for key, value in given.items()}
        return keys["path"] if keys.keys() == {"path"} else keys

    lines = [header]
    for split, corpus in data:
        entries = [entry(each) for each in corpus]
        if not entries and split == "text":
            lines.append('# text = "general.txt"  # where you have no translations: the model supplies them')
        elif not entries:
            lines.append(f'# {split} = "data/{example}/{split}"')
        else:
            lines.append(f"{split} = {_toml(entries[0] if len(entries) == 1 else entries)}")
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, tuple):
        return _toml(",".join(value))
    return tomli_w.dumps({"key": value}).removeprefix("key = ").strip()


def _render(project: Project, root: Path) -> str:
    model = project.model
    if not project.generic.train:  # with that, `train` can make one
        project.required("model")
    values = {
        "model": "./" + _relative(Path(model), root) if model and Path(model).is_relative_to(root) else model,
        "source_lang": project.source_lang,
        "target_lang": project.target_lang,
        "prefix": project.prefix,
        **{
            key: [_relative(path, root) for path in getattr(project, key)] or None for key in ("bpe_codes", "truecaser")
        },
        "runs": _relative(project.runs, root) if "runs" in project.model_fields_set else None,
    } | project.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    sections = [
        f"format_version = {FORMAT_VERSION}  # Of this file.\n"
        + "".join(
            f"{key} = {_toml(value)}  # {Project.model_fields[key].description}\n"
            for key, value in values.items()
            if value is not None
        ),
        _CORPUS_HELP,
        _data_table("[generic]  # What the model must not forget.", project.generic, root, "news"),
        *(_data_table(f"[domains.{_toml(name)}]", data, root, name) for name, data in project.domains.items()),
    ]
    if not project.domains:
        sections.append(_data_table("# [domains.law]  # One table for each domain.", DataSets(), root, "law"))
    for table, kind in sorted(COMMAND_TABLES.items()):
        defaults = [
            f"# {key} = {_toml(field.default)}  # {field.description}\n"
            for key, field in kind.model_fields.items()
            if field.default not in (None, ()) and not field.default_factory
        ]
        if defaults:
            sections.append(f"[{table}]  # `ida-nmt {table} --help` lists every key.\n" + "".join(defaults))
    return "\n".join(sections)


def init(project: ProjectFile = None, **options: Any) -> Result:
    """Writes a project file that names `model`, `source_lang`, `target_lang`, `domains` and `generic`."""
    file = Path(project or PROJECT_FILE).resolve()
    if file.exists():
        raise IdaError(f"{file} exists already. Edit it, or name another file with --output.")
    described = laid_over(Project(), {key: value for key, value in options.items() if value is not None})
    languages = described.languages
    for data in described.data.values():
        corpus_files((*data.train, *data.dev, *data.test), languages)
    with atomic_file(file) as draft:
        draft.write_text(_render(described, file.parent), encoding="utf-8")
    return {"output": str(file)}
