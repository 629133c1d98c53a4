"""What a deep RL agent attends to as it learns, and whether it relies on it.

Names are imported on first use, so that checking a config, statistics and plots need no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hprofile.errors import HProfileError, HProfileWarning
from hprofile.registration import register_environments
from hprofile.version import __version__

if TYPE_CHECKING:
    from hprofile.agents.agent import Agent
    from hprofile.agents.loading import load_agent
    from hprofile.callback import ProfileCallback
    from hprofile.datasets import LabeledDataset
    from hprofile.play.collection import collect
    from hprofile.saliency.profiles import explain, profile
    from hprofile.shares import by_group

__all__ = [
    "Agent",
    "HProfileError",
    "HProfileWarning",
    "LabeledDataset",
    "ProfileCallback",
    "__version__",
    "by_group",
    "collect",
    "explain",
    "load_agent",
    "profile",
]

_MODULES = {
    "Agent": "agents.agent",
    "LabeledDataset": "datasets",
    "ProfileCallback": "callback",
    "by_group": "shares",
    "collect": "play.collection",
    "explain": "saliency.profiles",
    "load_agent": "agents.loading",
    "profile": "saliency.profiles",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hprofile' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hprofile.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


register_environments()
