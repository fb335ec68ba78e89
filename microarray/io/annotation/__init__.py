"""Reading what is known about genes: their places in a genome, and the sets that they belong to."""
