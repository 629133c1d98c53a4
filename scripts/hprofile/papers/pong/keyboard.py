"""Custom Pong, played by a person."""

from contextlib import closing

import gymnasium as gym

from hprofile.config.environments import Environment
from hprofile.errors import HProfileError
from hprofile.papers.pong.game import ACTIONS
from hprofile.papers.pong.settings import Pong, PongOptions
from hprofile.window import Window, pygame

KEYS = {pygame.K_UP: "UP", pygame.K_w: "UP", pygame.K_DOWN: "DOWN", pygame.K_s: "DOWN"}
TITLE = "↑ ↓ move the right paddle, Space pauses, Esc quits"


def play_by_keyboard(
    settings: Environment, seed: int, max_steps: int | None, fps: float | None
) -> tuple[float, int, bool]:
    """Play one episode in a window. Return its return, its steps, and whether it reached its own end."""
    if not isinstance(settings, Pong):
        raise HProfileError(
            "the keyboard plays only Custom Pong, such as hprofile/DualPong-v0. Give a checkpoint to watch."
        )
    env = gym.make(settings.id, disable_env_checker=True, **settings.model_dump(include={*PongOptions.model_fields}))
    episode_return = 0.0
    steps = 0
    terminated = truncated = False
    with closing(env), Window(TITLE, fps or env.metadata["render_fps"], zoom=3) as window:
        window.show(env.reset(seed=seed)[0])
        while window.open and not (terminated or truncated) and steps != max_steps:
            move = next((KEYS[key] for key in reversed(window.held) if key in KEYS), "NOOP")
            frame, reward, terminated, truncated, _ = env.step(ACTIONS.index(move))
            episode_return += float(reward)
            steps += 1
            window.show(frame)
    return episode_return, steps, terminated
