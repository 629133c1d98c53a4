"""The id under which an RL Zoo run's environment can be made today."""

import importlib.metadata
import importlib.util
import re
import sys
import warnings
from collections.abc import Sequence

import gymnasium as gym

from hprofile.errors import HProfileError, HProfileWarning
from hprofile.user_code import module_of

# RL Zoo imports these unasked, so a run need not name them. By a pattern of their ids.
_USUAL_PACKAGES = {
    r"MiniGrid-|BabyAI-": "minigrid",
    r".*BulletEnv-": "pybullet_envs_gymnasium",
    r"Panda": "panda_gym",
    r"Fetch|Hand": "gymnasium_robotics",
    r"(parking|highway|merge|roundabout|intersection)": "highway_env",
}
_RENAMED = {"gym_minigrid": "minigrid", "pybullet_envs": "pybullet_envs_gymnasium"}


def current_id(folder: str, name: str, packages: Sequence[str]) -> str:
    """Return the id with the module that registers it, if it needs one, or the next version if it is retired."""
    module = ""
    packages = [_RENAMED.get(package, package) for package in packages]
    usual = [package for pattern, package in _USUAL_PACKAGES.items() if re.match(pattern, name)]
    if not _versions(name) and not re.fullmatch(r"(ALE|MinAtar)/.*|.*(NoFrameskip|Deterministic).*", name):
        module = _registering(folder, name, packages, usual)
    elif imported := [package for package in [*usual, *packages] if package in sys.modules]:
        module = imported[0]  # which a job in another process has to import too
    later = [other for other in _versions(name) if _number(other) >= _number(name) and not _is_retired(other)]
    if later and later[0] != name:
        warnings.warn(
            f"{name} is retired, so the agents of {folder} play {later[0]}, and every result is of that version. To"
            " choose another, give it as the id, and the folder as `zoo` (--zoo).",
            HProfileWarning,
            stacklevel=2,
        )
    return (f"{module}:" if module else "") + (later[0] if later else name)


def _number(name: str) -> int:
    return gym.envs.registration.parse_env_id(name)[2] or 0


def _versions(name: str) -> list[str]:
    stem = re.sub(r"-v\d+$", "", name)
    return sorted((other for other in gym.registry if re.sub(r"-v\d+$", "", other) == stem), key=_number)


def _is_retired(name: str) -> bool:
    """Return whether Gymnasium keeps an id only to say that it has gone, as it does for those of mujoco-py."""
    entry = gym.spec(name).entry_point
    return getattr(entry, "__module__", "") == "gymnasium.envs" and entry.__name__.startswith("_raise")  # type: ignore[union-attr]


def _registering(folder: str, name: str, named: Sequence[str], usual: Sequence[str]) -> str:
    """Import the packages that may register an id until one does. A folder may come from anyone, so not any will do."""
    for package in [*usual, *filter(_provides_environments, named)]:
        if importlib.util.find_spec(package.split(".")[0]):
            module_of(f"{package}:{name}")
            if _versions(name):
                return package
    if missing := [*named, *usual]:
        raise HProfileError(
            f"{folder} was trained in {name}, which comes from the package {missing[0]}. Install that. If it is code of"
            f" your own, allow its import: give {missing[0]}:{name} as the id, and the folder as `zoo` (--zoo)."
        )
    return ""


def _provides_environments(package: str) -> bool:
    """Return whether a module belongs to an installed distribution that requires Gymnasium."""
    distributions = importlib.metadata.packages_distributions().get(package.split(".")[0], [])
    requirements = [line for one in distributions for line in importlib.metadata.requires(one) or ()]
    return "__main__" not in package and any(re.match(r"gym(nasium)?\b(?!-)", line, re.I) for line in requirements)
