"""The noise of SB3's continuous policies, as modules from F_c to log σ."""

import torch
from torch import Tensor, nn

from hprofile.policies.networks import Constant

EPSILON = 1e-6  # SB3's


class StateDependent(nn.Module):
    """The noise of gSDE (Raffin et al. 2021). Here it has the policy's σ, but is drawn anew at each step."""

    def __init__(self, log_std: nn.Parameter, expln: bool) -> None:
        super().__init__()
        self.values = log_std
        self.expln = expln

    def forward(self, x: Tensor) -> Tensor:
        std = self.values.exp()
        if self.expln:
            std = torch.where(self.values > 0, (self.values + EPSILON).log1p() + 1, std)
        return (x.square() @ std.square() + EPSILON).log() / 2


def log_std_of(source: nn.Module | nn.Parameter | None, expln: bool) -> nn.Module | None:
    """Make a module of a policy's `log_std`, which is SAC's layer, gSDE's matrix, or one value for each action."""
    if source is None:
        return None
    if isinstance(source, nn.Module):
        return nn.Sequential(source, nn.Hardtanh(-20, 2))
    return StateDependent(source, expln) if source.ndim == 2 else Constant(source)
