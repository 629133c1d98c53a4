"""One checkpoint's paired episodes: unaltered, by its baselines, and with any set of objects ablated."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import xarray as xr
from scipy import stats

from hprofile.analyses.reliance.intervals import Interval, loss_interval, skill_interval
from hprofile.analyses.reliance.objects import Members
from hprofile.analyses.reliance.settings import BLANK, IN_STEP, RESAMPLE, VARY, Reliance
from hprofile.arrays import NamedInputs
from hprofile.errors import HProfileError
from hprofile.interventions import (
    UNALTERED,
    UNLABELED,
    Combined,
    Freeze,
    Hide,
    Hold,
    Intervention,
    Move,
    Recolour,
    Resample,
    Transform,
    ablations,
)
from hprofile.interventions.resampling import Tape, Taping
from hprofile.policies.policy import Policy, RandomPolicy
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode, Recorder, Recording
from hprofile.rollout.pool import EnvPool
from hprofile.user_code import resolve

FEWEST_EPISODES, MOST_FIRST_EPISODES = 8, 500  # of a first round whose size is not given
FIRST_ROUNDS_IN_BUDGET = 400  # so that a condition's first round is 5,000 steps with vectors
MOST_GROWTH = 32  # times the first round, if no `max_episodes` is given
_DONOR, _START, _ORDER, _NOISE, _NEW = range(1, 6)  # separate random streams


class Shuffled(NamedTuple):
    """The first few of some sets of objects, in an order that each episode draws for itself."""

    sets: tuple[tuple[str, ...], ...]
    taken: int


class Treatment(NamedTuple):
    """What is done in a condition, and to which objects."""

    kind: str
    objects: tuple[str, ...] | Shuffled = ()


UNTREATED, DONORS = Treatment("unaltered"), Treatment("donor")
RANDOM, UNTRAINED, BLIND = Treatment("random"), Treatment("untrained"), Treatment("blind")


class _KeepTape(Recorder):
    def result(self) -> Recording:
        taping = self.run.env.raw.intervention
        assert isinstance(taping, Taping)
        return taping.arrays()


class _KeepWhetherChanged(Recorder):
    def result(self) -> Recording:
        resample = self.run.env.raw.intervention
        return {"has_changed": np.array(not isinstance(resample, Resample) or resample.has_changed)}


class Ablations:
    """The episodes that one checkpoint has played. Episode i has one seed and one donor under every treatment.

    Making it plays the first donors, which tell how long episodes are, and the means at which features are held.

    Attributes:
        objects: The members of each object or group that is tested. The background's include `UNLABELED`.
        baselines: Those that the skill is measured from, and that play as many episodes as any treatment.
        first: The episodes of a treatment's first round.
        most: The episodes beyond which no treatment grows.
        blanks: The value of each feature of each vector input when it is blank.
    """

    def __init__(
        self,
        envs: EnvPool,
        load_policy: Callable[[], Policy],
        load_untrained: Callable[[], Policy] | None,
        objects: Members,
        settings: Reliance,
        seed: int,
        name: str,
    ) -> None:
        self.envs = envs
        self.load_policy = load_policy
        self.settings = settings
        self.budget = settings.budget_in(envs.settings)
        self.baselines = [RANDOM, *[UNTRAINED] * (load_untrained is not None), BLIND]
        self.played: dict[Treatment, dict[str, np.ndarray]] = {}
        self._seed: tuple[int, ...] = (seed,)
        self._name = name
        self._tapes: list[Tape] = []
        random = RandomPolicy(load_policy().masked)
        self._players = {RANDOM: lambda: random, UNTRAINED: load_untrained}

        self._play({DONORS: settings.episodes or min(FEWEST_EPISODES, settings.max_episodes or FEWEST_EPISODES)})
        affordable = self.budget / FIRST_ROUNDS_IN_BUDGET / self.length(DONORS)
        first = settings.episodes or int(np.clip(math.ceil(affordable), FEWEST_EPISODES, MOST_FIRST_EPISODES))
        self.most = max(settings.max_episodes or MOST_GROWTH * first, settings.episodes or 0)
        self.first = min(first, self.most)
        self._play({DONORS: self.first})
        self._has_unlabeled_pixels = any(tape.has_unlabeled_pixels for tape in self._tapes)
        self._background = self._members_of_background()
        self.objects = {name: members or self._background for name, members in objects.items()}
        self.objects = {name: members for name, members in self.objects.items() if members}
        if not self.objects:
            raise HProfileError("there is no background to test, since every feature belongs to an object.")
        self._constant = {name for name in self.objects if self.is_constant(name)}
        self.blanks = self._blanks()

    def on_new_episodes(self, attempt: int) -> Self:
        """Return the same experiment with other seeds, in which nothing has been played."""
        fresh = copy.copy(self)
        fresh.played = {}
        fresh._tapes = []
        fresh._constant = set()  # its blanks are settled
        fresh._seed = (*self._seed, _NEW, attempt)
        return fresh

    # Playing

    def episode(self, number: int, objects: Sequence[str] = (), kind: str = RESAMPLE) -> Episode:
        """Return an episode with some of the tested objects ablated. Its donor has to have been played."""
        return self._episode(number, Treatment(kind, tuple(objects)) if objects else UNTREATED)

    def play(self, wanted: Mapping[Treatment, int]) -> None:
        """Bring each treatment up to so many episodes, with the unaltered ones and the baselines."""
        counts = self._with_companions(wanted)
        self._play({one: count for one, count in counts.items() if not _needs_donor(one)})
        self._play(counts)
        self._renew_blanks()

    def play_donors(self, count: int) -> None:
        """Bring the donors up to so many, for episodes that the caller plays."""
        self._play({DONORS: count})

    def grow(self, treatments: Iterable[Treatment], limit: float) -> bool:
        """Double the episodes of some treatments, or add what a limit on all steps allows. Return whether any were."""
        counts = {one: self.count(one) for one in treatments if self.count(one) < self.most}
        for growth in (2, 1.5, 1.25):
            wanted = {one: min(math.ceil(growth * count), self.most) for one, count in counts.items()}
            if wanted and self.steps_played + self.cost(wanted) <= limit:
                self.play(wanted)
                return True
        return False

    def cost(self, wanted: Mapping[Treatment, int]) -> float:
        """Estimate the steps that `play` would take."""
        counts = self._with_companions(wanted).items()
        return sum(max(count - self.count(one), 0) * self.length(one) for one, count in counts)

    def drop_weak_baselines(self) -> None:
        """Stop playing the baselines that are clearly worse than the best, since they cannot decide the skill."""
        count = min(map(self.count, self.baselines))
        best = max((self.returns(one, count) for one in self.baselines), key=np.mean)
        self.baselines = [one for one in self.baselines if not is_clearly_positive(best - self.returns(one, count))]

    # What was found

    @property
    def steps_played(self) -> int:
        """Those of all episodes so far."""
        return int(sum(found["steps"].sum() for found in self.played.values()))

    def count(self, treatment: Treatment) -> int:
        """Count a treatment's episodes."""
        return len(self.played[treatment]["score"]) if treatment in self.played else 0

    def length(self, treatment: Treatment) -> float:
        """Return the mean steps of a treatment's episodes, or those of unaltered ones if it has none."""
        return float(self.played.get(treatment, self.played[DONORS])["steps"].mean())

    def returns(self, treatment: Treatment, count: int | None = None) -> np.ndarray:
        """Return those of a treatment's first episodes, or of all."""
        return self.played[treatment]["score"][:count]

    def skill(self, baselines: Sequence[Treatment]) -> Interval:
        """Return the mean return over that of the best of these baselines."""
        count = min(map(self.count, baselines))
        others = [self.returns(one, count) for one in baselines]
        return skill_interval(self.returns(UNTREATED, count), others, self.settings.confidence)

    def loss(self, treatment: Treatment, baselines: Sequence[Treatment] = ()) -> Interval:
        """Return the part of the skill that a treatment costs."""
        count = self.count(treatment)
        others = [self.returns(one, count) for one in baselines or self.baselines]
        return loss_interval(self.returns(UNTREATED, count), self.returns(treatment), others, self.settings.confidence)

    def is_constant(self, name: str) -> bool:
        """Return whether an object is in vectors alone, and has had one value in every episode that could tell."""
        resampled = self.played.get(Treatment(RESAMPLE, (name,)))
        if resampled and resampled["has_changed"].any():
            return False
        return not self._on_screen(self.objects[name]) and not self._varies(self.objects[name])

    def is_cropped(self, objects: Sequence[str]) -> bool:
        """Return whether the agent's preprocessing cuts all of these objects away."""
        return {member for name in objects for member in self.objects[name]} <= set(self.envs.settings.cropped)

    def resampling(self, objects: tuple[str, ...]) -> Treatment:
        """Return the resampling of some objects that costs most, of those that were played."""
        anytime, in_step = Treatment(RESAMPLE, objects), Treatment(IN_STEP, objects)
        if not (self.count(anytime) and self.count(in_step)):
            return in_step if self.count(in_step) else anytime
        is_worse = self.loss(in_step).high > self.loss(anytime).high
        return in_step if is_worse and self.loss(anytime).low <= self.settings.smallest_loss else anytime

    def correlation(self, pair: Sequence[str]) -> float:
        """Return the largest between a feature of one object and one of another, in the first donors. Pixels have 0."""
        first, second = (self._values(self.objects[name]) for name in pair)
        return float(np.abs(first.T @ second / len(first)).max(initial=0))

    def order_in(self, number: int, sets: int) -> np.ndarray:
        """Return the order in which an episode takes `Shuffled` sets."""
        return np.random.default_rng([*self._seed, number, _ORDER]).permutation(sets)

    # From treatments to episodes

    def _with_companions(self, wanted: Mapping[Treatment, int]) -> dict[Treatment, int]:
        counts = dict(wanted)
        for one in (UNTREATED, *self.baselines):
            counts[one] = max(wanted.values(), default=0)
        return counts | {DONORS: max((count for one, count in counts.items() if _needs_donor(one)), default=0)}

    def _play(self, wanted: Mapping[Treatment, int]) -> None:
        conditions = {
            one: Condition(
                self._players.get(one) or self.load_policy,
                [self._episode(number, one) for number in range(self.count(one), count)],
                _KeepTape if one == DONORS else _KeepWhetherChanged,
            )
            for one, count in wanted.items()
            if count > self.count(one)
        }
        results = rollout(self.envs, list(conditions.values()), f"ablating objects for {self._name}")
        for treatment, found in zip(conditions, results, strict=True):
            self._keep(treatment, found)

    def _renew_blanks(self) -> None:
        """Hold an object that has turned out to vary at its mean, and replay the episodes in which it was zero."""
        varying = {name for name in self._constant if not self.is_constant(name)}
        if varying:
            self._constant -= varying
            self.blanks = self._blanks()
            stale = {one: self.count(one) for one in self.played if one.kind == BLANK}
            self.played = {one: found for one, found in self.played.items() if one not in stale}
            self._play(stale)

    def _keep(self, treatment: Treatment, found: xr.Dataset) -> None:
        new = {name: found[name].values for name in ("score", "steps", "cut_off")}
        if treatment == DONORS:
            self._tapes += map(Tape, found["recording"].values)
        else:
            new["has_changed"] = np.array([recording["has_changed"] for recording in found["recording"].values])
        earlier = self.played.get(treatment)
        self.played[treatment] = {name: np.concatenate([earlier[name], new[name]]) for name in new} if earlier else new

    def _episode(self, number: int, treatment: Treatment) -> Episode:
        seed = (*self._seed, number, _DONOR) if treatment == DONORS else (*self._seed, number)
        return Episode(seed, self._intervention(number, treatment), self.settings.step_limit, end_stalls=True)

    def _intervention(self, number: int, treatment: Treatment) -> Intervention:
        kind, objects = treatment
        if treatment == DONORS:
            return Taping()
        if treatment == BLIND:
            kind, members = RESAMPLE, [*self.envs.settings.objects, *self._background]
        else:
            if isinstance(objects, Shuffled):
                taken = self.order_in(number, len(objects.sets))[: objects.taken]
                objects = tuple(name for index in sorted(taken) for name in objects.sets[index])
            members = [member for name in objects for member in self.objects[name]]
        if not members:
            return UNALTERED
        on_screen, features = self._on_screen(members), self._features(members)
        if kind == IN_STEP:
            return Resample(on_screen, features, self._tapes[number], 0)
        if kind == RESAMPLE:
            donor = self._tapes[number]
            start = np.random.default_rng([*self._seed, number, _START]).integers(1, max(len(donor), 2))
            return Resample(on_screen, features, donor, int(start) % len(donor))
        painters = {
            BLANK: Hide(on_screen),
            VARY: Move([name for name in on_screen if name != UNLABELED], seed=(*self._seed, number, _NOISE)),
            "freeze": Freeze(on_screen),
            "recolour": Recolour(on_screen, self.settings.colour),
        }
        if kind not in painters:
            function = getattr(ablations, kind) if kind in ("zero", "noise") else resolve(self.settings.extras[kind])
            return Transform(on_screen, features, function, (*self._seed, number, _NOISE))
        values = self.envs.random_vectors((*self._seed, number, _NOISE)) if kind == VARY else self.blanks
        held = Hold({name: mask for name, mask in features.items() if mask.any()}, values)
        parts = [painters[kind]] * bool(on_screen) + [held] * bool(held.features)
        return parts[0] if len(parts) == 1 else Combined(tuple(parts))

    def _on_screen(self, members: Sequence[str]) -> list[str]:
        paintable = {*self.envs.settings.paintable, *[UNLABELED] * self._has_unlabeled_pixels}
        return [name for name in members if name in paintable]

    def _features(self, members: Sequence[str]) -> NamedInputs:
        chosen = set(members)
        is_member = np.array([name in chosen for name in (UNLABELED, *self.envs.settings.objects)])
        return {name: is_member[labels] for name, labels in self.envs.vector_labels.items()}

    def _members_of_background(self) -> list[str]:
        """List the scenery, and `UNLABELED` if any feature is."""
        environment = self.envs.settings
        is_any = self._has_unlabeled_pixels or any(mask.any() for mask in self._features([UNLABELED]).values())
        return [name for name in environment.paintable if name not in environment.objects] + [UNLABELED] * is_any

    def _varies(self, members: Sequence[str]) -> bool:
        for index, mask in enumerate(self._features(members).values()):
            first = self._tapes[0].vectors[index][0, mask]
            if any((tape.vectors[index][:, mask] != first).any() for tape in self._tapes):
                return True
        return False

    def _values(self, members: Sequence[str]) -> np.ndarray:
        """Return the standardised features that vary, with a row for each step of the first donors."""
        tapes = self._tapes[: self.first]
        masks = enumerate(self._features(members).values())
        columns = [np.concatenate([tape.vectors[index][:, mask] for tape in tapes]) for index, mask in masks]
        values = np.hstack([np.empty((sum(map(len, tapes)), 0)), *columns])
        return stats.zscore(values[:, np.ptp(values, axis=0) > 0])

    def _blanks(self) -> NamedInputs:
        """Return each feature's mean over the donors, or zero if its object never varies."""
        blanks = {}
        constant = self._features([member for name in self._constant for member in self.objects[name]])
        for index, (name, is_constant) in enumerate(constant.items()):
            values = np.concatenate([tape.vectors[index] for tape in self._tapes])
            blanks[name] = np.where(is_constant, 0, values.mean(axis=0, dtype=float)).astype(values.dtype)
        return blanks


def _needs_donor(treatment: Treatment) -> bool:
    return treatment == BLIND or treatment.kind in (RESAMPLE, IN_STEP)


def is_clearly_positive(differences: np.ndarray, alpha: float = 0.01) -> bool:
    """Return whether a one-sided t-test finds the mean of paired differences to be above zero."""
    error = differences.std(ddof=1) / math.sqrt(len(differences))
    return bool(differences.mean() > stats.t.isf(alpha, len(differences) - 1) * error)
