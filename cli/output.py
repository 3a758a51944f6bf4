"""Results, on standard output."""

import json
from collections.abc import Callable

import click

from ida_nmt.stages.common import Result
from ida_nmt.stages.launch import is_first_rank


def show(result: Result, as_json: bool, as_text: Callable[[Result], str]) -> None:
    if is_first_rank():
        click.echo(json.dumps(result) if as_json else as_text(result))
