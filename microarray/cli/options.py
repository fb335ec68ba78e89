"""Command-line options, made from the settings that functions state."""

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import click
from click.shell_completion import CompletionItem

from microarray.cli.lazy_group import examples
from microarray.cli.main import option_name
from microarray.core.method import Setting, citation_of, settings_of
from microarray.core.parameters import Choice, Data, Flag, Integer, Kind

INPUT_FILE = click.Path(allow_dash=True, readable=False)  # readers say what is wrong with a file, as bad input
_METAVARS = dict.fromkeys(("time", "block", "id_column"), "COLUMN") | {"samples": "SHEET", "gene_sets": "GMT"}
_STUDY = ("samples", "group", "time", "block", "changing", "replicates", "gene_annotation")

Layout = Iterable[click.Parameter | str]
"""A command's parameters. A string is the heading, in `--help`, of the options that follow it."""


class KindType(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Lets a `Kind` check an option."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.name = kind, kind.metavar

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.kind.convert(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        choices = self.kind.choices if isinstance(self.kind, Choice) else ()
        return [CompletionItem(choice) for choice in choices if choice.startswith(incomplete)]


def option_for(setting: Setting) -> click.Option:
    """The option for one setting."""
    name, kind, default = setting
    flag = option_name(name)
    if isinstance(kind, Flag):
        if default is not False or name == "standardize":  # every method takes --no-standardize
            flag += f"/--no-{flag[2:]}"
        return click.Option([flag, name], default=default, help=kind.help, is_flag=True)
    value_type = INPUT_FILE if isinstance(kind, Data) else KindType(kind)
    metavar = _METAVARS.get(name, kind.metavar)
    if default is inspect.Parameter.empty:
        return click.Option([flag, name], type=value_type, metavar=metavar, required=True, help=kind.help)
    text = kind.help if default is None else f"{kind.help}  [default: {kind.show(kind.convert(default))}]"
    return click.Option([flag, name], type=value_type, metavar=metavar, default=default, help=text)


def options_for(*functions: Callable[..., Any], skip: Collection[str] = ()) -> list[click.Parameter]:
    """The options for the settings of some functions."""
    settings = (setting for function in functions for setting in settings_of(function).values())
    return [option_for(setting) for setting in settings if setting.name not in skip]


def table_options(reading: list[click.Parameter], preparing: list[click.Parameter]) -> Layout:
    """Those of `read_table` and of `prepare`, under their headings."""
    study = [option for name in _STUDY for option in preparing if option.name == name]
    return ["The study", *study, "Reading the table", *reading, "Preparing the table", *preparing]


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user typed, rather than left at their defaults."""
    source_of = click.get_current_context().get_parameter_source
    return {name: value for name, value in options.items() if source_of(name) != click.core.ParameterSource.DEFAULT}


def input_file(name: str) -> click.Argument:
    """An argument that names a file, or `-` for standard input."""
    return click.Argument([f"{name}_file"], type=INPUT_FILE, metavar=name.upper())


def output_options(file_example: str = "", *, report: bool = False) -> Layout:
    """The options that `Job` reads. A command whose result can be one file gives an example of its name."""
    where = f"Folder for the results, or a file such as {file_example}." if file_example else "Folder for the results."
    workbook = "Also write the tables as one Excel workbook, results.xlsx, in which names stay text."
    figures = click.Choice(("png", "svg", "pdf"), case_sensitive=False)
    pictures = [
        click.Option(["--no-report"], is_flag=True, help="Write no report.html in the folder."),
        click.Option(["--figures"], type=figures, help="Also draw figures for a paper, in DIR/figures."),
    ]
    return [
        "Output",
        click.Option(
            ["-o", "--output"],
            type=click.Path(readable=False),
            metavar="DIR|FILE" if file_example else "DIR",
            help=f"{where} Without it, the main result goes to standard output.",
        ),
        click.Option(["--force"], is_flag=True, help="Replace this command's earlier results; other files are kept."),
        *(pictures if report else []),
        *([] if file_example.endswith(".fa") else [click.Option(["--xlsx"], is_flag=True, help=workbook)]),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print no summary, notes or progress."),
    ]


class Command(click.Command):
    """A command whose `--help` has its options under headings."""

    def lay_out(self, layout: Layout) -> None:
        """Set the parameters. Of those that share a name, the first counts."""
        # Scripts pass these to every command, even to one that has no use for them.
        idle = (Setting(name, Integer("Has no effect on this command.", 0), None) for name in ("seed", "threads"))
        self.params, self._headings, heading = [], dict[str | None, str](), "Options"
        for each in (*layout, "Other", *map(option_for, idle)):
            if isinstance(each, str):
                heading = each
            elif each.name not in self._headings:
                self.params.append(each)
                self._headings[each.name] = heading

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(self._headings.get(option.name, "Other"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def method_command(
    function: Callable[..., Any],
    callback: Callable[..., None],
    layout: Layout,
    *usage: str,
    command_class: type[Command] = Command,
) -> Command:
    """A command whose help is the function's docstring, up to a paragraph that begins "In Python" or ">>>"."""
    docstring = inspect.getdoc(inspect.unwrap(function)) or ""
    description = re.split(r"^(?:In Python|>>>)", docstring, flags=re.MULTILINE)[0].strip()
    if citation := citation_of(function):
        description += f"\n\nReference: {citation}"
    command = command_class(function.__name__, callback=callback, help=description, epilog=examples(*usage))
    command.lay_out(layout)
    return command
