"""What every study shows: its returns, its trajectories and profiles, its maps and its labels."""

from hprofile.analyses.descriptor import Analysis, Figure, Table, has_images
from hprofile.config.root import Config
from hprofile.config.study import Study


def _has_groups(config: Config, study: Study, environment: str) -> bool:
    group_of = config.object_groups(study)
    return any(group_of[name] != name for name in config.environments[environment].objects)


def _has_members(config: Config, study: Study, environment: str) -> bool:
    return _has_groups(config, study, environment) or len(config.environments[environment].objects) > 10


def has_one_checkpoint(config: Config, study: Study) -> bool:
    """Return whether no agent of a study has a course of training to show."""
    return all(len(config.steps(agent)) == 1 for agent in study.agents())


def leading_figures(config: Config, study: Study) -> list[str]:
    """Name the kinds of figure that a report opens with. With one checkpoint the losses take the first place."""
    if "reliance" not in study.analyses:
        return ["finding"]
    return ["reliance"] if has_one_checkpoint(config, study) else ["finding", "reliance"]


ANALYSIS = Analysis(
    tables={"learning": Table("hprofile.stats.learning:table")},
    figures={
        "finding": Figure(
            f"{__name__}.figures.finding:finding",
            "Attention to each object",
            "Along training, each object's panel has all groups on the same axes. Lines or bars are means over agents,"
            " ±1 standard deviation.",
        ),
        "trajectories": Figure(
            f"{__name__}.figures.curves:trajectories",
            "Each group along training",
            "A column for each group, with all objects on the same axes for each method. Lines are means over seeds,"
            " and any bands ±1 standard deviation.",
            shows=lambda config, study, environment: not has_one_checkpoint(config, study),
        ),
        "groups": Figure(
            f"{__name__}.figures.curves:groups",
            "Attention to groups of objects",
            "As the trajectories, with each group as one object, whose h is the sum of its members' h.",
            shows=_has_groups,
        ),
        "members": Figure(
            f"{__name__}.figures.members:members",
            "Attention to every object",
            "Each object's share of all attention by the first method, as the mean over seeds, a group at a time.",
            shows=_has_members,
        ),
        "profiles": Figure(
            f"{__name__}.figures.profiles:final",
            "Final profiles",
            "Shares at the last checkpoint. Bars are means over seeds, ±1 standard deviation; dots are agents.",
        ),
        "scores": Figure(
            f"{__name__}.figures.curves:scores",
            "Learning curves",
            "Mean return of whole episodes, with unclipped rewards. Lines are means over seeds, and bands ±1 standard"
            " deviation.",
            one_per="study",
            shows=lambda config, study, environment: config.scored(study, environment),
        ),
        "saliency": Figure(
            f"{__name__}.figures.maps:along_training",
            "Saliency over frames",
            "The first method's map of one sample for each group's first seed, summed over frames or channels and"
            " scaled to its own maximum. In a frame stack, older frames are drawn fainter.",
            needs=("previews",),
            shows=has_images,
        ),
        "objects": Figure(
            f"{__name__}.figures.labels:objects",
            "The labeled objects",
            "A frame of each environment, and its objects' masks before they are scaled down.",
            needs=("screenshots",),
            one_per="study",
            shows=lambda config, study, environment: bool(config.environments[environment].paintable),
        ),
        "labels": Figure(
            f"{__name__}.figures.labels:contact_sheet",
            "The constant dataset",
            "Each sample's newest frame with its labels. The top row shows the first frames without and with them.",
            needs=("datasets",),
            one_per="dataset",
            shows=has_images,
        ),
    },
)
