"""Our Gymnasium ids, registered as soon as both packages are imported, in either order.

`gym.make("hprofile:...")` only imports hprofile, so they cannot wait for a later call. Importing Gymnasium to
register them would make `hprofile --help`, and every job without a game, ten times as slow to start.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _register(gymnasium: ModuleType) -> None:
    for version, name in enumerate(["BaselinePong", "DistractorPong", "DualPong"]):
        gymnasium.register(f"hprofile/{name}-v0", "hprofile.environments.pong.env:PongEnv", kwargs={"version": version})
    gymnasium.register("hprofile/ChoiceReaction-v0", "hprofile.environments.arm.choice:ChoiceReaction")
    gymnasium.register("hprofile/RemoteDriving-v0", "hprofile.environments.arm.driving:RemoteDriving")


class _AfterGymnasium:
    """Finds Gymnasium as Python would, and has its import end with our registration."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _AfterGymnasium))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # an archive's modules share one loader
                    _register(module)

            spec.loader.exec_module = execute_and_register
        return spec


def register_environments() -> None:
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _AfterGymnasium())
