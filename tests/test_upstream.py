"""The internals of other packages that hprofile leans on. A failure here names the patch to look at after an upgrade.

That the patched algorithms still learn what stock SB3 does is tested in tests/training/.
"""

import inspect

import gymnasium as gym
import pytest
from sb3_contrib.qrdqn.policies import QRDQNPolicy, QuantileNetwork
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

import hprofile.environments.atari  # noqa: F401

# What we replace or call, and a line of upstream's that has to go on using it in the way that we assume.
USES = {
    "training/features.py": [
        (ActorCriticPolicy.extract_features, "super().extract_features("),
        (QNetwork.forward, "self.extract_features(obs, self.features_extractor)"),
        (QuantileNetwork.forward, "self.extract_features(obs, self.features_extractor)"),
    ],
    "training/off_policy.py": [
        (DQNPolicy.make_q_net, "self._update_features_extractor(self.net_args"),
        (QRDQNPolicy.make_quantile_net, "self._update_features_extractor(self.net_args"),
    ],
    "training/on_policy.py": [
        (OnPolicyAlgorithm.collect_rollouts, "self.policy(obs_tensor)"),
        (OnPolicyAlgorithm._setup_model, "self.rollout_buffer_class("),
    ],
    "training/rollout_buffer.py": [(RolloutBuffer.get, "self._get_samples(indices[")],
    "training/replay_buffer.py": [(ReplayBuffer.sample, "self._get_samples(batch_inds, env=env)")],
}


@pytest.mark.parametrize("ours", USES)
def test_upstream_still_calls_what_we_replace(ours):
    assert [
        (function.__qualname__, line) for function, line in USES[ours] if line not in inspect.getsource(function)
    ] == []


def test_the_emulators_private_attributes():
    game = gym.make("ALE/Breakout-v5").unwrapped
    assert game._frameskip == 4 and list(game._action_set) == list(game.ale.getMinimalActionSet())
