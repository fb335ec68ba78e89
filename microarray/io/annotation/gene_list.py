"""Reading a plain list of genes."""
