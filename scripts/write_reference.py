"""Writes docs/reference.md from the settings classes: python scripts/write_reference.py"""

import inspect
from pathlib import Path

import click
from ida_nmt_cli.main import main
from ida_nmt_cli.options import project_flags

PAGE = Path(__file__).parents[1] / "docs/reference.md"
OPENING = """# Every setting

`scripts/write_reference.py` makes this page from the code. A flag such as `--max-steps` is also the key `max_steps` in
its command's table of the [project file](project.md), and a keyword of the [Python function](python.md).

## The project

These stand at the top of the project file, where `--domain` and `--generic` are tables, and `--project` and `--json`
have no key. Each command takes those that it needs.
"""


def table(flags: list[click.Parameter]) -> str:
    def row(flag: click.Option) -> str:
        value = ", ".join(flag.type.choices) if isinstance(flag.type, click.Choice) else flag.metavar or ""
        text, _, default = (flag.help or "").partition("Default: ")
        names = ", ".join(f"`{name}`" for name in flag.opts + flag.secondary_opts)
        return f"| {names} | {value} | {default.removesuffix('.')} | {text.strip()} |\n"

    return "| Flag | Value | Default | Meaning |\n|---|---|---|---|\n" + "".join(map(row, flags))


def sections(group: click.Group, path: str = "") -> list[str]:
    context, shared = click.Context(group), {(flag.name, flag.help) for flag in project_flags()}
    found = []
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            found += sections(command, f"{name} ")
            continue
        options = [flag for flag in command.params if isinstance(flag, click.Option)]
        own = [flag for flag in options if (flag.name, flag.help) not in shared]
        if name == "sweep":  # all that adapt has need not stand twice
            adapts = {flag.name for flag in group.get_command(context, "adapt").params} - {"output", "overwrite"}
            own = [flag for flag in own if flag.name not in adapts]
        found.append(f"## {path}{name}\n\n{' '.join(inspect.cleandoc(command.help).split())}\n\n{table(own)}")
    return found


def reference() -> str:
    return "\n".join([OPENING, table(project_flags()), *sections(main)])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
