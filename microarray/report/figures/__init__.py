"""Figures for a paper, drawn by matplotlib. Importing it takes half a second, so the page does without."""
