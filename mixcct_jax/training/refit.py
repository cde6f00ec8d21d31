"""`--train.refit`: once dev has chosen the schedule, a last fit learns from its labels too."""

import math
from typing import NamedTuple

from mixcct_jax.model.folder import read_calibration, read_origin
from mixcct_jax.text.calibration import Calibration
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.tags import entity_types
from mixcct_jax.training.inputs import Gold
from mixcct_jax.training.schedule import Round, Schedule
from mixcct_jax.training.workdir import Workdir


class Refit(NamedTuple):
    """What the last fit takes over from the search, as it has no dev set of its own."""

    gold: Gold
    schedule: Schedule
    calibration: Calibration
    rate_steps: dict[str, int]  # By stage: its length if dev had chosen the last step.

    def at_searchs_rates(self, rounds: list[Round]) -> list[Round]:
        """A whole rise and fall in the few steps up to an early best one would teach far less."""
        return [
            each._replace(rate_steps=max(self.rate_steps[each.stage], len(each.stage_steps)))
            for each in rounds
        ]


def plan_refit(search: Workdir, gold: Gold, language: str | None) -> Refit:
    """Each stage ends where dev was best. The supervised one keeps its number of epochs."""
    train = [*gold.train, *as_sentences(gold.dev, language)]
    best, searched = read_origin(search.model), search.schedule()
    supervised = read_origin(search.supervised)["step"] if searched.pretrain_steps else 0
    joint = max(0, best["step"] - searched.pretrain_steps)

    def grown(steps: int) -> int:
        return math.ceil(steps * len(train) / len(gold.train))

    return Refit(
        Gold(train, [], gold.test, entity_types(train), gold.remarks),
        Schedule(grown(supervised), best["round"], math.ceil(joint / max(1, best["round"]))),
        read_calibration(search.model),
        {"supervised": grown(searched.pretrain_steps), "joint": searched.joint_steps},
    )
