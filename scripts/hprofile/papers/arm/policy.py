"""The SB3 policy in which the arm's network is trained."""

import math
from typing import Any

from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from hprofile.training.on_policy import ActorCriticPolicy


class BoundedMeanPolicy(ActorCriticPolicy):
    """A Gaussian policy whose mean goes through tanh (Appendix E), and starts at `mean_init`."""

    def __init__(self, *args: Any, mean_init: float = 0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The last layer's weights are so small that its bias decides the mean.
        nn.init.constant_(self.action_net.get_parameter("0.bias"), math.atanh(mean_init))

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Sequential(self.action_net, nn.Tanh())
