"""The parts of the self-organising map."""
