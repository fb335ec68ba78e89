"""The parts of `em_motif`: its compiled E-steps, proposed motifs, and two blocks with a spacer."""
