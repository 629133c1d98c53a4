"""What the analyses share that examine the networks of only a few of a study's agents."""

from collections.abc import Iterable, Iterator

from hprofile.analyses.descriptor import Options
from hprofile.config.base import Seeds, Settings, unknown_names
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study


class OnSomeAgents(Settings):
    """The settings of an analysis that examines the given seeds, or else the first agent of each group.

    Attributes:
        seeds: The agents to examine, as a list or a count. The default is each group's first.
    """

    seeds: Seeds | None = None

    def jobs(self, config: Config, study: Study, agent: AgentName, methods: Iterable[str]) -> dict[str, Options]:
        """Return a chosen agent's one job. The seeds are left out of its options, so adding one repeats nothing."""
        group = study.members(agent.environment, agent.algorithm)
        is_chosen = agent.seed in self.seeds if self.seeds else agent == group[0]
        if not is_chosen:
            return {}
        examined = {name: config.method(name).plain() for name in methods}
        return {"": {"methods": examined, "check": self.plain() | {"seeds": None}}}

    def problems(self, config: Config, study: Study) -> Iterator[str]:
        """Yield a problem for each seed that the study lacks."""
        yield from unknown_names(".seeds", "seed", self.seeds, dict.fromkeys(agent.seed for agent in study.agents()))


class OnOneLRP(OnSomeAgents):
    """The settings of such an analysis that looks inside one LRP method, by default the study's first.

    Attributes:
        method: The LRP method to examine. The default is the study's first.
    """

    method: str | None = None

    def lrp_jobs(self, config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
        """Return a chosen agent's one job, on the examined method."""
        return self.jobs(config, study, agent, [self.method or _lrp_methods(config, study)[0]])

    def problems(self, config: Config, study: Study) -> Iterator[str]:
        """Also yield a problem if the study lacks the method."""
        yield from super().problems(config, study)
        names = _lrp_methods(config, study)
        yield from unknown_names(".method", "LRP method", filter(None, [self.method]), names)
        if not names:
            yield ": needs a method of type lrp in the study."


def examined_methods(options: Options) -> Iterable[Options]:
    """Return the settings of the methods among the options of such a job. This is its measurement's `methods`."""
    return options["methods"].values()


def _lrp_methods(config: Config, study: Study) -> list[str]:
    return [name for name, method in config.methods_of(study).items() if method.type == "lrp"]
