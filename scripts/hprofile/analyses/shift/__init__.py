"""A study's `shifted`: how agents fare in a second environment, and which changed objects they follow."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Measurement, Options, Table, Work
from hprofile.analyses.reliance.objects import chosen_objects
from hprofile.analyses.reliance.settings import Reliance
from hprofile.config.environments import Environment
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.sentences import listed
from hprofile.storage.digests import file_digest

# What a policy does about an object that has changed.
FOLLOWS = "follows"  # its return in the shifted environment gains by the object's new values
REACTS = "reacts"  # they move the policy, to no gain that could be shown
IGNORES = "ignores"  # they hardly move it

# How an object has changed.
ITSELF, RELATION, NOT_SEEN = "itself", "relation", "not seen"

_SHARED_KEYS = {"budget", "episodes", "max_episodes", "smallest_loss", "confidence"}  # with `reliance`


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    assert study.shifted
    environment = config.environments[agent.environment]
    settings = study.options(Reliance) if study.reliance else Reliance()
    limits = {"max_steps": settings.max_steps or config.evaluation.max_steps, "budget": settings.budget_in(environment)}
    options = {
        "shifted": study.shifted.plain(),
        "agent_seed": agent.seed,  # which may decide an environment's look
        "reliance": settings.model_dump(mode="json", include=_SHARED_KEYS) | limits,
        "objects": chosen_objects(environment, config.object_groups(study), None),
        "seed": config.evaluation.seed,
        "act": config.evaluation.act,
        "code": [file_digest(path) for path in study.shifted.files],
    }
    return {"episodes": options}


def _shapes(environment: Environment) -> object:
    return getattr(getattr(environment, "found", None), "shapes", None)


def _problems(config: Config, study: Study) -> Iterator[str]:
    shifted = study.shifted
    assert shifted
    if not shifted.playable:
        yield ": a ready dataset cannot be played. Give an environment."
    for name in study.environments:
        own = config.environments[name]
        if own.objects != shifted.objects:
            yield (
                f": it needs the objects of {name} in their order ({listed(own.objects)}), but has"
                f" {listed(shifted.objects)}."
            )
        elif _shapes(own) and _shapes(shifted) and _shapes(own) != _shapes(shifted):
            yield f": its observations have other shapes than those of {name}, so no agent could play both."


ANALYSIS = Analysis(
    measurement=Measurement(
        "shift",
        f"{__name__}.measure:measure",
        _jobs,
        lambda options, checkpoints: Work(steps=options["reliance"]["budget"]),
        plays=True,
    ),
    tables={"shift": Table(f"{__name__}.tables:table", needs=("shift",))},
    problems=_problems,
)
