"""The kinds of network that people train today, in small versions for (2, 12, 12) images."""

import torch
from torch import nn
from torch.nn import functional as F

import hprofile


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))

    def forward(self, x):
        return self.second(F.relu(self.first(F.relu(x)))) + x


def impala():
    stages = [
        [nn.Conv2d(a, b, 3, padding=1), nn.MaxPool2d(3, 2, 1), Residual(b), Residual(b)] for a, b in ((2, 4), (4, 6))
    ]
    layers = *stages[0], *stages[1], nn.Flatten(), nn.ReLU(), nn.Linear(54, 10), nn.ReLU()
    return hprofile.Agent(nn.Sequential(*layers), nn.Linear(10, 3))


def trunk(*norms):
    first, second = norms or (nn.Identity(), nn.Identity())
    return nn.Sequential(
        nn.Conv2d(2, 4, 4, 2), first, nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(100, 10), second, nn.ReLU()
    )


class Noisy(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight_mu, self.weight_sigma = (nn.Parameter(torch.randn(outputs, inputs) / 3) for _ in range(2))

    def forward(self, x):
        return F.linear(x, self.weight_mu + self.weight_sigma * torch.randn_like(self.weight_mu))


class Dueling(nn.Module):
    def __init__(self, layer=nn.Linear, over=1):
        super().__init__()
        self.trunk, self.value, self.advantage, self.over = trunk(), layer(10, 1), layer(10, 3), over

    def forward(self, x):
        hidden = self.trunk(x)
        advantage = self.advantage(hidden)
        return self.value(hidden) + advantage - advantage.mean(self.over, keepdim=True)


class C51(nn.Module):
    def __init__(self):
        super().__init__()
        self.atoms = nn.Linear(10, 3 * 7)

    def forward(self, x):
        return (self.atoms(x).view(len(x), 3, 7).softmax(2) * torch.linspace(-1, 5, 7)).sum(2)


class Transformer(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.patches, self.block, self.norm = nn.Conv2d(2, 8, 4, 4), block, nn.LayerNorm(8)
        self.token, self.places = nn.Parameter(torch.randn(1, 1, 8)), nn.Parameter(torch.randn(10, 8))

    def forward(self, x):
        tokens = torch.cat([self.token.expand(len(x), 1, 8), self.patches(x).flatten(2).transpose(1, 2)], 1)
        return self.norm(self.block(tokens + self.places))[:, 0]


class Attention(nn.Module):
    """Written out, as in many repositories."""

    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(8, 24)

    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        x += torch.einsum("nij,njd->nid", (q @ k.mT / 8**0.5).softmax(-1), v) * 1
        return x


class Excited(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(4, 4)

    def forward(self, x):
        return x * self.gate(x.var((2, 3))).sigmoid()[..., None, None]


class Symbols(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.hidden = nn.Embedding(8, 3), nn.Linear(2 * 12 * 12 * 3, 10)

    def forward(self, x):
        return self.hidden(self.table((7 * x).long().flatten(1)).flatten(1)).relu()


def transformer(block):
    return hprofile.Agent(Transformer(block), nn.Linear(8, 3))


NETWORKS = {
    "IMPALA": impala,
    "dueling head": lambda: hprofile.Agent.from_module(Dueling(), "trunk", act="greedy"),
    "noisy head": lambda: hprofile.Agent.from_module(Dueling(Noisy), "trunk", act="greedy"),
    "C51": lambda: hprofile.Agent(trunk(), C51(), act="greedy"),
    "layer norm (PQN)": lambda: hprofile.Agent(trunk(nn.LayerNorm([4, 5, 5]), nn.LayerNorm(10)), nn.Linear(10, 3)),
    "group and batch norm": lambda: hprofile.Agent(trunk(nn.GroupNorm(2, 4), nn.BatchNorm1d(10)), nn.Linear(10, 3)),
    "squeeze and excitation": lambda: hprofile.Agent(trunk(Excited(), nn.Identity()), nn.Linear(10, 3)),
    "vision transformer": lambda: transformer(
        nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    ),
    "attention written out": lambda: transformer(Attention()),
    "embedding": lambda: hprofile.Agent(Symbols(), nn.Linear(10, 3)),
}
