"""What is known of the samples of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Design:
    """Each sequence has one entry for each sample, or is empty where the study has no such factor.

    Samples of the same group and time are replicates of one condition. Once they have been
    averaged, each entry stands for a condition.
    """

    titles: Sequence[str]  # what a figure calls the sample
    groups: Sequence[str] = ()  # a figure draws one line through the times of each group
    times: Sequence[float] = ()  # in one unit
    time_labels: Sequence[str] = ()  # the times as the sample sheet writes them
    blocks: Sequence[str] = ()  # batches or subjects, whose effect is taken out
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # factors of the sheet; "" is unknown
    time_name: str = ""  # for an axis

    @property
    def conditions(self) -> list[str]:
        """Each sample's group and time as one name; empty if the study has neither.

        >>> Design(["a", "b"], groups=["wt", "ko"], times=[0, 5], time_labels=["0", "5 h"]).conditions
        ['wt 0', 'ko 5 h']
        """
        factors = [factor for factor in (self.groups, self.time_labels) if factor]
        return [" ".join(filter(None, levels)) for levels in zip(*factors, strict=True)]

    def take(self, samples: Sequence[int]) -> "Design":
        """The design of some of the samples, in the order asked."""
        factors = {name: getattr(self, name) for name in ("titles", "groups", "times", "time_labels", "blocks")}
        return replace(
            self,
            classes={name: [levels[sample] for sample in samples] for name, levels in self.classes.items()},
            **{name: [levels[sample] for sample in samples] for name, levels in factors.items() if levels},  # type: ignore[arg-type]
        )
