"""What several motif finders use."""
