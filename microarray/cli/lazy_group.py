"""A group of commands that imports only the one that is run, so that start-up stays quick."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import click

from microarray.methods import METHODS, Method, plain_name


class Entry(NamedTuple):
    """How to load a command, its line in the group's help, and another name for it."""

    load: Callable[[], click.Command]
    summary: str
    alias: str = ""


def entry(home: str, summary: str) -> Entry:
    """The command at `module:name` within `microarray.cli`."""
    return Entry(partial(_imported, home), summary)


def method_entries(family: str) -> dict[str, Entry]:
    """A command for each of a family's methods."""
    return {
        method.name: Entry(partial(_command_of, method), method.summary, method.module)
        for method in METHODS
        if method.family == family
    }


def _imported(home: str) -> Any:
    return pkgutil.resolve_name(f"microarray.cli.{home}")


def _command_of(method: Method) -> click.Command:
    if method.own_command:
        command: click.Command = _imported(f"methods.{method.module}:{method.module}")
    else:
        command = _imported(f"{method.family}_command:{method.family}_command")(method.function)
    command.epilog = examples(*method.commands)
    return command


class LazyGroup(click.Group):
    """Ignores `-` and `_` in a command's name, so that `k-means` and a method's module name work too."""

    def __init__(self, *args: Any, entries: Mapping[str, Entry], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.entries = entries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.entries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for name, (load, summary, alias) in self.entries.items():
            if plain_name(cmd_name) in (plain_name(name), plain_name(alias or name)):
                command = load()
                command.name, command.short_help = name, summary
                return command
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in self.entries.items()])


def examples(*commands: str) -> str:
    """The end of a `--help` page. The man pages take their examples from it."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)
