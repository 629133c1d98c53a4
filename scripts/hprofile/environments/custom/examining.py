"""A first look at a user's environment, which finds its objects and shapes, and what is wrong with its settings."""

import math
import warnings
from collections.abc import Iterator
from contextlib import closing

import gymnasium as gym
import numpy as np

from hprofile.config.custom import ONLY_INPUT, CustomEnvironment, EnvironmentFacts
from hprofile.config.environments import Environment
from hprofile.environments.custom import CustomEnv
from hprofile.environments.custom.inputs import is_image
from hprofile.environments.custom.making import input_spaces, make_bare, skips_frames_too, warn_of_scaled_rewards
from hprofile.environments.frames import SIZE
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.user_code import reporting_errors_of

MOST_ATARI_OBJECTS = 16  # frames.coverage has a bit for each


def _stacking_doubts(env: CustomEnv, depth: int) -> Iterator[str]:
    """Yield each way in which a network trained under VecFrameStack could take the stack's shape but not its order."""
    for key, space in input_spaces(env.env).items():
        shape, stack = space.shape or (), env.shapes[key]
        if is_image(space):
            if len(shape) == 3 and np.argmin(shape) != 0 and len(set(stack)) == 1:
                yield f"its images stack to a cube, {stack}, which SB3 takes channel-last and hprofile channel-first"
        elif depth > 1 and math.prod(shape[:-1]) > 1:
            yield f"VecFrameStack joins observations of shape {shape} along their last axis, and hprofile end to end"


def examine(settings: CustomEnvironment) -> EnvironmentFacts:
    """Make the environment once and note what it has. Mistakes in its settings show here, before any job starts."""
    stack: dict[str, tuple[int, ...]] = {ONLY_INPUT: (settings.depth, SIZE, SIZE)}
    if settings.has_built_in_labels:
        game = Environment(id=settings.id)
        return EnvironmentFacts(shapes=stack, objects=game.objects, paintable=game.paintable, uint8=True)
    with closing(CustomEnv(make_bare(settings), settings, ())) as env:
        warn_of_scaled_rewards(env, settings)
        if settings.atari:
            ale = env.has_wrapper_attr("ale") and env.get_wrapper_attr("ale")
            if not ale or env.env.observation_space.shape != (*ale.getScreenDims(), 3):
                raise HProfileError("atari: SB3's pipeline needs an ALE game that gives its whole RGB screen.")
            if len(env.objects) > MOST_ATARI_OBJECTS:
                raise HProfileError(f"atari: up to {MOST_ATARI_OBJECTS} objects can be labeled.")
            return EnvironmentFacts(
                shapes=stack,
                objects=env.objects,
                paintable=env.objects,
                uint8=True,
                own_skip_removed=skips_frames_too(env, settings),
            )
        with reporting_errors_of(f"starting {settings.title}"):
            env.reset(seed=0)
        env.labels()
        for doubt in _stacking_doubts(env, settings.depth):
            message = (
                f"{settings.title}: {doubt}. An agent from SB3 would get them in the wrong order, and every result"
                " would be wrong. For such an agent, stack and order them in a 'factory'."
            )
            warnings.warn(message, HProfileWarning, stacklevel=2)
        image, channels = env.image, range(0)
        if image and (image.rgb or image.space.shape[0] * settings.depth == 1):
            channels = range(image.space.shape[0] * (settings.depth - 1), image.space.shape[0] * settings.depth)
        return EnvironmentFacts(
            shapes=env.shapes,
            objects=env.objects,
            paintable=tuple(image.objects if image else ()),
            shown_channels=tuple(channels),
            continuous=isinstance(env.action_space, gym.spaces.Box),
            codes=tuple(env.record.codes),
            first_action=int(env.action_space.start) if isinstance(env.action_space, gym.spaces.Discrete) else 0,
            uint8=bool(image and image.space.dtype == np.uint8),
        )
