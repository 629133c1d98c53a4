"""Making a user's environment, and refusing one in which an agent would not see what it saw in training."""

import difflib
import functools
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.config.selections import ONLY_INPUT
from hprofile.environments.custom.vector import Simulator, is_envpool
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import module_of, name_of, reporting_errors_of, resolve

NEEDS_OBJECTS = "shows pixels, so it needs 'objects'"
OLD_GYM = (
    "as in the old Gym API. hprofile needs Gymnasium's, in which `reset(seed=, options=)` returns (observation, info)"
    " and `step` returns five values. Port it, or wrap it in shimmy's GymV21CompatibilityV0."
)
_ATARI_ENV = "ale_py.env:AtariEnv"
_PLAYABLE = gym.spaces.Discrete, gym.spaces.MultiDiscrete, gym.spaces.MultiBinary, gym.spaces.Box


def nearest_built_in(name: str) -> str:
    """Suggest a shipped game whose name is like this one, if there is any."""
    shipped = {key.removeprefix("hprofile/").split("NoFrameskip")[0].lower(): key for key in ENVIRONMENTS.entries}
    close = difflib.get_close_matches(name.rpartition("/")[2].split("NoFrameskip")[0].lower(), shipped, 1, 0.7)
    return f" Did you mean {shipped[close[0]]!r}, whose labels are built in?" if close else ""


def needs_objects(settings: CustomEnvironment) -> HProfileError:
    """Make the error for a picture without labels."""
    return HProfileError(
        f"{settings.title} {NEEDS_OBJECTS}: `auto`, `channels`, their colours or regions, or their names and a"
        f" function as 'labels'.{nearest_built_in(settings.title)}"
    )


def make_bare(settings: CustomEnvironment) -> gym.Env:
    """Make the environment as the user describes it, without any of hprofile's preprocessing."""
    return with_wrappers(make_unwrapped(settings), settings)


def make_unwrapped(settings: CustomEnvironment) -> gym.Env:
    """Make the environment by its id or its factory, before its `wrappers`."""
    return _from_factory(settings) if settings.factory else _from_id(settings)


def with_wrappers(env: gym.Env, settings: CustomEnvironment) -> gym.Env:
    """Put the settings' `wrappers` around an environment."""
    for listed in settings.wrappers:
        # YAML has no tuples, and some wrappers insist on one for a shape.
        options = {key: tuple(value) if _is_shape(value) else value for key, value in listed.options.items()}
        with reporting_errors_of(name_of(listed.function)):
            env = resolve(listed.function)(env, **options)
        if not isinstance(env, gym.Env):
            raise HProfileError(f"{name_of(listed.function)} must return a gymnasium.Env, not a {type(env).__name__}.")
    for wrapper in layers_of(env):
        if isinstance(wrapper, gym.wrappers.NormalizeObservation):
            _freeze(wrapper, settings)
        if env.action_space is wrapper.action_space and _only_clips_actions(wrapper):
            env.action_space = wrapper.env.action_space  # whose bounds give actions their scale
    return env


def _only_clips_actions(wrapper: gym.Wrapper) -> bool:
    """Return whether a wrapper declares unbounded actions and clips them to the real bounds, as ClipAction does."""
    outer, inner = wrapper.action_space, wrapper.env.action_space
    if not (isinstance(wrapper, gym.ActionWrapper) and isinstance(outer, gym.spaces.Box)) or outer.is_bounded():
        return False
    if not (isinstance(inner, gym.spaces.Box) and inner.is_bounded() and inner.shape == outer.shape):
        return False
    probes = [inner.low + part * (inner.high - inner.low) for part in (-1, 0.3, 0.9, 2)]
    return all(np.allclose(wrapper.action(probe), probe.clip(inner.low, inner.high)) for probe in probes)


def restart_lives(env: gym.Env) -> None:
    """Let the next reset start a whole episode, where any copy of EpisodicLifeEnv would go on with the next life."""
    for layer in layers_of(env):
        if hasattr(layer, "was_real_done"):
            layer.was_real_done = True


def _is_shape(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(size, int) for size in value)


def _from_factory(settings: CustomEnvironment) -> gym.Env:
    with reporting_errors_of(settings.title):
        env = resolve(settings.factory)(**settings.options)
    if isinstance(env, gym.vector.VectorEnv) or is_envpool(env):
        return Simulator(env, settings.title).next_lane()
    if any(kind.__module__ == "gym.core" for kind in type(env).__mro__):
        raise HProfileError(f"{settings.title} returns a `gym.Env`, {OLD_GYM}")
    if not isinstance(env, gym.Env):
        raise HProfileError(
            f"{settings.title} must return a gymnasium.Env or VectorEnv, not a {type(env).__name__}. In place of"
            " VecFrameStack set 'frame_stack'. VecNormalize belongs to the agent."
        )
    if hasattr(env.unwrapped, "load_game"):
        resolve("hprofile.environments.atari.emulator:install_emulator")(env)
    return env


def _from_id(settings: CustomEnvironment) -> gym.Env:
    if ":" in settings.id:
        module_of(settings.id)
    name = settings.id.rpartition(":")[2]
    if settings.is_minatar:
        from hprofile.environments.minatar import Repeatable  # which registers its games
    elif name not in gym.registry:
        import hprofile.environments.atari  # noqa: F401  # registers ALE's games
    with reporting_errors_of(f"making {name}"):
        try:
            env = _maker_of(name)(name, **settings.make_options)
        except gym.error.UnregisteredEnv as error:
            cure = nearest_built_in(name) or " If a module registers it, write module:id."
            raise HProfileError(f"unknown environment {name!r}. {error}{cure}") from error
    return Repeatable(env) if settings.is_minatar else env


def _maker_of(name: str) -> Callable[..., gym.Env]:
    if name in gym.registry and gym.spec(name).entry_point == _ATARI_ENV:
        return resolve("hprofile.environments.atari.emulator:make_game")
    return functools.partial(gym.make, disable_env_checker=True)


def layers_of(env: gym.Env) -> Iterator[gym.Wrapper]:
    """Yield an environment's wrappers, from the outermost inwards."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _freeze(wrapper: gym.wrappers.NormalizeObservation, settings: CustomEnvironment) -> None:
    """Keep the statistics that the user has put in. Otherwise each episode would change what the next one sees."""
    statistics = wrapper.obs_rms
    if wrapper.update_running_mean and not statistics.mean.any() and (statistics.var == 1).all():
        raise HProfileError(
            f"{settings.title} has a NormalizeObservation whose statistics would start from nothing, so"
            " the agent would not see what it saw in training. Supply the statistics from its training in the factory,"
            " as `env.obs_rms.mean` and `env.obs_rms.var`. Or leave the wrapper out, and normalise in the Agent's"
            " `preprocess`."
        )
    wrapper.update_running_mean = False


def skips_frames_too(env: gym.Env, settings: CustomEnvironment) -> bool:
    """Return whether a game under the Atari pipeline has to be kept from skipping frames itself.

    A `frameskip` among the options is the user's own choice, and stands.
    """
    skip = getattr(env.unwrapped, "_frameskip", 1)
    if skip == 1 or "frameskip" in settings.options:
        return False
    if settings.factory:
        raise HProfileError(
            f"{settings.title} has a frameskip of {skip}, and the Atari pipeline skips 4 frames on top of that. Make"
            " the game with frameskip=1, or give the factory a `frameskip` option."
        )
    return True


def doubt_about_frameskip(settings: CustomEnvironment) -> str:
    """Ask whether an agent was trained with both skips. hprofile's own training has only the pipeline's."""
    if not settings.found.own_skip_removed:
        return ""
    skip = gym.spec(settings.id.rpartition(":")[2]).kwargs.get("frameskip", 4)
    return (
        f"{settings.title} has a frameskip of {skip}, and SB3's Atari pipeline skips 4 frames on top of that. Say which"
        f' the agent was trained with: options={{"frameskip": {skip}}} for both, as make_atari_env gives, or'
        ' options={"frameskip": 1} for 4 frames a step (--env-option frameskip=1).'
    )


def input_spaces(env: gym.Env, settings: CustomEnvironment) -> dict[str, gym.Space]:
    """Return the space of each input, by its key. Three binary axes are a grid, if the objects are described in one."""
    space = env.observation_space
    spaces = dict(space.spaces) if isinstance(space, gym.spaces.Dict) else {ONLY_INPUT: space}
    selections = settings.selections
    has_grid = "channels" in selections or any(one.of_pixels for one in selections.values()) or settings.labels
    for key, part in spaces.items():
        if has_grid and isinstance(part, gym.spaces.MultiBinary) and len(part.shape) == 3:
            spaces[key] = gym.spaces.Box(0, 1, part.shape, np.int8)
        if not _is_array(part):
            raise HProfileError(
                f"observations must be arrays of a fixed size, or a dict of them. {key or 'This one'} is a"
                f" {type(part).__name__}, which holds text or the like. Give a 'factory' with the wrapper that the"
                " agent was trained with, such as MiniGrid's ImgObsWrapper."
            )
    if not isinstance(env.action_space, _PLAYABLE):
        raise HProfileError(
            f"agents can play with Discrete, MultiDiscrete, MultiBinary or Box actions, not {env.action_space}. Give a"
            " ready 'dataset' instead."
        )
    return spaces


def _is_array(space: gym.Space) -> bool:
    try:
        return space.is_np_flattenable and not isinstance(space, gym.spaces.Text)
    except NotImplementedError:  # a space of the environment's own, such as MiniGrid's missions
        return False
