"""A first look at a user's environment, which finds its objects and shapes, and what is wrong with its settings."""

from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.arrays import as_dict
from hprofile.config.atari_view import AtariView
from hprofile.config.custom import CustomEnvironment, EnvironmentFacts
from hprofile.config.environments import Environment
from hprofile.config.selections import ONLY_INPUT
from hprofile.environments.custom import make, with_inputs
from hprofile.environments.custom.grid import Grid
from hprofile.environments.custom.image import Image, is_image
from hprofile.environments.custom.making import (
    input_spaces,
    make_bare,
    make_unwrapped,
    needs_objects,
    skips_frames_too,
)
from hprofile.environments.custom.rewards import own_rewards, transforms_rewards
from hprofile.environments.custom.tap import is_ale, is_rgb, shipped_game
from hprofile.environments.custom.trial import find_stacks, random_steps
from hprofile.environments.custom.vector import Lane
from hprofile.environments.custom.vector_wrappers import check_simulator
from hprofile.environments.custom.wrapped import WrappedInput
from hprofile.environments.frames import SIZE
from hprofile.environments.object_env import RawEpisode
from hprofile.environments.stacking import StackedEnv
from hprofile.errors import HProfileError
from hprofile.user_code import reporting_errors_of

TRIAL = 40  # steps


def _check_whole_screen(env: gym.Env) -> None:
    if not is_ale(env) or env.observation_space.shape != (*env.get_wrapper_attr("ale").getScreenDims(), 3):
        raise HProfileError("atari: SB3's pipeline needs an ALE game that gives its whole RGB screen.")


def _cropped(env: StackedEnv) -> tuple[str, ...]:
    """Play a little, and list the objects that were mostly in the picture, but never in the observation."""
    shown, seen = np.zeros((2, len(env.objects)))
    env.action_space.seed(0)
    for step in range(TRIAL):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        if step % 2:
            picture = env.raw.screens[-1].masks
            shown += [picture[name].any() for name in env.objects]
            seen += env.masks().any(axis=(1, 2, 3))
    return tuple(name for name, i, j in zip(env.objects, shown, seen, strict=True) if i > 0.4 * TRIAL and not j)


def _of_game_with_labels_on_its_picture(base: gym.Env, settings: CustomEnvironment) -> EnvironmentFacts | None:
    """Examine an environment whose labels are built in or are made under its preprocessing, if it is one."""
    is_own_view, game = isinstance(settings, AtariView), "" if settings.selections else shipped_game(base)
    if is_own_view and not is_ale(base):
        raise HProfileError(f"{settings.title} is no ALE game, so give its preprocessing as 'wrappers'.")
    if settings.on_screen and not (is_ale(base) or is_rgb(base.unwrapped.observation_space)):
        raise HProfileError(f"on_screen: under its wrappers, {settings.title} does not give RGB pictures of bytes.")
    says_how_it_is_seen = settings.atari or settings.wrappers or settings.factory
    if not (is_own_view or (says_how_it_is_seen and is_image(base.observation_space))):  # and not the console's RAM
        game = ""
    has_symbols = any(selection.channel is not None for selection in settings.selections.values())
    is_wrapped = bool(settings.wrappers) and is_rgb(base.observation_space) and not has_symbols
    if not (game or is_own_view or is_wrapped or settings.on_screen):
        return None
    if not (game or settings.selections):
        raise needs_objects(settings)
    if settings.rewards == "wrapped" and not settings.atari:
        raise HProfileError('rewards: under wrappers that follow the picture, returns are always the game\'s "own".')
    if not is_ale(base):
        random_steps(base, settings.title)
    names = Environment(id=game) if game else None
    objects, paintable = (names.objects, names.paintable) if names else [tuple(settings.selections)] * 2
    facts = EnvironmentFacts(shapes={}, objects=objects, paintable=paintable, game=game, uint8=True)
    if settings.atari:
        _check_whole_screen(base)
        shapes = {ONLY_INPUT: (settings.depth, SIZE, SIZE)}
        return facts.model_copy(update={"shapes": shapes, "own_skip_removed": skips_frames_too(base, settings)})
    if settings.grey or settings.resize:
        raise HProfileError("with built-in labels, give 'grey' and 'resize' as 'wrappers', or as a 'frame' function.")
    facts = facts.model_copy(update={"carried": not is_own_view})
    with closing(make(settings.model_copy(update={"found": facts}), RawEpisode(), staged=False)) as env:
        with reporting_errors_of(f"starting {settings.title}"):
            observation, _ = env.reset(seed=0)
            cropped = _cropped(env)
        continuous = isinstance(env.action_space, gym.spaces.Box)
    assert isinstance(observation, np.ndarray)
    view = env.inputs[None]
    channels = len(observation) // settings.depth
    newest = 0 if getattr(settings, "order", "") == "newest_first" else len(observation) - channels
    is_colour = channels == 3 and (not isinstance(view, WrappedInput) or view.is_channel_last)
    shown = tuple(range(newest, newest + channels)) if is_colour or len(observation) == 1 else ()
    seen = {"shapes": {ONLY_INPUT: observation.shape}, "uint8": observation.dtype == np.uint8}
    return facts.model_copy(update=seen | {"shown_channels": shown, "continuous": continuous, "cropped": cropped})


def examine(settings: CustomEnvironment) -> EnvironmentFacts:
    """Make the environment once and note what it has. Mistakes in its settings show here, before any job starts."""
    stack: dict[str, tuple[int, ...]] = {ONLY_INPUT: (settings.depth, SIZE, SIZE)}
    if settings.has_built_in_labels:
        game = Environment(id=settings.id)
        return EnvironmentFacts(shapes=stack, objects=game.objects, paintable=game.paintable, uint8=True)
    with closing(make_unwrapped(settings)) as base:
        if lanes := base.simulator.size if isinstance(base, Lane) else 0:
            check_simulator(base.simulator, settings)  # type: ignore[attr-defined]
        if (facts := _of_game_with_labels_on_its_picture(base, settings)) is not None:
            return facts
    with closing(make_bare(settings)) as bare:
        input_spaces(bare, settings)  # which refuses those that cannot be flattened
        rewards = own_rewards(bare, settings)
        stacks = find_stacks(bare, random_steps(bare, settings.title, rewards))
        tried: dict[str, Any] = {"stacks": stacks, "lanes": lanes}
        tried |= {"other_rewards": bool(rewards and (rewards.differ or transforms_rewards(bare)))}
        env = with_inputs(
            bare, settings.model_copy(update={"found": settings.found.model_copy(update=tried)}), RawEpisode()
        )
        if settings.atari:
            _check_whole_screen(bare)
            return EnvironmentFacts(
                shapes=stack,
                objects=env.objects,
                paintable=env.objects,
                uint8=True,
                own_skip_removed=skips_frames_too(env, settings),
                **tried,
            )
        with reporting_errors_of(f"starting {settings.title}"):
            env.reset(seed=0)
        shapes = {name or ONLY_INPUT: labels.shape for name, labels in as_dict(env.labels()).items()}
        image = next((view for view in env.inputs.values() if isinstance(view, Image)), None)
        channels = range(0)
        if image and (image.rgb or image.space.shape[0] * settings.depth == 1):
            channels = range(image.space.shape[0] * (settings.depth - 1), image.space.shape[0] * settings.depth)
        return EnvironmentFacts(
            shapes=shapes,
            objects=env.objects,
            paintable=tuple(image.objects if image else ()),
            shown_channels=tuple(channels),
            continuous=isinstance(env.action_space, gym.spaces.Box),
            codes=tuple(env.unscaled),
            first_action=int(env.action_space.start) if isinstance(env.action_space, gym.spaces.Discrete) else 0,
            symbols=isinstance(image, Grid),
            uint8=bool(image and image.space.dtype == np.uint8),
            **tried,
        )
