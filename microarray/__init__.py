"""From a gene-expression table to clusters of genes, and on to the motifs that may regulate them."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Importing them late lets the command start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
