import numpy as np
import pytest
from stable_baselines3.common.env_util import make_atari_env

import toys
from hprofile.analyses.perturbation_test.tables import delta_r
from hprofile.config.environments import parse_environment
from hprofile.interventions import Hide, Recolour

BREAKOUT = parse_environment("BreakoutNoFrameskip-v4")
WHITE = (255, 255, 255)


def test_a_score_is_a_full_game_with_unclipped_rewards():
    fire, name = 1, "SpaceInvadersNoFrameskip-v4"
    (score,), (cut_off,) = toys.played(toys.always(fire, 6), parse_environment(name), 1, 5000)
    env = make_atari_env(name, seed=int(np.random.default_rng((0, 0)).integers(2**31)))
    env.reset()
    clipped, lives, info = 0, 0, {}
    while "episode" not in info:
        _, (reward,), (done,), (info,) = env.step([fire])
        clipped, lives = clipped + reward, lives + done
    assert (score, cut_off, lives) == (info["episode"]["r"], False, 3)
    assert score > clipped


def test_pairs_share_their_luck():
    """An agent that does not look plays the very same games, whatever is repainted."""
    blind, pong = toys.always(-1, 3), parse_environment("hprofile/DualPong-v0")
    unaltered, hidden = (toys.played(blind, pong, 3, 150, Hide(objects))[0] for objects in ([], ["B1", "B2"]))
    assert unaltered.tolist() == hidden.tolist() and len(set(unaltered)) > 1


def test_the_public_breakout_agent_needs_the_bricks_colour_and_not_the_walls(breakout_agent):
    def score(*objects):
        return toys.played(breakout_agent, BREAKOUT, 4, 2000, Recolour(objects, WHITE))[0].mean()

    unaltered = score()
    assert unaltered > 300
    assert delta_r(score("bricks"), unaltered) < -0.8
    assert delta_r(score("score", "top_wall"), unaltered) == pytest.approx(0, abs=0.2)
