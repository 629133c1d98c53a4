"""What every study can have: trajectories, the group tests and the checks."""

from hprofile.config.catalog.kinds import Experiment, Figure, Table
from hprofile.config.study import Study
from hprofile.config.workflow import Config


def _has_images(config: Config, study: Study, environment: str) -> bool:
    return config.environments[environment].has_images


def _has_groups(config: Config, study: Study, environment: str) -> bool:
    group_of = config.object_groups(study)
    return any(group_of[name] != name for name in config.environments[environment].objects)


def _has_members(config: Config, study: Study, environment: str) -> bool:
    return _has_groups(config, study, environment) or len(config.environments[environment].objects) > 10


EXPERIMENTS: dict[str, Experiment] = {}

# Checks that load agents again, in hprofile.saliency.checks.
MEASUREMENTS = ("randomization", "neurons", "sensitivity")

TABLES = {
    "learning": Table("learning:table"),
    "anosim": Table("anosim:table"),
    "ttest": Table("ttest:table"),
    "trajectory": Table("permutation:table"),
    "baselines": Table("baselines:table"),
    "background": Table("baselines:background_table"),
    "bootstrap": Table("bootstrap:table", ("trajectories", "profiles")),
    "randomization": Table("measurements:randomization_table", ("randomization",)),
    "datasets": Table("agreement:datasets_table"),
    "agreement": Table("agreement:table"),
    "maps": Table("agreement:maps_table", ("maps",)),
    "neurons": Table("measurements:neurons_table", ("neurons",)),
    "sensitivity": Table("measurements:sensitivity_table", ("sensitivity",)),
}

FIGURES = {
    "trajectories": Figure(
        "training:trajectories",
        "Score and attention along training",
        "The score, and under it each object's share of attention by each method. Lines are means over seeds,"
        " and bands ±1 standard deviation.",
    ),
    "groups": Figure(
        "training:groups",
        "Attention to groups of objects",
        "As the trajectories, with each group as one object, whose h is the sum of its members' h.",
        shows=_has_groups,
    ),
    "members": Figure(
        "members:members",
        "Attention to every object",
        "Each object's share of all attention by the first method, as the mean over seeds, a group at a time.",
        shows=_has_members,
    ),
    "profiles": Figure(
        "profiles:final",
        "Final profiles",
        "Shares at the last checkpoint. Bars are means over seeds, ±1 standard deviation; dots are agents.",
    ),
    "scores": Figure(
        "training:scores",
        "Learning curves",
        "Mean score of full games with unclipped rewards. Lines are means over seeds, and bands ±1 standard deviation.",
        one_per="study",
        shows=lambda config, study, environment: config.scored(study, environment),
    ),
    "dissimilarity": Figure(
        "comparisons:dissimilarity",
        "Dissimilarity within and between groups",
        "Euclidean distances between pairs of agents' shares, with ANOSIM's R and uncorrected p. The pairs are"
        " not independent: the test permutes agents.",
        ("trajectories", "anosim.csv"),
        "study",
        "anosim",
    ),
    "pairs": Figure(
        "comparisons:pairs",
        "Dissimilarity for each pair of groups",
        "Mean Euclidean distance between agents' shares. The diagonal is the distance within a group.",
        one_per="study",
        requires="anosim",
    ),
    "ttest": Figure(
        "comparisons:ttest",
        "Attention to one object",
        "Its share along training, as the mean over seeds ±1 standard deviation, and as tested. Each dot is an agent;"
        " the mark is the mean ±1 standard deviation. p is Student's, uncorrected.",
        ("trajectories", "ttest.csv"),
        "study",
        "ttest",
    ),
    "divergence": Figure(
        "comparisons:divergence",
        "When the groups differ",
        "The part of the variance in shares that the groups explain. Filled dots exceed the dashed threshold,"
        " which holds the family-wise error over all steps at 5%. It is absent when the groups are too small.",
        one_per="study",
        requires="trajectory",
    ),
    "saliency": Figure(
        "maps:along_training",
        "Saliency over frames",
        "The first method's map of one sample for each group's first seed, summed over frames or channels and"
        " scaled to its own maximum. In a stack, older frames are drawn fainter.",
        ("previews",),
        shows=_has_images,
    ),
    "objects": Figure(
        "labels:objects",
        "The labeled objects",
        "A frame of each game, and its objects' masks before they are scaled down.",
        ("screenshots",),
        "study",
        shows=lambda config, study, environment: bool(config.environments[environment].paintable),
    ),
    "labels": Figure(
        "labels:contact_sheet",
        "The constant dataset",
        "Each sample's newest frame with its labels. The top row shows the first frames without and with them.",
        ("datasets",),
        "dataset",
        shows=_has_images,
    ),
    "baselines": Figure(
        "profiles:baselines",
        "Shares against baselines",
        "Final shares (bars: means over seeds), beside those of the untrained networks and of a uniform map,"
        " which follow from the objects' areas alone.",
        ("baselines.csv",),
        requires="baselines",
    ),
    "background": Figure(
        "profiles:background",
        "Objects against background",
        "The part of all saliency that falls on objects at the last checkpoint. Shares describe only this part."
        " Dots are agents, and the dashed line is the objects' part of the area.",
        ("background.csv",),
        requires="background",
    ),
    "bootstrap": Figure(
        "profiles:bootstrap",
        "Bootstrap intervals",
        "Final shares. Thin: each agent, resampling the dataset. Thick: the group's mean, resampling seeds,"
        " which is too narrow with fewer than about ten.",
        ("bootstrap.csv",),
        requires="bootstrap",
    ),
    "randomization": Figure(
        "checks:randomization",
        "Weight randomization",
        "How much of the profile moves as the layers are drawn afresh, from the output down. A cross flags a"
        " profile that cannot be told from those of random networks.",
        ("randomization", "randomization.csv"),
        requires="randomization",
    ),
    "datasets": Figure(
        "training:datasets",
        "Constant against online datasets",
        "Shares on the constant dataset (solid) and on each checkpoint's own play (dashed), as means over seeds.",
        requires="datasets",
    ),
    "agreement": Figure(
        "training:agreement",
        "Rank agreement of the methods",
        "Spearman's ρ between the first method's ranking of the objects and each other method's. Lines are means"
        " over seeds, and bands ±1 standard deviation.",
        ("agreement.csv",),
        requires="agreement",
    ),
    "maps": Figure(
        "maps:side_by_side",
        "The methods' maps",
        "One sample at the last checkpoint of each group's first seed. Each map is summed over frames or channels"
        " and scaled to its own maximum.",
        ("previews",),
        requires="maps",
        shows=_has_images,
    ),
    "neurons": Figure(
        "maps:neurons",
        "LRP neuron by neuron",
        "The two stages on one sample: the relevance of F_c's neurons, with the kept ones dark, and the input"
        " maps of the most relevant.",
        ("neurons",),
        requires="neurons",
        shows=_has_images,
    ),
    "sensitivity": Figure(
        "checks:sensitivity",
        "Sensitivity to q and N",
        "h over Sobol's draws of q and N; the cost, in backward passes of LRP by neuron; and total-order Sobol"
        " indices with 95% intervals.",
        ("sensitivity",),
        requires="sensitivity",
    ),
}
