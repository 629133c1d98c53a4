"""What a user is told when rollouts give too few samples, or a dataset that lacks an object."""

import itertools
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.config.sampling import Sampling
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileWarning
from hprofile.sentences import listed


class Search(NamedTuple):
    """How one agent's search for samples went."""

    looks: int  # the observations that were examined
    faults: Counter[str]  # how many of them each reason ruled out
    never_shown: list[str]  # the objects that it gave up waiting for


def too_few_samples(searches: Sequence[Search], found: int, environment: Environment, sampling: Sampling) -> str:
    """Say why only `found` samples were allowed, and what would give more."""
    looks = sum(search.looks for search in searches)
    counts = sum((search.faults for search in searches), Counter[str]())
    reasons = "".join(f" {reason} in {count:,} ({count / looks:.0%});" for reason, count in counts.most_common(5))
    outcome = f"found {found} of {sampling.size([environment])} samples of {environment.title}"
    cure = advice_on_objects(environment)
    if sampling.strict:
        cure += " If an object is often absent, set `strict: false`."
    if all(absent := [search.never_shown for search in searches]):
        causes = dict.fromkeys(f"{name} never shows" for name in itertools.chain(*absent))
        return (
            f"{outcome}, since {' and '.join(causes)}."
            f"{cure} Of {looks:,} stacks examined:{reasons} if it only takes longer, raise max_steps."
        )
    return (
        f"{outcome} before every agent had played"
        f" {sampling.max_steps:,} steps without one. Of {looks:,} stacks examined:{reasons} raise max_steps, ask for"
        f" fewer samples, turn off `strict` or `unique`, or add agents that play differently.{cure}"
    )


def warn_of_gaps(data: LabeledDataset, environment: Environment) -> None:
    """Warn of a dataset that lacks an object, or that is one observation over and over."""
    title = environment.title
    cropped = environment.found.cropped if isinstance(environment, CustomEnvironment) else ()
    areas = zip(data.objects, data.areas[:, 1:].sum(axis=0), strict=True)
    if absent := [name for name, area in areas if not area and name not in cropped]:
        message = f"no sample of {title} shows {listed(absent)}. If that is only rare, raise `budget` and `samples`."
        warnings.warn(message + advice_on_objects(environment), HProfileWarning, stacklevel=3)
    if len(data) > 1 and all((values == values[0]).all() for values in data.inputs.values()):
        warnings.warn(f"the observation never changes in the samples of {title}.", HProfileWarning, stacklevel=3)


def advice_on_objects(environment: Environment) -> str:
    """Return what to check if the user described the objects, as sentences that each start with a space."""
    if not isinstance(environment, CustomEnvironment):
        return ""
    advice = " Check the `objects`, whose exact colours `hprofile objects` shows."
    if environment.factory and not environment.found.carried and environment.has_images:
        advice += " If the objects describe the picture before the factory's wrappers, set `on_screen: true`."
    return advice
