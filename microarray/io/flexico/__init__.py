"""The files that FlexiCo writes. Users import `io.flexico_input` and `io.flexico_checkpoint` by those names."""
