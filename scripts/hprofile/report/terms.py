"""What a reader who has only the page needs to know: the groups, the objects and the methods."""

from collections.abc import Iterator

from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.registry import METHODS
from hprofile.sentences import counted
from hprofile.stats.results import Results

MEANINGS = {
    "share": "An object's fraction of the saliency on all objects. Saliency is how much an input matters to a network.",
    "untrained": "The share that the same network gives before training, or with new random weights.",
    "area": "The share that an object would get from its size alone.",
}
RELIANCE = (
    "Episodes were run with one object ablated, or taken away. It is needed if the agent clearly loses over a fifth of"
    " its skill, or whatever the settings ask for. Skill is its mean return above that of a random or an untrained"
    " policy, so a loss of over 100% means that it then does worse than that."
)
LOOK = (
    "The agent loses as much when the object is only recoloured, by default in white. That does not show that it needs"
    " the object, because the new colour can make it look like another one."
)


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
        yield name, (METHODS.entries[method.type].description if method.type in METHODS.entries else own) + changed
    if any(method.has_scale for method in results.methods.values()):
        yield "since", "The checkpoint from which an object's effect stays at half of its final size or more."
    yield from MEANINGS.items()
    if results.files.get("reliance.csv"):
        yield "needed", RELIANCE
        if "sensitive_to_look" in results.table("reliance"):
            yield "sensitive to the look", LOOK
