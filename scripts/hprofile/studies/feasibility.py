"""What a study asks of its agents and environments that they cannot give. Each problem starts with its key."""

from collections.abc import Iterator

from hprofile.analyses import catalog
from hprofile.config.algorithms import DQN, Algorithm
from hprofile.config.comparisons import Comparison
from hprofile.config.environments import Environment
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.registry import NETWORKS


def _fits(network: str, environment: Environment) -> bool:
    entry, observation = NETWORKS[network], environment.observation
    is_large_enough = observation.kind not in ("image", "grid") or observation.side >= entry.smallest_image
    return entry.takes in ("any", observation.kind) and is_large_enough


def _untrainable(algorithm: Algorithm, environment: Environment) -> str:
    if not environment.playable:
        return "a ready dataset cannot be played. Import its agents"
    if environment.lanes:
        return "a vector environment is only for agents that exist. Give a factory of a single one"
    if algorithm.type == "dagger" and not environment.has_teacher:
        return "dagger imitates a scripted teacher, which only the arm's two tasks have"
    networks = [name for name in NETWORKS.entries if _fits(name, environment)]
    if not networks and not _fits(algorithm.network, environment):
        return (
            "hprofile's networks take one vector, one uint8 image of at least 12×12 pixels, or one grid with a channel"
            " for each object. Name a network of your own, or train the agents yourself and import them"
        )
    if isinstance(algorithm, DQN) and environment.continuous:
        return f"{algorithm.type} needs discrete actions, and these are continuous. Use ppo"
    if not _fits(algorithm.network, environment):
        return f"the network {algorithm.network!r} does not fit its observations. Set `network: {networks[0]}`"
    return ""


def agent_problems(config: Config, study: Study) -> Iterator[str]:
    """Yield each agent of the study, or source of its datasets, that cannot be trained or does not exist."""
    trained = [name for name in study.algorithms if name not in config.imported]
    sources = [name for name in study.dataset.algorithm or () if name not in config.imported]
    if trained and not study.seeds:
        yield f"seeds: this key is required, to train {trained[0]}."
        return
    if study.seeds and not trained:
        yield "seeds: imported agents bring their own. Leave this key out, and choose them under `imported`."
    if not study.dataset.algorithm and len(trained) == len(study.algorithms):
        yield "dataset.algorithm: this key is required. Named sources keep the dataset as agents are added."
    elif sources and not study.dataset.seeds:
        yield f"dataset.seeds: this key is required, to train {sources[0]}."
    for name in dict.fromkeys(trained + sources):
        for key in study.environments:
            if reason := _untrainable(config.algorithms[name], config.environments[key]):
                yield f"algorithms: cannot train {name} in {key}: {reason}."
    agents = study.agents()
    for name in study.algorithms:
        if all(agent.algorithm != name for agent in agents):
            plays = ", ".join(dict.fromkeys(run.environment for run in config.imported[name].runs))
            yield f"algorithms: the agents of {name} play {plays}, which is not among the study's environments."
    for name in study.environments:
        if all(agent.environment != name for agent in agents):
            yield f"environments: none of the study's agents plays {name}. Set `environment` under `imported`."


def source_problems(config: Config, study: Study) -> Iterator[str]:
    """Yield each dataset whose sources are not there."""
    for dataset, (environment, *_) in config.datasets(study).items():
        if not config.environments[environment].playable:
            continue
        sources = config.sources(study, dataset)
        if not sources:
            yield f"dataset: none of its sources plays {dataset}."
        elif missing := set(study.dataset.seeds or ()) - {agent.seed for agent in sources}:
            yield f"dataset.seeds: no source in {dataset} has the seed {min(missing)}."
        for agent in sources:
            if "untrained" in study.dataset.agents and config.steps(agent)[0]:
                yield f"dataset.agents: {agent} has no checkpoint at step 0. Write `first` in place of `untrained`."


def playing_problems(config: Config, study: Study) -> Iterator[str]:
    """Yield each part of the study that needs play where there is only a ready dataset."""
    for name in study.environments:
        environment = config.environments[name]
        if environment.playable:
            continue
        because = f"needs play, and {name} is a ready dataset."
        for key, analysis in catalog.analyses(study).items():
            if analysis.measurement and analysis.measurement.plays:
                yield f"{study.key_of(key)}: {because}"
        for key, method in config.methods_of(study).items():
            if method.dataset == "online":
                yield f"methods: {key}'s online dataset {because}"


def group_problems(
    config: Config, study: Study, comparison: Comparison, groups: list[list[AgentName]]
) -> Iterator[str]:
    """Yield what keeps one test from comparing these groups."""
    agents = [agent for group in groups for agent in group]
    if min(map(len, groups)) < 2:
        sizes = " + ".join(str(len(group)) for group in groups)
        yield f": the agent is the unit of a test, so each group needs at least two seeds, not {sizes}."
        return
    steps = {agent: config.steps(agent) for agent in agents}
    late, early = max(agents, key=lambda agent: steps[agent][0]), min(agents, key=lambda agent: steps[agent][-1])
    if comparison.test == "trajectory" and max(steps[late][0], 1) > steps[early][-1]:
        yield (
            f": a trajectory test needs trained steps that all runs cover, but {early} ends at {steps[early][-1]:,}"
            f" and {late} starts at {steps[late][0]:,}."
        )
    if "matched" in comparison.at:
        if not all(config.scored(study, agent.environment) for agent in agents):
            yield ".at: `matched` needs scores, and these agents have none."
        if not steps[early][-1]:
            yield f".at: `matched` needs a trained checkpoint, and {early} has only step 0."
    owners: dict[object, AgentName] = {}
    for agent in agents:
        if agent.algorithm in config.imported and config.imported_run(agent).paths:  # one in memory has none
            last = config.imported_run(agent).last_file
            if owners.setdefault(last, agent) != agent:
                yield f": {owners[last]} and {agent} are both {last}, so they are not independent agents."
