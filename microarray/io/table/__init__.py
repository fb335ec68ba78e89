"""Reading and writing expression tables."""
