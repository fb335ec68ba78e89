"""Writes a man page for each command, from the command itself. `--check` fails if one is stale."""

import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from microarray import __version__
from microarray.cli.lazy_group import LazyGroup
from microarray.cli.main import program
from microarray.methods import METHODS

HERE = Path(__file__).parent
DATE = "January 2, 2027"

STUDY = ["sample_qc.tsv", "changing.tsv"]
CLUSTERS = ["clusters.tsv", "centers.tsv", "enrichment.tsv", *STUDY]
MOTIFS = ["motifs.meme", "motifs.tsv", "sites.tsv"]
REGULATORS = ["targets.tsv", "motif_activity.tsv", "motif_enrichment.tsv", "target_enrichment.tsv"]
MODULES = ["modules.gmt", "module_activity.tsv", "module_enrichment.tsv"]
REPORT = ["report.html", "results.xlsx", "result.bin", "run.json"]
FILES = {
    "run": [*CLUSTERS, "choose_k.tsv", *MOTIFS, "matches.tsv", "known_motifs.tsv", *REGULATORS, *MODULES, *REPORT],
    "cluster": [*CLUSTERS, "markers.tsv", "classes.tsv", *REPORT],
    "motif": MOTIFS + REPORT,
    "prepare": ["table.tsv", "dropped.tsv", *STUDY, "run.json"],
    "promoters": ["promoters.fa", "run.json"],
    "scan": ["sites.tsv", "sites.bed", "run.json"],
    "compare": ["matches.tsv", "run.json"],
    "enrich": ["enrichment.tsv", "known_motifs.tsv", "run.json"],
    "report": REPORT,
}
FILES |= {f"{method.family} {method.name}": [*FILES[method.family], *method.files] for method in METHODS}
EXIT_STATUS = {"0": "Success.", "1": "Bad input.", "2": "Bad usage.", "130": "Interrupted by Ctrl-C."}
ENVIRONMENT = {
    "MICROARRAY_SIMD": "Use this instruction set: baseline, avx2 or avx512.",
    "MICROARRAY_DEBUG": "Show the traceback of an expected failure.",
    "OMP_NUM_THREADS": "The default for --threads.",
    "_MICROARRAY_COMPLETE": "For shell completion, add this to ~/.bashrc (or the same with zsh): "
    'eval "$(_MICROARRAY_COMPLETE=bash_source microarray)"',
}


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", text)
    return re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)


def lines_of(text: str) -> list[str]:
    wrapped = textwrap.wrap(escaped(" ".join(text.split())), 76, break_long_words=False, break_on_hyphens=False)
    return [rf"\&{line}" if line.startswith((".", "'")) else line for line in wrapped]


def paragraphs(texts: list[str]) -> list[str]:
    return [line for text in texts for line in (".PP", *lines_of(text))][1:]


def definitions(entries: dict[str, str]) -> list[str]:
    return [line for term, text in entries.items() for line in (".TP", rf"\fB{escaped(term)}\fR", *lines_of(text))]


def file_descriptions() -> dict[str, str]:
    """The first sentence on each file in microarray(5), which states them once."""
    entries = re.findall(r"^\.TP\n\.B (\S+)\n(.*?\.)\s", (HERE / "microarray.5").read_text(), re.M | re.S)
    return {name: text.replace(r"\-", "-") for name, text in entries}


def page(command: click.Command, context: click.Context, summary: str) -> str:
    words = context.command_path.split()
    name = "-".join(words)
    description = [text for text in (command.help or "").replace("\b", "").split("\n\n") if text.strip()]
    references = [text.removeprefix("Reference: ") for text in description if text.startswith("Reference: ")]
    flags = [option for option in command.get_params(context) if isinstance(option, click.Option)]
    options = dict(option.get_help_record(context) for option in flags)
    examples = [line.strip() for line in (command.epilog or "").splitlines()[2:]]
    entries = command.entries if isinstance(command, LazyGroup) else {}
    files = FILES.get(" ".join(words[1:]), [])
    related = ["-".join(words[:count]) + "(1)" for count in range(1, len(words))] + ["microarray(3)", "microarray(5)"]
    described = file_descriptions()
    sections = {
        "NAME": lines_of(f"{name} - {summary.rstrip('.')}"),
        "SYNOPSIS": [f".B {escaped(context.command_path)}", escaped(" ".join(command.collect_usage_pieces(context)))],
        "DESCRIPTION": paragraphs([text for text in description if not text.startswith("Reference: ")]),
        "COMMANDS": definitions({each: f"{entry.summary} See {name}-{each}(1)." for each, entry in entries.items()}),
        "OPTIONS": definitions(options),
        "ENVIRONMENT": definitions(ENVIRONMENT) if len(words) == 1 else [],
        "FILES": definitions({file: described[file] for file in files}),
        "EXIT STATUS": definitions(EXIT_STATUS),
        "EXAMPLES": [".nf", *map(escaped, examples), ".fi"],
        "REFERENCES": paragraphs(references),
        "SEE ALSO": lines_of(", ".join(related)),
    }
    lines = [f'.TH {name.upper()} 1 "{DATE}" "microarray {__version__}" "microarray manual"']
    for heading, body in sections.items():
        lines += [f'.SH "{heading}"', *body] if body else []
    return "\n".join(lines) + "\n"


def pages(command: click.Command, context: click.Context, summary: str) -> Iterator[tuple[str, str]]:
    yield context.command_path.replace(" ", "-") + ".1", page(command, context, summary)
    for name, entry in command.entries.items() if isinstance(command, LazyGroup) else ():
        child = command.get_command(context, name)
        yield from pages(child, click.Context(child, context, name), entry.summary)


def main() -> None:
    context = click.Context(program, info_name="microarray", **program.context_settings)
    wanted = dict(pages(program, context, "cluster gene expression, and find sequence motifs"))
    present = {path.name: path.read_text() for path in HERE.glob("*.1")}
    stale = sorted(name for name in wanted | present if wanted.get(name) != present.get(name))
    if "--check" in sys.argv and stale:
        sys.exit(f"stale man pages (run `make man`): {', '.join(stale)}")
    for name in stale:
        if name in wanted:
            (HERE / name).write_text(wanted[name])
        else:
            (HERE / name).unlink()


if __name__ == "__main__":
    main()
