import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv

import hprofile
from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.config.training import Training
from hprofile.training.train import train
from hprofile.training.vectorised import vectorised

BREAKOUT = "MinAtar/Breakout-v1"


def test_each_channel_is_an_object_under_minatars_own_name():
    env = environments.make(parse_environment(BREAKOUT))
    observation, _ = env.reset(seed=0)
    assert env.objects == ("paddle", "ball", "trail", "brick")
    assert np.bincount(env.labels().ravel())[1:].tolist() == [1, 1, 1, 30]
    np.testing.assert_array_equal(env.labels() > 0, observation == 1)


def test_a_seed_repeats_a_game_whatever_was_played_before():
    env = environments.make(parse_environment({"id": BREAKOUT, "options": {"sticky_action_prob": 0.9}}))

    def first_step_after(action):
        env.reset(seed=1)
        for _ in range(40):
            env.step(action)
        env.reset(seed=0)
        return env.step(0)[0]

    np.testing.assert_array_equal(first_step_after(1), first_step_after(2))


@pytest.mark.parametrize("game", [BREAKOUT, "MinAtar/SpaceInvaders-v1"])
def test_training_sees_what_the_analyses_see(game):
    settings, rng, ends = parse_environment(game), np.random.default_rng(0), 0
    fast, plain = vectorised(settings, 3), DummyVecEnv([lambda: environments.make(settings)] * 3)
    assert fast.observation_space == plain.observation_space and fast.seed(5) == plain.seed(5)
    np.testing.assert_array_equal(fast.reset(), plain.reset())
    for actions in rng.integers(3, size=(150, 3)):
        (*ours, infos), (*theirs, their_infos) = fast.step(actions), plain.step(actions)
        for found, expected in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)
        for index in np.flatnonzero(ours[2]):
            ends += 1
            np.testing.assert_array_equal(*(i[index]["terminal_observation"] for i in (infos, their_infos)))
    assert ends


def test_a_q_learner_trains_on_the_grid_and_is_profiled(tmp_path):
    algorithm = {"type": "dqn", "network": "grid", "steps": 64, "learning_starts": 16, "checkpoints": {"count": 2}}
    run = train(Training(environment=BREAKOUT, algorithm=algorithm, seed=0), tmp_path, tmp_path / "manifest.json")
    agent = hprofile.load_agent(run.checkpoint(64))
    shares = hprofile.profile(agent, hprofile.collect(BREAKOUT, agent, 4, span=20))["share"]
    assert shares.sum() == pytest.approx(1) and shares.idxmax() == "brick"  # 30 cells of the 33
