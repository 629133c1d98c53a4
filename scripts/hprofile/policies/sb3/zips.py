"""A Stable-Baselines3 zip as an `Agent`, rebuilt from its weights and JSON. It needs neither SB3 nor pickle."""

import io
import re
import zipfile
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn

from hprofile.arrays import NamedInputs
from hprofile.errors import HProfileError
from hprofile.importing.zips import check_size, read_member
from hprofile.policies.agent import Agent
from hprofile.policies.networks import MeanOverQuantiles
from hprofile.policies.sb3 import spaces
from hprofile.policies.sb3.exploration import log_std_of
from hprofile.policies.sb3.inputs import Inputs, Normalization
from hprofile.policies.sb3.plain_pickle import plain_field

# The modules of the policy classes that are rebuilt here. TQC has SAC's actor, and DDPG has TD3's.
_POLICIES = (
    r"(stable_baselines3\.(common|a2c|ppo|dqn|sac|td3)"
    r"|sb3_contrib\.(qrdqn|tqc|ars|common\.(recurrent|maskable)))\.policies"
)
_EXTRACTORS = r"<class 'stable_baselines3\.common\.torch_layers\.(FlattenExtractor|NatureCNN|CombinedExtractor)'>"
# Weights that play no part in choosing an action, or that are saved under two names.
_UNUSED = r"(lstm_)?critic|\w+_target\.|(vf_)?features_extractor\.|(mlp_extractor\.)?value_net\."


class NeedsCode(HProfileError):
    """The zip's weights and JSON do not say what its network computes."""

    def __init__(self, path: Path, what: str) -> None:
        super().__init__(
            f"{path} has {what}, which only its code can rebuild. Load the model with SB3 and pass that; or, if you"
            " trust the file, use load_agent(path, allow_pickle=True), --allow-pickle, or `allow_pickle: true` in a"
            " config, which runs the code in it."
        )


class Branches(nn.Module):
    """An extractor for each input, whose features are joined as in SB3's CombinedExtractor."""

    def __init__(self, extractors: dict[str, nn.Module]) -> None:
        super().__init__()
        self.extractors = nn.ModuleDict(extractors)

    def forward(self, x: dict[str, Tensor]) -> Tensor:
        return torch.cat([extractor(x[name]) for name, extractor in self.extractors.items()], dim=1)


def read_weights(path: Path) -> dict[str, Tensor]:
    """Read the policy's weights from a zip, without running any code that it holds."""
    content = io.BytesIO(read_member(path, "policy.pth"))
    try:
        if zipfile.is_zipfile(content):  # torch's own format, which may be packed as well
            with zipfile.ZipFile(content) as inner:
                check_size(path, "policy.pth", sum(member.file_size for member in inner.infolist()))
        content.seek(0)
        weights = torch.load(content, map_location="cpu", weights_only=True)
        check_size(path, "policy.pth", sum(tensor.nbytes for tensor in weights.values()))
    except HProfileError:
        raise
    except Exception as error:  # a damaged file can raise anything
        raise HProfileError(f"`policy.pth` in {path} is damaged, or holds more than weights. Save it again.") from error
    return {name.replace("_orig_mod.", ""): tensor for name, tensor in weights.items()}  # left by torch.compile


def is_ars(data: dict[str, Any]) -> bool:
    """Return whether a zip's description is that of one of sb3-contrib's ARS policies."""
    return "sb3_contrib.ars" in str(data.get("policy_class"))


def rebuild(path: Path, data: dict[str, Any], weights: dict[str, Tensor], normalization: Normalization | None) -> Agent:
    """Build the agent from a zip's description and weights. If they do not suffice, raise `NeedsCode`."""
    try:
        with torch.device("meta"):  # no initial weights to draw, so the caller's random stream is untouched
            return _Builder(path, data, weights).agent(normalization)
    except (LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise HProfileError(
            f"cannot rebuild the policy in {path}, as its weights and description are incomplete or disagree"
            f" ({type(error).__name__}: {error}). Load the model with SB3 and pass that."
        ) from error


class _Builder:
    def __init__(self, path: Path, data: dict[str, Any], weights: dict[str, Tensor]) -> None:
        self.path = path
        self.data = data
        self.weights = weights
        self.unread = dict.fromkeys(weights)
        self.options = data.get("policy_kwargs") or {}
        if not re.fullmatch(_POLICIES, module := data["policy_class"]["__module__"]):
            raise NeedsCode(path, f"a policy class from `{module}`")
        if not re.fullmatch(_EXTRACTORS, extractor := self.options.get("features_extractor_class", "")) and extractor:
            raise NeedsCode(path, f"the custom features extractor {extractor}")
        try:
            self.spaces = spaces.of_description(data["observation_space"])
        except ValueError as error:
            raise NeedsCode(path, f"an observation space of which the text does not suffice ({error})") from error
        self.width = 0  # of the last layer built on the way to the actions

    def agent(self, normalization: Normalization | None) -> Agent:
        if is_ars(self.data):
            arguments = self._ars()
        elif "action_net.weight" in self.weights:
            arguments = self._actor_critic()
        elif any(name.startswith("actor.log_std") for name in self.weights):
            arguments = self._sac_actor()
        elif "actor.mu.0.weight" in self.weights:
            arguments = self._td3_actor()
        else:
            arguments = self._q_network()
        if unknown := [name for name in self.unread if not re.match(_UNUSED, name)]:
            raise NeedsCode(self.path, f"the unknown layer `{unknown[0].rpartition('.')[0] or unknown[0]}`")
        inputs = Inputs(self.spaces, self.options.get("normalize_images", True), normalization)
        arguments["masked"] = "maskable" in self.data["policy_class"]["__module__"]
        return Agent(preprocess=inputs, action_space=self._action_space(), **arguments).trained_by_sb3()

    def _action_space(self) -> gym.Space | None:
        with suppress(LookupError, ValueError):  # only the methods that explain an action ask for it
            space = spaces.of_description(self.data["action_space"])[None].rebuilt()
            exact = plain_field(self.data["action_space"])  # its text has only the widest bounds, rounded
            if isinstance(space, gym.spaces.Box) and hasattr(exact, "low"):
                return gym.spaces.Box(exact.low, exact.high, dtype=exact.low.dtype.type)
            return space
        return None

    def _ars(self) -> dict[str, Any]:
        """Rebuild an ARS policy. Unless told otherwise, a linear one clips its actions, and any other squashes them."""
        extractor, layers = self._extractor("features_extractor"), self._mlp("action_net")[:-1]
        is_linear = "ARSLinearPolicy" in str(self.data["policy_class"].get("__init__"))
        if self.options.get("squash_output", not is_linear) and "Box" in self.data["action_space"][":type:"]:
            layers.append(nn.Tanh())
        hidden, arguments = deterministic_head(layers)
        return arguments | {"features": chain(extractor, *hidden)}

    def _actor_critic(self) -> dict[str, Any]:
        renamed = any(name.startswith("pi_features_extractor.") for name in self.weights)  # since SB3 1.7
        extractor = self._extractor("pi_features_extractor" if renamed else "features_extractor")
        memory = self._lstm("lstm_actor")
        shared, actor = (self._mlp(f"mlp_extractor.{name}", "Tanh") for name in ("shared_net", "policy_net"))
        width = self.width
        head = self._linear("action_net")
        value = None
        bound = "tanh" if self.options.get("squash_output") else "clip"
        if memory is not None:
            recurrent = {"features": extractor, "memory": memory, "head": chain(*shared, *actor, head)}
            return recurrent | {"log_std": self._log_std("log_std"), "bound": bound}
        if not actor and self.options.get("share_features_extractor", True):
            self.width = width
            value = chain(*self._mlp("mlp_extractor.value_net", "Tanh"), self._linear("value_net"))
        features = chain(extractor, *shared, *actor)
        return {"features": features, "head": head, "value": value, "log_std": self._log_std("log_std"), "bound": bound}

    def _lstm(self, prefix: str) -> nn.Module | None:
        layers = sum(name.startswith(f"{prefix}.weight_hh_l") for name in self.weights)
        if not layers:
            return None
        inputs, self.width = self.width, self.weights[f"{prefix}.weight_hh_l0"].shape[1]
        return self._with_weights(nn.LSTM(inputs, self.width, layers, f"{prefix}.bias_hh_l0" in self.weights), prefix)

    def _sac_actor(self) -> dict[str, Any]:
        features = chain(self._extractor("actor.features_extractor"), *self._mlp("actor.latent_pi"))
        if "actor.mu.0.weight" in self.weights:  # gSDE
            limit = self.options.get("clip_mean", 2.0)
            head: nn.Module = nn.Sequential(self._linear("actor.mu.0"), nn.Hardtanh(-limit, limit))
        else:
            head = self._linear("actor.mu")
        return {"features": features, "head": head, "log_std": self._log_std("actor.log_std"), "bound": "tanh"}

    def _td3_actor(self) -> dict[str, Any]:
        features, last = self._split("actor", "mu")
        return {"features": features, "head": nn.Sequential(last, nn.Tanh()), "act": "greedy", "bound": "scale"}

    def _q_network(self) -> dict[str, Any]:
        name = "quantile_net" if "quantile_net.quantile_net.0.weight" in self.weights else "q_net"
        features, head = self._split(name, name)
        if name == "quantile_net":
            head = MeanOverQuantiles(head, self.width // spaces.of_description(self.data["action_space"])[None].width)
        return {"features": features, "head": head, "act": "greedy"}

    def _split(self, network: str, layers: str) -> tuple[nn.Module, nn.Module]:
        extractor = self._extractor(f"{network}.features_extractor")
        *hidden, last, _ = self._mlp(f"{network}.{layers}")
        return chain(extractor, *hidden), last

    def _extractor(self, prefix: str) -> nn.Module:
        branches: NamedInputs[nn.Module] = {}
        total = 0
        for name, space in self.spaces.items():
            branch = prefix if name is None else f"{prefix}.extractors.{name}"
            self.width = space.width
            branches[name] = self._nature(branch) if f"{branch}.cnn.0.weight" in self.weights else nn.Flatten()
            total += self.width
        self.width = total
        return branches[None] if None in branches else Branches(branches)

    def _nature(self, prefix: str) -> nn.Module:
        cnn = nn.Sequential()
        for stride in (4, 2, 1):
            filters, channels, *kernel = self.weights[f"{prefix}.cnn.{len(cnn)}.weight"].shape
            convolution = nn.Conv2d(channels, filters, (kernel[0], kernel[1]), stride)
            cnn.extend([self._with_weights(convolution, f"{prefix}.cnn.{len(cnn)}"), nn.ReLU()])
        self.width = self.weights[f"{prefix}.linear.0.weight"].shape[1]
        linear = nn.Sequential(self._linear(f"{prefix}.linear.0"), nn.ReLU())
        return nn.Sequential(OrderedDict(cnn=cnn.append(nn.Flatten()), linear=linear))

    def _mlp(self, prefix: str, default: str = "ReLU") -> list[nn.Module]:
        """Build a row of linear layers, each with its activation."""
        layers: list[nn.Module] = []
        while f"{prefix}.{len(layers)}.weight" in self.weights:
            layers.append(self._linear(f"{prefix}.{len(layers)}"))
            activation, name = self._activation(default), f"{prefix}.{len(layers)}"
            layers.append(
                self._with_weights(activation, name) if f"{name}.weight" in self.weights else activation
            )  # PReLU
        return layers

    def _activation(self, default: str) -> nn.Module:
        text = self.options.get("activation_fn", f"<class 'torch.nn.modules.activation.{default}'>")
        if not (match := re.fullmatch(r"<class 'torch\.nn\.modules\.(?:activation|linear)\.(\w+)'>", text)):
            raise NeedsCode(self.path, f"the custom activation {text}")
        return getattr(nn, match[1])()

    def _linear(self, name: str) -> nn.Module:
        """Build a linear layer. It must fit the layer before it, or the inputs were misread."""
        layer = nn.Linear(self.width, len(self.weights[f"{name}.weight"]), bias=f"{name}.bias" in self.weights)
        self.width = layer.out_features
        return self._with_weights(layer, name)

    def _log_std(self, name: str) -> nn.Module | None:
        source: nn.Module | nn.Parameter | None = self._parameter(name) if name in self.weights else None
        if f"{name}.weight" in self.weights:
            self.width = self.weights[f"{name}.weight"].shape[1]
            source = self._linear(name)
        return log_std_of(source, self.options.get("use_expln", False))

    def _with_weights(self, layer: nn.Module, prefix: str) -> nn.Module:
        for name, empty in list(layer.named_parameters()):
            if (found := self._parameter(f"{prefix}.{name}")).shape != empty.shape:
                raise ValueError(f"{prefix}.{name} is {tuple(found.shape)}, not {tuple(empty.shape)}")
            setattr(layer, name, found)
        return layer

    def _parameter(self, name: str) -> nn.Parameter:
        del self.unread[name]
        return nn.Parameter(self.weights[name].float())


def chain(*modules: nn.Module) -> nn.Module:
    """Put modules in a row, unless there is only one."""
    return nn.Sequential(*modules) if len(modules) > 1 else modules[0]


def deterministic_head(layers: list[nn.Module]) -> tuple[list[nn.Module], dict[str, Any]]:
    """Split the layers of a policy that never samples into the hidden ones, and the Agent's arguments for the rest."""
    if isinstance(layers[-1], nn.Tanh):
        return layers[:-2], {"head": chain(*layers[-2:]), "act": "greedy", "bound": "scale"}
    return layers[:-1], {"head": layers[-1], "act": "greedy"}
