"""Which of one environment's training episodes are ablated, with donors from its own earlier episodes."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from hprofile.arrays import NamedInputs
from hprofile.config.ablation import BACKGROUND, TrainingAblation
from hprofile.errors import HProfileError
from hprofile.interventions.ablations import Hide, Hold
from hprofile.interventions.base import UNALTERED, Combined, Intervention
from hprofile.interventions.resampling import Resample, Tape, Taping
from hprofile.interventions.screen import UNLABELED, Screen

# These bound the memory: the oldest donors go when there are more, or when they have more steps together.
MOST_DONORS, MOST_DONOR_STEPS = 64, 2000
LONGEST_DONOR = 1000  # steps
TAPED_SHARE = 0.25  # of the episodes once donors are being dropped, since taping takes time
_STREAM = 0xAB1A7E  # keeps these draws apart from those of an environment with the same seed


class _TapingTheStart(Taping):
    """Taping that stops after `LONGEST_DONOR` steps."""

    @property
    def steps(self) -> int:
        return len(self._vectors) - 1

    def on_screen(self, screen: Screen) -> Screen:
        return super().on_screen(screen) if self.steps < LONGEST_DONOR else screen

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        return super().on_observation(inputs) if self.steps < LONGEST_DONOR else inputs


class AblationSchedule:
    """The intervention of each training episode. Until one episode has ended there is no donor, and none is ablated.

    Args:
        settings: What is ablated, how, and how often.
        objects: All of the environment's, in the order of their labels.
        paintable: The objects and the scenery on its screens.
        vector_labels: The labels of each vector input that the intervention is given.
        has_screens: Whether it has any picture or grid.
    """

    def __init__(
        self,
        settings: TrainingAblation,
        objects: Sequence[str],
        paintable: Sequence[str],
        vector_labels: NamedInputs,
        has_screens: bool,
    ) -> None:
        members = list(settings.objects)
        if BACKGROUND in members and BACKGROUND not in objects:
            members += [UNLABELED, *(scenery for scenery in paintable if scenery not in objects)]
        is_member = np.array([name in members for name in (UNLABELED, *objects)])
        self._settings = settings
        self._features = {name: is_member[labels] for name, labels in vector_labels.items()}
        self._on_screen = [name for name in members if name in paintable or (name == UNLABELED and has_screens)]
        self._is_in_vectors = any(mask.any() for mask in self._features.values())
        if not (self._on_screen or self._is_in_vectors):
            raise HProfileError("there is no background to ablate, since every feature belongs to an object.")
        self._uses_donors = settings.probability > 0 and (settings.intervention == "resample" or self._is_in_vectors)
        self._donors = deque[Tape]()
        self.seed(None)

    def seed(self, seed: int | None) -> None:
        """Start anew. The donors go too, or the same seed would not give the same episodes."""
        self.rng = np.random.default_rng(None if seed is None else [seed, _STREAM])
        self._donors.clear()
        self._donor_steps = 0
        self._is_full = False
        self._sums = [np.zeros(mask.shape) for mask in self._features.values()]  # over all donors that there were
        self._steps_summed = 0

    @property
    def lacks_donor(self) -> bool:
        """Whether an episode has to end before any can be ablated."""
        return self._uses_donors and not self._donors

    def end_episode(self, played: Intervention) -> None:
        """Keep an episode as a donor, if it was taped. `played` is the instance that the episode used."""
        taping = played.parts[0]
        if not isinstance(taping, _TapingTheStart) or taping.steps < 1:
            return
        tape = Tape(taping.arrays())
        self._donors.append(tape)
        for total, values in zip(self._sums, tape.vectors, strict=True):
            total += values.sum(axis=0, dtype=float)
        self._steps_summed += len(tape)
        self._donor_steps += len(tape)
        while len(self._donors) > MOST_DONORS or self._donor_steps > MOST_DONOR_STEPS:
            self._donor_steps -= len(self._donors.popleft())
            self._is_full = True

    def next_episode(self) -> Intervention:
        """Draw the next episode's intervention."""
        is_ablated = self.rng.random() < self._settings.probability and not self.lacks_donor
        is_taped = self._uses_donors and (self.rng.random() < TAPED_SHARE or not self._is_full)
        parts: list[Intervention] = [_TapingTheStart()] if is_taped else []  # first, so that donors are unaltered
        if is_ablated:
            parts += self._resampling() if self._settings.intervention == "resample" else self._blanking()
        return Combined(tuple(parts)) if len(parts) > 1 else parts[0] if parts else UNALTERED

    def _resampling(self) -> list[Intervention]:
        donor = self._donors[self.rng.integers(len(self._donors))]
        start = int(self.rng.integers(1, max(len(donor), 2))) % len(donor)  # not 0, or a clock would still be right
        return [Resample(self._on_screen, self._features, donor, start)]

    def _blanking(self) -> list[Intervention]:
        parts: list[Intervention] = [Hide(self._on_screen)] if self._on_screen else []
        if self._is_in_vectors:
            sums = zip(self._features, self._sums, self._donors[0].vectors, strict=True)
            means = {name: (total / self._steps_summed).astype(like.dtype) for name, total, like in sums}
            parts.append(Hold(self._features, means))
        return parts
