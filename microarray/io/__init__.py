"""Readers and writers, one module for each family of formats."""

import microarray.native  # noqa: F401  # it must load OpenMP before a reader's compiled loops do
