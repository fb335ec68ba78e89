"""What EM for one block and for two have in common."""

from microarray.core.arrays import Floats

PSEUDOCOUNT = 0.1  # for a column, shared among the letters as in the background
MAX_ITERATIONS = 50  # as in MEME
TOLERANCE = 1e-6  # nats gained in an iteration, for each letter of the input


def maximization_step(counts: Floats, frequencies: Floats, palindrome: bool = False) -> Floats:
    """The PWM of the expected letter counts. A palindrome pools each column with the complement of its mirror image."""
    padded = (counts + counts[::-1, ::-1] if palindrome else counts) + PSEUDOCOUNT * frequencies
    pwm: Floats = padded / padded.sum(axis=1, keepdims=True)
    return pwm
