"""An ALE game as an agent with its own preprocessing sees it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from hprofile.config.base import Count, Fraction, Natural
from hprofile.config.custom import CustomEnvironment
from hprofile.config.selections import Span
from hprofile.user_code import Function
from hprofile.user_sources import source_files


class AtariView(CustomEnvironment):
    """An ALE game with the agent's own frame function, skip and stack. `hprofile.atari` describes the keys.

    Attributes:
        frame: A function from an RGB screen to one frame. The default is grey 84×84, as SB3 makes it.
        skip: The emulator frames in a step, or [low, high] for a random number with high left out, as in ALE.
        max_pool: Whether a step shows the maximum of its last two screens.
        stack: The frames in an observation.
        order: The order of the stack.
        sticky: The chance that the emulator repeats the previous action.
        full_actions: Whether the agent has all 18 actions, and not only those that the game uses.
        noops: The most frames without an action at the start of an episode.
    """

    frame: Function | None = None
    skip: Count | Span = 4
    max_pool: bool = True
    stack: Count = 4
    order: Literal["oldest_first", "newest_first"] = "oldest_first"
    sticky: Fraction = 0.0
    full_actions: bool = False
    noops: Natural = 30

    @model_validator(mode="before")
    @classmethod
    def _one_pipeline(cls, values: Any) -> Any:
        others = ("factory", "atari", "grey", "resize", "frame_stack")
        for key in (key for key in others if isinstance(values, dict) and values.get(key)):
            raise ValueError(f"{key!r} does not go with 'frame', 'skip', 'stack' and the other keys of hprofile.atari.")
        return values

    @model_validator(mode="after")
    def _said_once(self) -> Self:
        if isinstance(self.skip, tuple) and self.skip[0] < 1:
            raise ValueError("a step needs at least one frame, so `skip` starts from 1.")
        own = {"frameskip": "skip", "repeat_action_probability": "sticky", "full_action_space": "full_actions"}
        for option in own.keys() & self.options.keys():
            raise ValueError(f"write {own[option]!r} in place of the option {option!r}.")
        return self

    @property
    def has_built_in_labels(self) -> bool:
        return False  # in the sense of SB3's pipeline: `found.game` says whose labels it takes

    @property
    def make_options(self) -> dict[str, Any]:
        own = {"frameskip": 1, "repeat_action_probability": self.sticky, "full_action_space": self.full_actions}
        return self.options | own | {"obs_type": "ram"}  # a screen is fetched only where it is seen

    @property
    def can_branch(self) -> bool:
        """Whether it differs from SB3's pipeline only in how it makes a screen a grey frame of 84×84 bytes."""
        is_paced_alike = (self.skip, self.max_pool, self.order, self.sticky) == (4, True, "oldest_first", 0)
        is_shaped_alike = list(self.found.shapes.values()) == [(4, 84, 84)] and self.found.uint8 and self.stack == 4
        is_played_alike = not (self.full_actions or self.options or self.wrappers)
        return bool(self.game) and is_paced_alike and is_shaped_alike and is_played_alike

    @property
    def depth(self) -> int:
        return self.stack

    @property
    def files(self) -> list[Path]:
        return [*super().files, *source_files([self.frame])]


def atari(
    game: str,
    frame: Callable[[Any], Any] | str | None = None,
    skip: int | tuple[int, int] = 4,
    max_pool: bool = True,
    stack: int = 4,
    order: str = "oldest_first",
    sticky: float = 0.0,
    full_actions: bool = False,
    noops: int = 30,
    **options: Any,
) -> dict[str, Any]:
    """Describe an Atari game as your agent saw it in training. Labels, hiding and recolouring follow `frame`.

    An episode covers all lives. Whatever the id says about skipping and sticky actions is replaced, never added to.

    Args:
        game: Any ALE id, such as "ALE/Pong-v5".
        frame: A function from one (210, 160, 3) screen of bytes to one frame. The network gets bytes divided by 255,
            and floats as they are. The default is grey 84×84, as SB3 makes it.
        skip: The emulator frames in a step, or (low, high) for a random number with high left out, as in ALE.
        max_pool: Whether `frame` gets the maximum of the last two screens.
        stack: The frames in an observation. An episode's first frame fills it at the start.
        order: "oldest_first" or "newest_first".
        sticky: The chance that the emulator repeats the previous action, which is 0.25 in ALE's v5 games.
        full_actions: Whether the agent has all 18 actions.
        noops: An episode starts with a random number of frames without an action, up to this.
        **options: Further keys of an environment, such as `objects` for a game without built-in labels. `wrappers`
            go around the agent's step, and may change its actions, its rewards and its episodes, but not its frames.

    Returns:
        An entry as in a config, which can be given wherever an environment is taken.

    Example:
        >>> import hprofile
        >>> env = hprofile.atari("ALE/Pong-v5", frame=lambda screen: screen[34:194:2, ::2, 0], stack=2)
        >>> from torch import nn
        >>> agent = hprofile.Agent(nn.Flatten(), nn.Linear(2 * 80 * 80, 6))
        >>> hprofile.collect(env, agent, samples=3, span=100).observations.shape
        (3, 2, 80, 80)
    """
    pipeline = {"frame": frame, "skip": skip, "max_pool": max_pool, "stack": stack, "order": order}
    return {"id": game, **pipeline, "sticky": sticky, "full_actions": full_actions, "noops": noops, **options}
