"""What a reader who has only the page needs to know: the groups, the objects and the methods."""

from collections.abc import Collection, Iterator

from hprofile.analyses.reliance import verdicts
from hprofile.analyses.reliance.consensus import FEWEST_TO_DATE
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.registry import METHODS
from hprofile.sentences import counted, exact_percent
from hprofile.stats.results import Results

MEANINGS = {
    "share": "An object's fraction of the saliency on all objects. Saliency is how much an input matters to a network.",
    "untrained": "The share that the same network gives before training, or with new random weights.",
    "area": "The share that an object would get from its size alone.",
}
BY_PREFERENCES = (
    "One object is replaced by the same object from another sample, and the change in the differences between the"
    " actions' logits or Q-values is measured."
)

# Headings in the table of verdicts.
FALSE_VALUE = "Loss, false value"
TAKEN_AWAY = "Loss, taken away"
TOGETHER = "Loss, together"
TESTED_WITH = "Tested with"
NEED_BEGAN = "Began"


def key(settings: Reliance, words: Collection[str]) -> Iterator[tuple[str, str]]:
    """Explain those of the verdicts and headings that are among the words of a table."""
    much = f"clearly over {exact_percent(settings.smallest_loss)}"
    little = f"clearly under {exact_percent(settings.smallest_loss)}"
    meanings = {
        verdicts.NEEDED: f"A false value costs {much} of the skill. The agent runs on this information.",
        verdicts.FOLLOWED: f"A false value costs {much}, and its absence {little}. The agent has a fallback.",
        verdicts.EXPECTED: f"A false value costs {little}, and its absence {much}. It only has to be there.",
        verdicts.HARMFUL: f"A false value or its absence raises the return by {much} of the skill.",
        verdicts.NEEDED_JOINTLY: "It is harmless alone, but one of several objects that back each other up.",
        verdicts.NOT_NEEDED: f"All objects with this verdict, false or absent at once, cost {little} of the skill.",
        verdicts.UNTESTED: "It did not vary in what the agent saw, so there was no false value to test it with.",
        verdicts.INCONCLUSIVE: "The episodes do not settle it. The intervals still bound its loss.",
        verdicts.NOT_LEARNED: "The agent does not clearly beat random and untrained play, so it has no skill to lose.",
        FALSE_VALUE: "The skill that is lost when the object is resampled: it is shown as in another episode. Skill is"
        " the mean return above the best of random, untrained and blind play. In brackets is the"
        f" {100 * settings.confidence:g}% confidence interval. With several agents, each number is their mean.",
        TAKEN_AWAY: "The same when the object is blank: hidden in a picture, or held at its mean in a vector.",
        TOGETHER: "The loss with all objects that are not needed altered at once. For any other verdict, with all that"
        " are harmless alone.",
        TESTED_WITH: "The losses are those of a group of objects, which was not split.",
        NEED_BEGAN: "When the agent came to need or follow it, as far as the few tested checkpoints show.",
    }
    yield from ((word, meaning) for word, meaning in meanings.items() if word in words)


def groups(results: Results) -> Iterator[tuple[str, str]]:
    """Describe each group of agents."""
    for group, data in results.each_group().items():
        first = AgentName(*(data[key].values.tolist()[0] for key in AgentName._fields))
        environment = results.config.environments[first.environment]
        text = f"{counted(data.sizes['agent'], 'agent')}, {_origin(results.config, first)} in {environment.title}."
        yield group, f"{text} {environment.description}".strip()


def _origin(config: Config, agent: AgentName) -> str:
    steps = config.steps(agent)
    if agent.algorithm in config.imported:
        return f"with {counted(len(steps), 'checkpoint')} up to step {steps[-1]:,},"
    return f"trained by {config.algorithms[agent.algorithm].type.upper()} for {steps[-1]:,} steps"


def glossary(results: Results) -> Iterator[tuple[str, str]]:
    """Explain the objects whose names do not speak for themselves, the methods, and the report's own terms."""
    meanings: dict[str, str] = {}
    for name in results.environments:
        meanings |= results.config.environments[name].meanings
    yield from meanings.items()
    for name, method in results.methods.items():
        own = f"The user's own method, {method.type}."
        options = method.model_dump(exclude_defaults=True, exclude={"type", "maps"})
        changed = " With " + ", ".join(f"{key}: {value}" for key, value in options.items()) + "." if options else ""
        description = METHODS.entries[method.type].description if method.type in METHODS.entries else own
        yield name, (BY_PREFERENCES if method.type == "swap" and not method.has_scale else description) + changed
    can_date = results.trajectories["profiled"].sum("step").max() >= FEWEST_TO_DATE
    if can_date and any(method.has_scale for method in results.methods.values()):
        yield "since", "The checkpoint from which an object's effect stays at half of its final size or more."
    yield from MEANINGS.items()
