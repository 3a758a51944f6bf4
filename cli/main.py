"""The `ida-nmt` command. It loads the toolkit only for a subcommand, so that `--help` answers at once."""

from typing import Any

import click

SUMMARIES = {
    "init": "Write a commented project file.",
    "extract": "Print the pairs of CORPUS as they are read: source, tab, target.",
    "filter": "Drop noisy training pairs, from the project or from CORPUS.",
    "prepare": "Learn the truecasers, BPE and vocabulary of a new model.",
    "train": "Train a model from scratch on the generic data.",
    "fisher": "Measure how much each weight matters to the generic data.",
    "adapt": "Fine-tune the model on the domains, within a budget for forgetting.",
    "evaluate": "Score the base and the adapted models on every test set.",
    "sweep": "Run adapt over a grid of settings, and find the Pareto frontier.",
    "translate": "Translate FILE or standard input, one line out for each line in.",
    "export": "Write a model as a folder for serving.",
    "memory": "Progressive memory banks, for classification and dialogue.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from .commands import commands

        for name, command in commands.commands.items():
            if command.short_help is None:
                command.short_help, command.help = SUMMARIES[name], f"{SUMMARIES[name]}\n\n{command.help or ''}"
            self.add_command(command)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUMMARIES.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from .failures import failures_explained
        from .output import log_to_the_console

        log_to_the_console()
        with failures_explained():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ida-nmt", prog_name="ida-nmt")
def main() -> None:
    """Adapt a translation model to new domains without making it forget."""
