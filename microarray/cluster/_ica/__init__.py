"""What `ica` does with its components: it keeps those that recur, and finds their genes."""
