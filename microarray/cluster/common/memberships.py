"""The table of memberships that both mixture methods write."""

from collections.abc import Sequence

from microarray.core.arrays import Floats, Sheet


def membership_sheet(names: Sequence[str], memberships: Floats) -> Sheet:
    """`memberships.tsv`, from an array of (rows, clusters)."""
    return {"id": names, **{f"cluster_{number}": column for number, column in enumerate(memberships.T, 1)}}
