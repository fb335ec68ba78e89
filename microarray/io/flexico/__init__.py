"""The files of FlexiCo."""
