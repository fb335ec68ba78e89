"""A contract for import-linter, which pyproject.toml names."""

import re

from importlinter import Contract, ContractCheck, output

PRIVATE = re.compile(r"(microarray\.(?:cluster|motif))\._(\w+)")


class PrivateFolders(Contract):
    """Only the method NAME, and its folder `_NAME` itself, may import from that folder."""

    def check(self, graph, verbose):
        strays = [
            f"{importer} -> {module}"
            for module in sorted(graph.modules)
            if (folder := PRIVATE.match(module))
            for importer in sorted(graph.find_modules_that_directly_import(module))
            if not re.match(rf"{folder[1]}\._?{folder[2]}\b", importer)
        ]
        return ContractCheck(kept=not strays, metadata={"strays": strays})

    def render_broken_contract(self, check):
        for stray in check.metadata["strays"]:
            output.print_error(stray)
