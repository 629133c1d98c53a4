"""`diagnose`: from checkpoints and an environment to what the agents depend on."""

import html
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from hprofile.analyses import catalog
from hprofile.config.base import validate
from hprofile.config.comparisons import Comparison, PrimaryTest
from hprofile.config.imported import as_name
from hprofile.config.methods import method_from_arguments
from hprofile.config.root import Config
from hprofile.config.sampling import Collection
from hprofile.diagnosis.groups import first_file, groups_of
from hprofile.diagnosis.out_folder import replacing_results
from hprofile.diagnosis.playing import RELIANCE_KEYS
from hprofile.diagnosis.study import STUDY, LocalStudy, given, place_of
from hprofile.errors import HProfileError, unknown
from hprofile.notices import shown_warnings
from hprofile.parallel import using_cores
from hprofile.plots import style
from hprofile.policies.loading import environment_in
from hprofile.report import summary
from hprofile.report.embedding import data_uri
from hprofile.rollout.collection import entry_of
from hprofile.storage.files import PathLike
from hprofile.studies import feasibility
from hprofile.studies.loading import load_config
from hprofile.user_code import name_of, resolve

FIGURES = ("finding", "reliance", "trajectories", "saliency", "labels")  # that the saved report shows
SCORED = 10  # checkpoints of each run, at most
BUDGET_WITH_PIXELS = 2  # times the first round of reliance's games, which keeps an Atari diagnosis to minutes
STEPS_WITH_PIXELS, STEPS_WITHOUT = 1000, 2000  # of a game, by default


class Diagnosis:
    """What `diagnose` has found. A notebook shows it as its summary and its leading figure.

    Attributes:
        summary: A few plain sentences.
        trajectories: Scores and profiles along training, as in the workflow's `trajectories.nc`.
        reliance: A row for each agent, object and method, as in `reliance.csv`.
        comparisons: The rows of `anosim.csv` and `trajectory.csv`, told apart by `test`. There are none unless two
            groups have two agents each.
    """

    def __init__(self, study: LocalStudy, warned: Sequence[str]) -> None:
        self._study, self._warned = study, list(warned)
        results = study.results()
        self.summary: str = "\n\n".join(summary.sentences(results))
        self.trajectories: xr.Dataset = results.trajectories
        self.reliance: pd.DataFrame = results.table("reliance") if "reliance.csv" in results.files else pd.DataFrame()
        tests = {test: results.table(test) for test in ("anosim", "trajectory") if f"{test}.csv" in results.files}
        tables = [table.assign(test=test)[["test", *table.columns]] for test, table in tests.items()]
        self.comparisons: pd.DataFrame = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def plot(self, name: str = "finding") -> Figure:
        """Draw the leading figure, or another by its name, such as "reliance", "trajectories" or "saliency"."""
        config = self._study.config
        kinds = {drawing.kind: drawing.figure for drawing in catalog.figures(config, config.studies[STUDY]).values()}
        kinds.pop("objects", None)  # which takes a screenshot
        if name not in kinds:
            raise HProfileError(unknown("figure", name, kinds))
        with style.theme(str(config.plain())):
            return resolve(kinds[name].function)(self._study.results(kinds[name].needs))[0]

    def save(self, folder: PathLike) -> Path:
        """Write the report and its files in place of an earlier run's, and give the path of the page."""
        with replacing_results(Path(folder).expanduser()) as staging, shown_warnings(None) as warned:
            warned += self._warned
            try:
                shutil.copytree(self._study.folder, staging)
            except OSError as error:
                raise HProfileError(f"cannot write in {folder}: {error}") from error
            LocalStudy(self._study.config, staging).report(FIGURES, warned)
        return Path(folder, "index.html")

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in self.summary.split("\n\n"))
        return f'{paragraphs}<img src="{data_uri(style.as_png(self.plot()), "image/png")}" alt="The leading figure">'


def diagnose(
    groups: Any,
    env: Any = None,
    *,
    methods: str | Callable[..., Any] | Sequence[Any] = ("swap", "lrp"),
    method_options: Mapping[str, Any] | None = None,
    samples: int | None = None,
    window: int | None = None,
    episodes: int = 10,
    max_steps: int | None = None,
    seed: int = 0,
    act: str | None = None,
    cores: int | None = None,
    loader: str | Callable[[str], Any] | None = None,
    allow_pickle: bool = False,
    vecnormalize: Any = None,
    step: int | None = None,
    **options: Any,
) -> Diagnosis:
    """Find out what agents depend on, since when, where groups differ, and where saliency would mislead.

    The checkpoints are scored and profiled, the last of each run is tested for what it needs, and the groups are
    compared. The numbers are those that the workflow gives for the same settings.

    Args:
        groups: A dict from names to groups, or one bare group. A group is a file, a folder, a glob or a sample sheet,
            or else a list of runs, each of which is a `{step: agent}` dict.
        env: A Gymnasium id, a function that makes the environment, or an entry as in a config. Checkpoints that
            hprofile has trained, and the `shipped:` agents, know their own.
        methods: The saliency methods, as for `profile`. One that fails is left out with a warning.
        method_options: Options, each of which goes to the methods that have it.
        samples: The dataset's size. The default is 50.
        window: The steps in a sample, for agents with memory. The default is 8.
        episodes: The games that score a checkpoint, and that the test of reliance starts with. 0 plays none.
        max_steps: The step at which a game is cut off. The default is 1,000 with pixels, and 2,000 without.
        seed: The seed of the games and of the dataset.
        act: "greedy" or "sample", in place of the way in which the agents acted in training.
        cores: How many cores play. The default is all.
        loader: A function from a checkpoint's path to an `Agent`, for files other than SB3's and hprofile's.
        allow_pickle: As for `load_agent`.
        vecnormalize: As for `load_agent`.
        step: The step of a single checkpoint that does not tell its own.
        **options: The environment's keys, as for `collect`, such as `objects`. Also `max_episodes`, `interventions`,
            `smallest_loss` and `confidence`, as for `reliance`. With pixels, `max_episodes` is twice `episodes`.

    Returns:
        An object with `summary`, `trajectories`, `reliance` and `comparisons`. Its `plot()` draws the leading figure,
        and `save(folder)` writes the report with its files.

    Raises:
        HProfileError: If a checkpoint cannot be loaded, or an agent cannot play the environment.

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
    reliance = given(**{key: options.pop(key, None) for key in RELIANCE_KEYS})
    with shown_warnings(None) as warned:
        if env is None:
            env = environment_in(first_file(groups), trusted=allow_pickle)
        environment = validate(Collection, {"environment": entry_of(env, options)}, "arguments").environment
        place, plays = place_of(environment), bool(episodes) and environment.playable
        loading = given(loader=loader, allow_pickle=allow_pickle, vecnormalize=vecnormalize, step=step)
        entries, in_memory = groups_of(groups, place, loading)
        by_name = _methods(
            [methods] if isinstance(methods, str) or callable(methods) else methods, method_options or {}
        )
        max_steps = max_steps or (STEPS_WITH_PIXELS if environment.has_images else STEPS_WITHOUT)
        if environment.has_images and plays:
            reliance.setdefault("max_episodes", BUDGET_WITH_PIXELS * episodes)
        study = {
            "environments": place,
            "algorithms": list(entries),
            "methods": list(by_name),
            "checks": "baselines",
            "named_by_algorithm": True,
            "dataset": given(samples=samples, window=window, seed=seed),
            "scores": plays,
            "reliance": plays and reliance,
        }
        values = {
            "name": "diagnosis",
            "environments": {place: environment},
            "imported": entries,
            "methods": by_name,
            "evaluation": given(episodes=episodes or None, max_steps=max_steps, checkpoints=SCORED, seed=seed, act=act),
            "studies": {STUDY: study},
        }
        local = LocalStudy(
            _with_comparisons(load_config(values)), Path(tempfile.mkdtemp(prefix="hprofile-")), in_memory
        )
        weakref.finalize(local, shutil.rmtree, local.folder, ignore_errors=True)
        with using_cores(cores):
            local.measure()
    return Diagnosis(local, warned)


def _methods(methods: Sequence[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Give each method's settings by a name that suits a file, with those of the options that it has."""
    plain = {as_name(name_of(method).rpartition(":")[2].rpartition(".")[2]): method for method in methods}
    keys = {name: method_from_arguments(method, {}).known_keys() for name, method in plain.items()}
    for key in options.keys() - {key for known in keys.values() for key in known}:
        raise HProfileError(unknown("option", key, dict.fromkeys(key for known in keys.values() for key in known)))
    own = {name: {key: value for key, value in options.items() if key in keys[name]} for name in plain}
    return {name: method_from_arguments(method, own[name]) for name, method in plain.items()}


def _with_comparisons(config: Config) -> Config:
    """Add the tests between the groups that their agents allow."""
    study = config.studies[STUDY]
    names = [name for name in study.algorithms if len(study.members(study.environments[0], name)) > 1]
    groups, comparisons = [study.members(study.environments[0], name) for name in names], {}
    for title, test in {"final": "anosim", "along": "trajectory"}.items() if len(names) > 1 else ():
        comparison = validate(Comparison, {"test": test, "by": "algorithm", "groups": names})
        if not list(feasibility.group_problems(config, study, comparison, groups)):
            comparisons[title] = comparison
    primary = PrimaryTest(comparison="final") if "final" in comparisons else None
    tested = study.model_copy(update={"comparisons": comparisons, "primary": primary})
    return config.model_copy(update={"studies": {STUDY: tested}})
