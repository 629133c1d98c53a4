"""Any Gymnasium environment, with the preprocessing that the agent was trained with and the user's labels."""

import gymnasium as gym
import numpy as np

from hprofile.config.atari_view import AtariView
from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.image import Image
from hprofile.environments.custom.inputs import inputs_of
from hprofile.environments.custom.making import doubt_about_frameskip, make_bare, make_unwrapped
from hprofile.environments.custom.plain_vector import PlainVectorEnv
from hprofile.environments.custom.rewards import own_rewards
from hprofile.environments.custom.step_wrappers import with_step_wrappers
from hprofile.environments.custom.tap import label_emulator
from hprofile.environments.custom.wrapped import make_wrapped
from hprofile.environments.frames import FunctionOfScreens, WarpedScreens, sb3_frame
from hprofile.environments.object_env import CountReturn, RawEpisode
from hprofile.environments.skipping import FrameSkip
from hprofile.environments.stacking import StackedEnv, Stacking
from hprofile.interventions import Screen


def make(settings: CustomEnvironment, raw: RawEpisode, staged: bool) -> StackedEnv:
    """Build a user's environment with its preprocessing and labels."""
    if settings.is_atari:
        return _under_atari_wrapper(settings, raw, staged)
    if isinstance(settings, AtariView):
        return _under_frame_function(settings, raw, staged)
    if settings.found.carried:
        return make_wrapped(settings, raw, staged)
    return with_inputs(make_bare(settings), settings, raw)


def with_inputs(env: gym.Env, settings: CustomEnvironment, raw: RawEpisode) -> StackedEnv:
    """Label an environment whose objects are described in its own observations."""
    inputs, objects = inputs_of(env, settings, raw)
    raw.ends_by_time = True
    raw.own_rewards = own_rewards(env, settings)
    space = env.observation_space
    if settings.depth == 1 and isinstance(space, gym.spaces.Box) and len(space.shape) == 1:
        return PlainVectorEnv(env, raw, inputs, objects)
    stacked = StackedEnv(CountReturn(env, raw), raw, inputs, Stacking(settings.depth), objects, settings.strict)
    stacked.unscaled = [name or "" for name, view in inputs.items() if isinstance(view, Image) and view.has_codes]
    return stacked


def _under_atari_wrapper(settings: CustomEnvironment, raw: RawEpisode, staged: bool) -> StackedEnv:
    from hprofile.environments.preprocessing import atari_wrapper  # brings in SB3

    game = make_bare(settings)
    emulator = label_emulator(game, settings, staged)
    raw.own_rewards = own_rewards(game, settings)

    def look(observation: np.ndarray) -> Screen:
        if settings.found.game and not settings.factory:
            return emulator.indexed_screen()
        screen = emulator.screen()
        if settings.factory:  # whose wrappers may have changed the picture
            screen.pixels = observation.copy()
        return screen

    inputs = {None: WarpedScreens(settings.objects)}
    screens = atari_wrapper(game, raw, look)
    env = StackedEnv(screens, raw, inputs, Stacking(settings.depth), settings.objects, settings.strict)
    env.staging = emulator.staging
    env.doubt = doubt_about_frameskip(settings)
    return env


def _under_frame_function(settings: AtariView, raw: RawEpisode, staged: bool) -> StackedEnv:
    """Build the pipeline of `hprofile.atari`, whose episodes go on after a lost life."""
    game = make_unwrapped(settings)
    emulator = label_emulator(game, settings, staged)
    noops = range(settings.noops + 1)
    screens = FrameSkip(
        CountReturn(game, raw), raw, lambda ram: emulator.screen(), settings.skip, settings.max_pool, noops
    )
    view = FunctionOfScreens(
        settings.objects, settings.frame or sb3_frame, (*emulator.getScreenDims(), 3), settings.channels
    )
    view.cropped = settings.found.cropped
    stacking = Stacking(settings.stack, "first_frame", settings.order)
    env = StackedEnv(
        with_step_wrappers(screens, raw, settings), raw, {None: view}, stacking, settings.objects, settings.strict
    )
    env.staging = emulator.staging
    return env
