"""Environments as the policy sees them, with a label for each input feature."""

from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.environments.object_env import ObjectEnv, RawEpisode
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import resolve


def make(settings: Environment, staged: bool = False) -> ObjectEnv:
    """Build an environment with its preprocessing.

    `staged` is for dataset collection alone: it lets a game bring a rare object on screen.
    """
    if not settings.playable:
        raise HProfileError(f"{settings.title} is a ready dataset, so it cannot be played.")
    is_custom = isinstance(settings, CustomEnvironment)
    build = resolve("hprofile.environments.custom:make") if is_custom else ENVIRONMENTS.load(settings.id)
    return build(settings, RawEpisode(), staged)
