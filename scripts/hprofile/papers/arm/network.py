"""The arm's network."""

import torch
from torch import nn

from hprofile.policies.networks import width


class Visuomotor(nn.Module):
    """The arm's network (Appendix E): vision and proprioception are encoded apart, and the state passes through."""

    def __init__(self, shape: dict[str, tuple[int, ...]]) -> None:
        super().__init__()
        self.vision = nn.Sequential()
        channels = shape["vision"][0]
        for filters in (8, 16, 32):
            self.vision.extend([nn.Conv2d(channels, filters, 3, stride=2, padding=1), nn.LeakyReLU()])
            channels = filters
        self.vision.append(nn.Flatten())
        self.vision.extend([nn.Linear(width(self.vision, shape["vision"]), 256), nn.LeakyReLU()])
        self.proprioception = nn.Sequential(nn.Linear(shape["proprioception"][0], 128), nn.LeakyReLU())
        self.shared = nn.Sequential(
            nn.Linear(256 + 128 + shape["state"][0], 256), nn.LeakyReLU(), nn.Linear(256, 256), nn.LeakyReLU()
        )

    def encode_image(self, image: torch.Tensor) -> torch.Tensor:
        """Encode images that are in [0, 1]."""
        return self.vision((2 * image).sub_(1))

    def join(self, encoded: torch.Tensor, x: dict[str, torch.Tensor]) -> torch.Tensor:
        """Compute the features F_c from the encoded images and the other inputs."""
        return self.shared(torch.cat([encoded, self.proprioception(x["proprioception"]), x["state"]], dim=1))

    def forward(self, x: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.join(self.encode_image(x["vision"]), x)
