"""Generate docs/cli.md from the Typer application: `python -m tests.cli.reference`."""

import inspect
from pathlib import Path

import typer.main

from tabstudy.cli.app import app
from tabstudy.core.markdown import format_table

REFERENCE_PATH = Path(__file__).parents[2] / "docs/cli.md"
_INTRODUCTION = """\
# CLI reference

<!-- Generated from the help texts. To update it, run `python -m tests.cli.reference`. -->

`tabstudy COMMAND --help` prints the same for one command, and `tabstudy --version` prints the
version. Commands work from any directory of a repository.
"""


def format_reference():
    commands = typer.main.get_command(app).commands
    rows = [
        [f"[`{name}`](#tabstudy-{name})", inspect.cleandoc(command.help).splitlines()[0]]
        for name, command in commands.items()
    ]
    lines = [_INTRODUCTION, *format_table(["command", "summary"], rows)]
    for name, command in commands.items():
        lines += _format_command(f"tabstudy {name}", command)
    return "\n".join(lines) + "\n"


def _format_command(invocation, command):
    context = command.context_class(command, info_name=invocation)
    usage = " ".join([invocation, *command.collect_usage_pieces(context)])
    lines = ["", f"## {invocation}", "", inspect.cleandoc(command.help), ""]
    lines += ["```text", usage, "```"]
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    if rows := [[f"`{syntax}`", " ".join(text.split())] for syntax, text in records]:
        lines += ["", *format_table(["parameter", "meaning"], rows)]
    return lines


if __name__ == "__main__":
    REFERENCE_PATH.write_text(format_reference(), "utf-8")
