"""FlexiCo's checkpoint, as JSON. Users keep these files, so every release must read every earlier version."""

import json
from typing import TextIO

import numpy as np

from microarray.core.errors import InputError
from microarray.core.flexico import Checkpoint
from microarray.io.source import SourceLike, as_source

FORMAT = "microarray FlexiCo checkpoint"
FORMAT_VERSION = 1


def write_checkpoint(checkpoint: Checkpoint, out: TextIO) -> None:
    """Every number comes back exactly."""
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "data_checksum": checkpoint.data_checksum,
        "settings": dict(checkpoint.settings),
        "step": checkpoint.step,
        "idle_steps": checkpoint.idle_steps,
        "best_score": checkpoint.best_score,
        "best_labels": checkpoint.best_labels.tolist(),
        "labels": checkpoint.labels.tolist(),
    }
    out.write(json.dumps(record) + "\n")


def read_checkpoint(source: SourceLike) -> Checkpoint:
    """What `write_checkpoint` wrote."""
    source = as_source(source)
    content = b"".join(source.blocks())
    try:
        record = json.loads(content)
        if record["format"] == FORMAT and record["format_version"] > FORMAT_VERSION:
            raise InputError("this checkpoint is from a later release of microarray; upgrade to resume", source.name)
        checkpoint = Checkpoint(
            str(record["data_checksum"]),
            dict(record["settings"]),
            int(np.uint32(record["step"])),
            np.array(record["labels"], dtype=np.intp),
            np.array(record["best_labels"], dtype=np.intp),
            float(record["best_score"]),
            int(record["idle_steps"]),
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError):
        raise InputError("this is not a FlexiCo checkpoint, or it is damaged", source.name) from None
    return checkpoint
