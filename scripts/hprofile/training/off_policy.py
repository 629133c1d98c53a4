"""SB3's DQN and QR-DQN with our feature extraction. Their losses and updates are SB3's own code."""

import sb3_contrib
import stable_baselines3 as sb3
from sb3_contrib.qrdqn import policies as qrdqn
from stable_baselines3.dqn import policies as dqn

from hprofile.training.features import FastFeatures


class _QNetwork(dqn.QNetwork, FastFeatures):
    pass


class _QuantileNetwork(qrdqn.QuantileNetwork, FastFeatures):
    pass


class _QPolicy(dqn.DQNPolicy):
    def make_q_net(self) -> _QNetwork:
        return _QNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


class _QuantilePolicy(qrdqn.QRDQNPolicy):
    def make_quantile_net(self) -> _QuantileNetwork:
        return _QuantileNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


class DQN(sb3.DQN):
    """A version of SB3's DQN whose `CnnPolicy` is ours."""

    policy_aliases = sb3.DQN.policy_aliases | {"CnnPolicy": _QPolicy}


class QRDQN(sb3_contrib.QRDQN):
    """A version of SB3's QR-DQN whose `CnnPolicy` is ours."""

    policy_aliases = sb3_contrib.QRDQN.policy_aliases | {"CnnPolicy": _QuantilePolicy}
