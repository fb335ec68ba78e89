"""Writing results, which appear whole or not at all."""
