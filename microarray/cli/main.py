"""The `microarray` command: its tree of commands, and the one place where failures become exits."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from microarray import __version__
from microarray.cli.lazy_group import LazyGroup, entry, examples, method_entries
from microarray.core import limits
from microarray.core.errors import MicroarrayError, ParameterError

BAD_INPUT, BAD_USAGE, INTERRUPTED = 1, 2, 130

cluster = LazyGroup(
    help="Cluster the genes, or the samples, of an expression table.",
    epilog=examples("microarray cluster kmeans data/spellman800.tsv -k 5 -o results"),
    entries=method_entries("cluster"),
)

motif = LazyGroup(
    help="Find motifs in DNA, RNA or protein sequences.",
    epilog=examples("microarray motif strings data/spellman800_promoters.fa.gz -o results"),
    entries=method_entries("motif"),
)


def show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from microarray.native.simd import instruction_set
        from microarray.native.threads import build_kind

        click.echo(f"microarray {__version__} ({build_kind()} build, {instruction_set()} instructions)")
        context.exit()


program = LazyGroup(
    "microarray",
    help="From a gene-expression table to clusters of genes, and on to the motifs that may regulate them.",
    epilog=examples("microarray run data/spellman800.tsv --promoters data/spellman800_promoters.fa.gz -o results"),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    params=[
        click.Option(
            ["--version"],
            is_flag=True,
            expose_value=False,
            is_eager=True,
            callback=show_version,
            help="Show the version, the kind of build and the instruction set.",
        )
    ],
    entries={
        "run": entry("run:run", "The whole analysis: clusters, their functions and their motifs."),
        "cluster": entry("main:cluster", "Cluster the genes or the samples of an expression table."),
        "motif": entry("main:motif", "Find motifs in DNA, RNA or protein sequences."),
        "prepare": entry("prepare:prepare", "Transform, filter and clean a table."),
        "promoters": entry("promoters:promoters", "Cut upstream regions out of a genome."),
        "enrich": entry("enrich:enrich", "Test a list of genes for gene sets and known motifs."),
        "scan": entry("scan:scan", "List the sites of known motifs in sequences."),
        "compare": entry("compare:compare", "Match motifs against a library such as JASPAR."),
        "report": entry("report:report", "Draw the page and the figures of a result folder again."),
        "config": entry("config:config", "Print the flags that build a C program."),
    },
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line. `MICROARRAY_DEBUG=1` shows the traceback of an expected failure."""
    # Our loops never share a call with BLAS's threads, which take time to start and then spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    limits.openblas_is_serial = "numpy" not in sys.modules
    # Searching the imported modules for garbage, above all at exit, took a tenth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files are cleared
    MicroarrayError.names_options = True
    try:
        program.main(arguments, prog_name="microarray", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", INTERRUPTED)
    except ParameterError as error:
        _fail(f"{option_name(error.name)}: {error.cause}", BAD_USAGE)
    except MicroarrayError as error:
        _fail(str(error), BAD_INPUT)
    except OSError as error:
        _fail(f"{error.filename or 'cannot write the results'}: {error.strerror or error}", BAD_INPUT)
    except MemoryError as error:
        _fail(limits.out_of_memory(error), BAD_INPUT)


def option_name(keyword: str) -> str:
    """The option that stands for a Python keyword."""
    return f"-{keyword}" if len(keyword) == 1 else f"--{keyword.replace('_', '-')}"


def _fail(message: str, status: int) -> NoReturn:
    if os.environ.get("MICROARRAY_DEBUG"):
        raise
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)
