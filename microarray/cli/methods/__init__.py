"""The commands of the methods that need more than their family's."""
