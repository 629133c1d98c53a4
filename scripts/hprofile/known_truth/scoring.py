"""`hprofile benchmark`: every agent's verdicts, and the saliency methods on the trained ones."""

import functools
import itertools
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hprofile.config.methods import method_from_arguments
from hprofile.diagnosis.playing import reliance
from hprofile.errors import HProfileError, HProfileWarning, unknown
from hprofile.known_truth.agents import Case, train_case
from hprofile.known_truth.grading import format_grades, graded
from hprofile.known_truth.methods import BUILT_IN, LEARNED, Methods, format_scores, score_methods
from hprofile.known_truth.puzzles import PUZZLES
from hprofile.known_truth.tasks import TASKS, TRIALS
from hprofile.known_truth.truth import PuzzleCase, Subject, hand_written, trained
from hprofile.known_truth.zeroing import verdicts_by_zeroing
from hprofile.parallel import in_parallel, using_cores
from hprofile.stats.results import write_table
from hprofile.storage.ownership import check_replaceable, mark_as_ours
from hprofile.user_code import name_of

RELIANCE, ZEROING = "reliance", "plain ablation"
MOST_SEEDS = 1000


class _Rows(NamedTuple):
    """One agent's results."""

    verdicts: list[dict[str, object]]  # a row for each test
    methods: list[dict[str, object]]  # a row for each saliency method


def benchmark(methods: Sequence[str], tasks: Sequence[str], seeds: int, out: str) -> str:
    """Score the verdicts and the methods. Write each agent's results under `out`, and return the tables.

    The default is all methods and all tasks. If only methods are named, the hand-written policies are left out.
    """
    chosen = {name_of(name): BUILT_IN.get(name, (name, {})) for name in methods or BUILT_IN}
    for method, options in chosen.values():
        method_from_arguments(method, options)
    if not 0 < seeds <= MOST_SEEDS:
        raise HProfileError(f"--seeds counts the agents of each task, from 1 to {MOST_SEEDS:,}, not {seeds}.")
    folder = Path(out).expanduser()
    chosen_cases = cases(list(TASKS) if methods and not tasks else tasks, seeds)
    manifests = [case.manifest(folder) for case in chosen_cases if isinstance(case, Case)]
    check_replaceable([folder / "agents.csv", folder / "verdicts.csv", *manifests], "choose another --out")
    jobs = [functools.partial(_score, case, chosen, folder) for case in chosen_cases]
    with using_cores(None):
        scored = in_parallel(jobs, "benchmark", "agents")
    grades = pd.DataFrame([row for rows in scored for row in rows.verdicts])
    scores = pd.DataFrame([row for rows in scored for row in rows.methods])
    parts = []
    for table, describe, name in ((scores, format_scores, "agents.csv"), (grades, format_grades, "verdicts.csv")):
        if len(table):
            check_replaceable([folder / name], "choose another --out")  # again, since hours may have passed
            write_table(table, folder / name)
            mark_as_ours(folder / name)
            parts += [describe(table), f"Wrote {folder / name}."]
    return "\n\n".join(parts)


def cases(tasks: Sequence[str], seeds: int) -> list[Case | PuzzleCase]:
    """List the agents of these tasks, or else of all. A task is named with its form, or without it for all forms.

    A hand-written policy is the same at every seed, and only its episodes differ. So it gets half as many.
    """
    every: list[Case | PuzzleCase] = [
        Case(task, pixels, seed)
        for task, pixels, seed in itertools.product(TASKS, (False, True), range(seeds))
        if not (task == "impossible" and pixels)
    ]
    for task, puzzle in PUZZLES.items():
        every += [PuzzleCase(task, form, seed) for form in puzzle.forms for seed in range(math.ceil(seeds / 2))]
    names = dict.fromkeys(name for case in every for name in (case.task, case.title))
    for name in set(tasks) - names.keys():
        raise HProfileError(unknown("task", name, names))
    return [case for case in every if not tasks or {case.task, case.title} & set(tasks)]


def subject_of(case: Case | PuzzleCase, folder: Path) -> Subject:
    """Return a case's agent and its truth. It is trained, unless it is hand-written or the folder has it."""
    if isinstance(case, PuzzleCase):
        return hand_written(case)
    agents = train_case(case, folder)
    return trained(case, agents[max(agents)])


def _score(case: Case | PuzzleCase, methods: Methods, folder: Path) -> _Rows:
    subject = subject_of(case, folder)
    with warnings.catch_warnings(action="ignore", category=HProfileWarning):  # the scores say it
        found = reliance(subject.agent, subject.env, case.seed, cores=1)
    verdicts = [
        graded(subject, RELIANCE, found["verdict"].to_dict(), is_habit=bool(found["habit"].any())),
        graded(subject, ZEROING, verdicts_by_zeroing(subject), in_two_words=True),
    ]
    if isinstance(case, PuzzleCase):
        return _Rows(verdicts, [])
    accuracy = found["unaltered"].iloc[0] / TRIALS
    scores = score_methods(case, train_case(case, folder), methods, found["verdict"], accuracy)
    return _Rows(verdicts if accuracy > LEARNED else [], scores)
