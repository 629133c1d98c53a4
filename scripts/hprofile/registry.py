"""Names mapped to import paths, so that a config can be checked without importing torch or an environment."""

from dataclasses import dataclass
from typing import Any, Literal

from hprofile.errors import HProfileError, unknown
from hprofile.user_code import resolve


@dataclass(frozen=True)
class Entry:
    """Where an implementation lives, and what has to be known about it before it is imported."""

    target: str  # module:attribute
    settings: str = ""  # module:attribute of the model of its config entry, if it adds options
    objects: tuple[str, ...] = ()  # an environment's labeled objects, in order
    scenery: tuple[str, ...] = ()  # and what can be repainted in it, but counts as background
    atari: bool = False  # whether it is a built-in Atari game, whose emulator can be saved, edited and restored
    batched: str = ""  # module:function that makes many of an environment as one VecEnv, faster than one by one
    version: int = 1  # of a saliency method; raise it with any change of its numbers, and its profiles are made again
    takes: Literal["any", "vector", "image", "grid", "arm"] = "any"  # the observations that a network is for
    policy: str = ""  # module:attribute of the SB3 policy class that a network is trained in, if not the usual one
    smallest_image: int = 1  # pixels a side, for a network's last convolution to have an output
    description: str = ""  # a sentence for the report


class Registry:
    """The built-in entries of one kind. A name `module:attribute` is a user's own `Entry`."""

    def __init__(self, kind: str, entries: dict[str, Entry], for_functions: Entry | None = None) -> None:
        """`for_functions` is the entry that runs a plain function, if a name may stand for one."""
        self.kind = kind
        self.entries = entries
        self.for_functions = for_functions

    def __getitem__(self, name: str) -> Entry:
        if not isinstance(name, str) or (name not in self.entries and ":" not in name):
            raise HProfileError(unknown(self.kind, name, self.entries))
        entry = self.entries.get(name) or resolve(name)
        if callable(entry) and self.for_functions:
            return self.for_functions
        if not isinstance(entry, Entry):
            raise HProfileError(f"{name!r} must be an hprofile.registry.Entry that describes the {self.kind}.")
        return entry

    def load(self, name: str) -> Any:
        """Import the implementation that a name stands for."""
        return resolve(self[name].target)


def _pong(*balls: str) -> Entry:
    objects = (*balls, "paddle", "opponent", "score", "opponent_score")
    return Entry(
        "hprofile.papers.pong.agent_view:make",
        "hprofile.papers.pong.settings:Pong",
        objects,
        batched="hprofile.papers.pong.batched:BatchedPong",
    )


def _atari(*objects: str, scenery: tuple[str, ...] = ()) -> Entry:
    return Entry(
        "hprofile.environments.atari:make",
        objects=objects,
        scenery=scenery,
        atari=True,
    )


ENVIRONMENTS = Registry(
    "environment",
    {
        "hprofile/BaselinePong-v0": _pong("B1"),
        "hprofile/DistractorPong-v0": _pong("B1", "B2"),
        "hprofile/DualPong-v0": _pong("B1", "B2"),
        "BreakoutNoFrameskip-v4": _atari("ball", "paddle", "bricks", "score", scenery=("top_wall",)),
        "PongNoFrameskip-v4": _atari("ball", "paddle", "opponent", "score", "opponent_score"),
        "SpaceInvadersNoFrameskip-v4": _atari(
            "agent", "shields", "shots", "aliens", "score", scenery=("saucer", "lives")
        ),
        "MsPacmanNoFrameskip-v4": _atari("agent", "ghosts", "lives", "fruit", "score"),
        "AmidarNoFrameskip-v4": _atari("agent", "enemies", "score", scenery=("lives",)),
        "hprofile/ChoiceReaction-v0": Entry(
            "hprofile.papers.arm.labeled:make", "hprofile.papers.arm.settings:ChoiceReaction"
        ),
        "hprofile/RemoteDriving-v0": Entry(
            "hprofile.papers.arm.labeled:make", "hprofile.papers.arm.settings:RemoteDriving"
        ),
    },
)

ALGORITHMS = Registry(
    "algorithm",
    {
        "a2c": Entry("hprofile.training.on_policy:A2C", "hprofile.config.algorithms:A2C"),
        "ppo": Entry("hprofile.training.on_policy:PPO", "hprofile.config.algorithms:PPO"),
        "dqn": Entry("hprofile.training.off_policy:DQN", "hprofile.config.algorithms:DQN"),
        "qrdqn": Entry("hprofile.training.off_policy:QRDQN", "hprofile.config.algorithms:QRDQN"),
        "dagger": Entry("hprofile.papers.arm.dagger:DAgger", "hprofile.papers.arm.dagger_settings:DAggerSettings"),
    },
)

NETWORKS = Registry(
    "network",
    {
        "nature": Entry("hprofile.policies.networks:nature", takes="image", smallest_image=36),
        "small": Entry("hprofile.policies.networks:small", takes="image", smallest_image=20),
        "tiny": Entry("hprofile.policies.networks:tiny", takes="image", smallest_image=12),
        "grid": Entry("hprofile.policies.networks:grid", takes="grid", smallest_image=3),
        "mlp": Entry("hprofile.policies.networks:mlp", takes="vector"),
        "visuomotor": Entry(
            "hprofile.papers.arm.network:Visuomotor", takes="arm", policy="hprofile.papers.arm.policy:BoundedMeanPolicy"
        ),
    },
)


def _method(module: str, settings: str, description: str, version: int = 1) -> Entry:
    model = f"hprofile.config.methods:{settings}"
    return Entry(f"hprofile.saliency.{module}:explain", model, version=version, description=description)


METHODS = Registry(
    "saliency method",
    {
        "lrp": _method(
            "lrp", "LRP", "Layer-wise relevance propagation traces the network's outputs back to its inputs."
        ),
        "swap": _method(
            "swap",
            "Swap",
            "One object is replaced by the same object from another sample. The effect, h, is how far the policy"
            " moves: 0 is not at all, and a cue that decides the action has 0.3 to 0.5.",
            version=2,
        ),
        "integrated_gradients": _method(
            "integrated_gradients", "IntegratedGradients", "The gradient is summed on the way from a baseline input."
        ),
        "gradient": _method("gradient", "Gradient", "The gradient of the last hidden layer."),
        "smoothgrad": _method("smoothgrad", "SmoothGrad", "The mean gradient over noisy copies of the input."),
        "perturbation": _method("perturbation", "Perturbation", "How far the network moves when one spot is blurred."),
        "object": _method("object", "Object", "How far the outputs move when one object is hidden.", version=2),
        "jacobian": _method("jacobian", "Method", "The gradient of the preferred action's output."),
    },
    for_functions=_method("function", "PlainFunction", ""),
)

# By its key in a study, the descriptor of each analysis. Tables and figures appear in this order.
ANALYSES = {
    "overview": "hprofile.analyses.overview:ANALYSIS",
    "comparisons": "hprofile.analyses.comparisons:ANALYSIS",
    "baselines": "hprofile.analyses.baselines:ANALYSIS",
    "background": "hprofile.analyses.background:ANALYSIS",
    "bootstrap": "hprofile.analyses.bootstrap:ANALYSIS",
    "randomization": "hprofile.analyses.randomization:ANALYSIS",
    "datasets": "hprofile.analyses.datasets:ANALYSIS",
    "agreement": "hprofile.analyses.agreement:ANALYSIS",
    "maps": "hprofile.analyses.maps:ANALYSIS",
    "neurons": "hprofile.papers.analyses.neurons:ANALYSIS",
    "sensitivity": "hprofile.papers.analyses.sensitivity:ANALYSIS",
    "perturbation_test": "hprofile.analyses.perturbation_test:ANALYSIS",
    "payoff": "hprofile.papers.analyses.payoff:ANALYSIS",
    "ball_test": "hprofile.papers.analyses.ball_test:ANALYSIS",
    "order": "hprofile.papers.analyses.order:ANALYSIS",
    "hypotheses": "hprofile.analyses.counterfactuals:ANALYSIS",
    "reliance": "hprofile.analyses.reliance:ANALYSIS",
    "shifted": "hprofile.analyses.shift:ANALYSIS",
}
ALWAYS_ON = ("overview", "comparisons")


def load_analysis(name: str) -> Any:
    """Return the descriptor of a built-in analysis, or of a user's own that is named as `file.py:NAME`."""
    analysis = resolve(ANALYSES.get(name, name))
    if not isinstance(analysis, resolve("hprofile.analyses.descriptor:Analysis")):
        raise HProfileError(f"{name!r} must be an hprofile.analyses.descriptor.Analysis.")
    return analysis
