"""The `neurons` check: the two stages of LRP on one sample (Fig. 5)."""

from hprofile.analyses.descriptor import CONSTANT_DATASET, Analysis, Figure, Measurement, Options, Table, has_images
from hprofile.analyses.some_agents import examined_methods
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.papers.analyses.neurons.settings import Neurons


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    return study.options(Neurons).lrp_jobs(config, study, agent)


ANALYSIS = Analysis(
    settings=Neurons,
    measurement=Measurement(
        "neurons", f"{__name__}.measure:measure", _jobs, dataset=CONSTANT_DATASET, methods=examined_methods
    ),
    tables={"neurons": Table(f"{__name__}.tables:table", needs=("neurons",))},
    figures={
        "neurons": Figure(
            f"{__name__}.figures:neurons",
            "LRP neuron by neuron",
            "The two stages on one sample: the relevance of F_c's neurons, with the kept ones dark, and the input"
            " maps of the most relevant.",
            needs=("neurons",),
            shows=has_images,
        ),
    },
    problems=lambda config, study: study.options(Neurons).problems(config, study),
)
