"""`diagnose`: from checkpoints and an environment to what the agents depend on."""

import html
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from hprofile.analyses import catalog
from hprofile.analyses.overview import leading_figures
from hprofile.config.arguments import EnvLike, Objects, as_environment, as_shifted
from hprofile.config.base import validate
from hprofile.config.comparisons import Comparison, PrimaryTest
from hprofile.config.imported import as_name
from hprofile.config.methods import Method, method_from_arguments
from hprofile.config.root import Config
from hprofile.config.sampling import Act
from hprofile.diagnosis.groups import GroupsLike, first_file, groups_of
from hprofile.diagnosis.out_folder import replacing_results
from hprofile.diagnosis.study import STUDY, LocalStudy, folder_name, study_config, without_none
from hprofile.errors import HProfileError, unknown
from hprofile.notices import shown_warnings
from hprofile.parallel import using_cores
from hprofile.plots import style
from hprofile.policies.loading import AgentLike, Outputs, Statistics, environment_in
from hprofile.report import summary
from hprofile.report.embedding import data_uri
from hprofile.saliency.profiles import MethodName
from hprofile.stats.results import last_rows
from hprofile.storage.files import PathLike
from hprofile.studies import feasibility
from hprofile.user_code import name_of, resolve

DEFAULT_METHODS = ("swap", "lrp")
FIGURES = ("finding", "reliance", "trajectories", "saliency", "labels")  # that the saved report shows
COMPARISONS = {"anosim": "anosim", "trajectory": "trajectory", "losses": "reliance_comparisons"}  # each test's table
MAX_SCORED_CHECKPOINTS = 10  # of each run
SCORED_EPISODES = 10  # of each, by default


class Diagnosis:
    """What `diagnose` has found. A notebook shows it as its summary and its leading figure.

    Attributes:
        summary: A few plain paragraphs.
        trajectories: Scores and profiles along training, as in the workflow's `trajectories.nc`.
        reliance: A row for each agent, object and method: those of `reliance.csv` for the last checkpoints.
        comparisons: The rows of `anosim.csv`, `trajectory.csv` and `reliance_comparisons.csv`, whose `test` is
            "anosim", "trajectory" and "losses". A test takes two groups with two agents each.
        shift: The rows of `shift.csv`, one for each agent and object. It is empty without a shifted environment.
    """

    def __init__(self, study: LocalStudy, warned: Sequence[str]) -> None:
        self._study = study
        self._warned = list(warned)
        results = study.results()
        self.summary: str = "\n\n".join(summary.sentences(results))
        self.trajectories: xr.Dataset = results.trajectories
        self.reliance = pd.DataFrame()
        if "reliance.csv" in results.files:
            self.reliance = last_rows(results.table("reliance")).reset_index(drop=True)
        self.shift = results.table("shift") if "shift.csv" in results.files else pd.DataFrame()
        tests = {test: results.table(name) for test, name in COMPARISONS.items() if f"{name}.csv" in results.files}
        tables = [table.assign(test=test)[["test", *table.columns]] for test, table in tests.items()]
        self.comparisons: pd.DataFrame = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def plot(self, name: str | None = None) -> Figure:
        """Draw the leading figure, or another by its name, such as "reliance", "trajectories" or "saliency"."""
        config = self._study.config
        name = name or leading_figures(config, config.studies[STUDY])[0]
        kinds = {drawing.kind: drawing.figure for drawing in catalog.figures(config, config.studies[STUDY]).values()}
        kinds.pop("objects", None)  # which takes a screenshot
        if name not in kinds:
            raise HProfileError(unknown("figure", name, kinds))
        with style.theme(str(config.plain())):
            return resolve(kinds[name].function)(self._study.results(kinds[name].needs))[0]

    def save(self, folder: PathLike) -> Path:
        """Write the report and its files in place of an earlier run's, and return the path of the page."""
        with replacing_results(Path(folder).expanduser()) as staging, shown_warnings(None) as warned:
            warned += self._warned
            self._study.save(staging, FIGURES, warned)
        return Path(folder, "index.html")

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in self.summary.split("\n\n"))
        return f'{paragraphs}<img src="{data_uri(style.as_png(self.plot()), "image/png")}" alt="The leading figure">'


def diagnose(
    groups: GroupsLike,
    env: EnvLike | None = None,
    *,
    objects: Objects | None = None,
    shifted: EnvLike | None = None,
    methods: MethodName | Sequence[MethodName] | None = None,
    method_options: Mapping[str, object] | None = None,
    samples: int | None = None,
    window: int | None = None,
    budget: int | None = None,
    episodes: int | None = None,
    max_episodes: int | None = None,
    max_steps: int | None = None,
    interventions: str | Sequence[str] = (),
    sufficient: bool | None = None,
    keep: float = 0.9,
    smallest_loss: float = 0.2,
    confidence: float = 0.95,
    seed: int = 0,
    act: Act = None,
    cores: int | None = None,
    out: PathLike | None = None,
    loader: str | Callable[[str], AgentLike] | None = None,
    allow_pickle: bool = False,
    vecnormalize: Statistics = None,
    outputs: Outputs = None,
    inputs: Mapping[str, str] | None = None,
    divide_by_255: bool | None = None,
    step: int | None = None,
    **env_options: object,
) -> Diagnosis:
    """Find out what agents depend on, since when, where groups differ, and where saliency would mislead.

    The checkpoints are scored and profiled, the last of each run is tested for what it needs and a few earlier ones for
    since when, and the groups are compared.
    The numbers are those that the workflow gives for the same settings.

    Args:
        groups: A dict from names to groups, or one bare group. A group is a file, a folder, a glob or a sample sheet,
            or else a list of runs, each of which is a `{step: agent}` dict.
        env: A Gymnasium id, a vector environment, a function that makes either kind, or an entry as in a config.
            Checkpoints that hprofile has trained, and the `shipped:` agents, know their own.
        objects: The objects to test, as for `collect`. By default they are the environment's own.
        shifted: A second environment with the same objects, in which the last checkpoints are tested too. It takes
            the preprocessing of `env`. With only keys, as in `{"options": {"gravity": 5}}`, it is `env` with those.
        methods: The saliency methods, as for `profile`. One that fails is left out with a warning. The default is
            swap, and LRP too if all agents are torch networks.
        method_options: Options, each of which goes to the methods that have it.
        samples: The dataset's size. The default is from 50 for large pictures to 500 for short vectors.
        window: The steps in a sample, for agents with memory. The default is 8.
        budget: The steps that the test of one agent may take, as for `reliance`.
        episodes: Those that score a checkpoint, by default 10, and those of the test's first round. 0 plays none.
        max_episodes: The most of a condition, as for `reliance`.
        max_steps: The step at which an episode is truncated. By default episodes are whole, up to 27,000 steps.
        interventions: Further ones, which decide no verdict, as for `reliance`. A function is named as `file.py:name`.
        sufficient: Whether to find a smallest sufficient set, as `sufficient_objects` does. The default is to where
            that is cheap.
        keep: The part of the skill that such a set keeps.
        smallest_loss: The least loss that matters, as a part of the skill.
        confidence: The level of the losses' intervals.
        seed: The seed of the episodes and of the dataset.
        act: "greedy" or "sample", in place of the way in which the agents acted in training.
        cores: How many cores work. The default is all. The results do not depend on it.
        out: A folder to save the results in, as `save` does. Finished episodes are kept there during the work, so
            the same call goes on where an interrupted one stopped.
        loader: A function from a checkpoint's path to an `Agent`, for files other than SB3's, ONNX and hprofile's.
        allow_pickle: As for `load_agent`.
        vecnormalize: As for `load_agent`.
        outputs: As for `load_agent`.
        inputs: As for `load_agent`.
        divide_by_255: As for `load_agent`.
        step: The step of a single checkpoint that does not tell its own.
        **env_options: The environment's other keys, as for `collect`, such as `frame_stack`.

    Returns:
        An object with `summary`, `trajectories`, `reliance`, `comparisons` and `shift`. Its `plot()` draws the leading
        figure, and `save(folder)` writes the report with its files.

    Raises:
        HProfileError: If a checkpoint cannot be loaded, an agent cannot play the environment, or `out` cannot be
            written.

    Example:
        >>> import torch
        >>> from torch import nn
        >>> import hprofile
        >>> def pushing(gain):  # where the pole falls
        ...     head = nn.Linear(4, 2, bias=False)
        ...     head.weight.data = gain * torch.tensor([[0.0, 0, 0, 0], [0, 0, 9, 2]])
        ...     return hprofile.Agent(nn.Identity(), head)
        >>> run = {0: pushing(0.001), 500: pushing(0.1), 1000: pushing(100)}
        >>> found = hprofile.diagnose({"mine": [run]}, "CartPole-v1", objects={"cart": [0, 1], "pole": [2, 3]})
        >>> found.summary.partition(":")[0]
        'mine depends on pole'
    """
    with shown_warnings(None) as warned:
        if env is None:
            env = environment_in(first_file(groups), trusted=allow_pickle)
        environment = as_environment(env, objects, **env_options)
        plays = episodes != 0 and environment.playable
        reliance = without_none(
            budget=budget,
            episodes=episodes or None,
            max_episodes=max_episodes,
            interventions=interventions,
            sufficient=sufficient,
            keep=keep,
            smallest_loss=smallest_loss,
            confidence=confidence,
        )
        evaluation = without_none(
            episodes=episodes or SCORED_EPISODES,
            max_steps=max_steps,
            checkpoints=MAX_SCORED_CHECKPOINTS,
            seed=seed,
            act=act,
            end_stalls=True,
        )
        loading = without_none(loader=loader, allow_pickle=allow_pickle, vecnormalize=vecnormalize, step=step)
        loading |= without_none(outputs=outputs, inputs=inputs, divide_by_255=divide_by_255)
        runs = groups_of(groups, folder_name(environment), loading)
        config = study_config(
            "diagnosis",
            environment,
            runs,
            _methods_by_name(DEFAULT_METHODS if methods is None else methods, method_options or {}),
            evaluation,
            dataset=without_none(samples=samples, window=window, seed=seed),
            scores=plays,
            reliance=plays and reliance,
            shifted=None if shifted is None else as_shifted(shifted, environment),
            named_by_algorithm=True,
        )
        study = LocalStudy(_with_comparisons(config), were_methods_chosen=methods is not None)
        if out is None:
            with using_cores(cores):
                study.measure(runs)
        else:
            study.measure_into(Path(out).expanduser(), runs, FIGURES, warned, cores)
    return Diagnosis(study, warned)


def _methods_by_name(methods: MethodName | Sequence[MethodName], options: Mapping[str, object]) -> dict[str, Method]:
    """Return each method's settings by a name that suits a file, with those of the options that it has."""
    listed = [methods] if isinstance(methods, str) or callable(methods) else methods
    named = {as_name(name_of(method).rpartition(":")[2].rpartition(".")[2]): method for method in listed}
    keys = {name: method_from_arguments(method, {}).known_keys() for name, method in named.items()}
    all_keys = dict.fromkeys(key for known in keys.values() for key in known)
    for key in options:
        if key not in all_keys:
            raise HProfileError(unknown("option", key, all_keys))
    own = {name: {key: value for key, value in options.items() if key in keys[name]} for name in named}
    return {name: method_from_arguments(method, own[name]) for name, method in named.items()}


def _with_comparisons(config: Config) -> Config:
    """Add the tests between the groups that their agents allow."""
    study = config.studies[STUDY]
    members = {name: study.members(study.environments[0], name) for name in study.algorithms}
    groups = {name: agents for name, agents in members.items() if len(agents) > 1}
    if len(groups) < 2:
        return config
    comparisons = {}
    for title, test in {"final": "anosim", "along": "trajectory"}.items():
        comparison = validate(Comparison, {"test": test, "by": "algorithm", "groups": list(groups)})
        if not list(feasibility.group_problems(config, study, comparison, list(groups.values()))):
            comparisons[title] = comparison
    primary = PrimaryTest(comparison="final") if "final" in comparisons else None
    tested = study.model_copy(update={"comparisons": comparisons, "primary": primary})
    return config.model_copy(update={"studies": {STUDY: tested}})
