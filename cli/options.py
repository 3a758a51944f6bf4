"""Flags made from the settings classes, so that no option is declared twice."""

import types
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from click.shell_completion import CompletionItem

from ida_nmt.workspace.project import Project
from ida_nmt.workspace.settings import Settings

_METAVARS = {int: "N", float: "X", Path: "PATH", tuple: "LIST"}


def _plain_type(annotation: Any) -> Any:
    """float for `Annotated[float, ...] | None`."""
    while get_origin(annotation) in (Annotated, Union, types.UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def file_names(context: click.Context, flag: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(start, type="file")]


_with_value = partial(click.Option, shell_complete=file_names)


def _repeatable(name: str, metavar: str, text: str | None) -> click.Option:
    return _with_value(
        [f"--{name}"], metavar=metavar, multiple=True, callback=lambda context, flag, values: values or None, help=text
    )


def flags_of(kind: type[Settings], *, skip: Collection[str] = ()) -> list[click.Parameter]:
    """All default to None, which leaves the project file's value in force. The settings check the values."""
    flags: list[click.Parameter] = []
    # A command's own settings come before those that it inherits.
    for key, field in sorted(kind.model_fields.items(), key=lambda item: item[0] not in kind.__annotations__):
        if key in skip:
            continue
        name, plain = key.replace("_", "-"), _plain_type(field.annotation)
        text = field.description or ""
        if field.default is not None and field.default is not False and not field.is_required():
            text += f" Default: {field.default}."
        if field.default == ():
            flags.append(
                _repeatable(name, "PATH" if _plain_type(get_args(plain)[0]) is Path else "NAME", field.description)
            )
        elif plain is bool:
            flags.append(click.Option([f"--{name}/--no-{name}"], default=None, help=text))
        elif get_origin(plain) is Literal:
            flags.append(click.Option([f"--{name}"], type=click.Choice(get_args(plain)), help=text))
        else:
            flags.append(
                _with_value([f"--{name}"], metavar=_METAVARS.get(get_origin(plain) or plain, "TEXT"), help=text)
            )
    return flags


def _domains(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]] | None:
    domains: dict[str, list[str]] = {}
    for value in values:
        name, _, corpus = value.partition("=")
        if not name or not corpus:
            raise click.BadParameter(f"write NAME=CORPUS, not '{value}'.")
        domains.setdefault(name, []).append(corpus)
    return domains or None


def project_flags(*, skip: Collection[str] = ()) -> list[click.Parameter]:
    corpora: list[click.Parameter] = [
        click.Option(
            ["--domain", "domains"],
            metavar="NAME=CORPUS",
            multiple=True,
            callback=_domains,
            help="A domain and its data. Repeat for more.",
        ),
        _repeatable("generic", "CORPUS", "What the model must not forget. Repeat for more."),
        _repeatable("generic-text", "FILE", "Or general source text, which the model translates itself."),
    ]
    return [
        _with_value(["--project"], metavar="FILE", help="The project file. Default: ida-nmt.toml."),
        *flags_of(Project, skip={"domains", "generic", *skip}),
        *(flag for flag in corpora if flag.name not in skip),
        json_flag(),
    ]


def json_flag() -> click.Option:
    return click.Option(["--json", "as_json"], is_flag=True, help="Print the result as one JSON object.")
