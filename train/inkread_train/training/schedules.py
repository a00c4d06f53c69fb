"""Learning-rate schedules and early stopping."""

import math
from dataclasses import dataclass, field

from inkread_train.recipes.schema import Recipe

WARMUP_FRACTION = 0.06  # of a cosine schedule
PLATEAU_EPOCH_COUNT = 3  # epochs without improvement after which the learning rate is halved
MIN_PLATEAU_LEARNING_RATE = 1e-5

EpochRecord = dict[str, float]


@dataclass
class TrainingState:
    history: list[EpochRecord] = field(default_factory=list)
    stage_index: int = 0
    stage_start_epoch: int = 0
    best_loss: float = math.inf
    epochs_without_improvement: int = 0
    plateau_factor: float = 1.0

    @property
    def stage_epoch_count(self) -> int:
        """The number of completed epochs in the current stage."""
        return len(self.history) - self.stage_start_epoch

    def record_epoch(self, stage: Recipe, record: EpochRecord) -> bool:
        """Append `record` to the history. Return True if its validation loss is the lowest."""
        self.history.append(record)
        if record["validation_loss"] < self.best_loss:
            self.best_loss, self.epochs_without_improvement = record["validation_loss"], 0
            return True
        self.epochs_without_improvement += 1
        is_plateau = self.epochs_without_improvement % PLATEAU_EPOCH_COUNT == 0
        if stage.schedule == "plateau" and is_plateau:
            self.plateau_factor /= 2
        return False

    def is_stage_finished(self, stage: Recipe) -> bool:
        should_stop_early = 0 < stage.patience <= self.epochs_without_improvement
        return should_stop_early or self.stage_epoch_count >= stage.epochs

    def start_next_stage(self) -> None:
        self.stage_index, self.stage_start_epoch = self.stage_index + 1, len(self.history)
        self.epochs_without_improvement, self.plateau_factor = 0, 1.0


def compute_learning_rate(stage: Recipe, progress: float, plateau_factor: float) -> float:
    """Return the learning rate at `progress`, the completed fraction of `stage`."""
    if stage.schedule == "cosine":
        warmup = min(progress / WARMUP_FRACTION, 1)
        return stage.rate * warmup * (1 + math.cos(math.pi * progress)) / 2
    return max(stage.rate * plateau_factor, min(MIN_PLATEAU_LEARNING_RATE, stage.rate))
