"""Reading and writing motifs and their sites."""
