"""Reading and writing sequences."""
