"""Grading a test's verdicts as right, open or wrong."""

from collections.abc import Collection, Mapping

import pandas as pd

from hprofile.analyses.reliance.verdicts import (
    EXPECTED,
    FOLLOWED,
    HARMFUL,
    INCONCLUSIVE,
    NEEDED,
    NEEDED_JOINTLY,
    NOT_LEARNED,
    NOT_NEEDED,
    UNTESTED,
)
from hprofile.known_truth.markdown import markdown_table
from hprofile.known_truth.truth import Subject

RIGHT, OPEN, WRONG = "right", "open", "wrong"
NO_VERDICT = "no verdict"  # the test has no row for the object, or refuses the task

# A test that has only two words is right with any that is true in some sense.
IN_TWO_WORDS = {
    NEEDED: {NEEDED},
    EXPECTED: {NEEDED},
    UNTESTED: {NEEDED},  # the benchmark's policies steer by their constant objects
    FOLLOWED: {NEEDED, NOT_NEEDED},
    NEEDED_JOINTLY: {NEEDED, NOT_NEEDED},
    HARMFUL: {NOT_NEEDED},
    NOT_NEEDED: {NOT_NEEDED},
}


def graded(
    subject: Subject, test: str, verdicts: Mapping[str, str], is_habit: bool | None = None, in_two_words: bool = False
) -> dict[str, object]:
    """Return the row of one test on one agent. It is wrong if any object is, and right only if all are.

    Args:
        subject: The agent, and the truth about it.
        test: The test's name in tables.
        verdicts: What it says of each object. One that the truth lacks is a plain background, which never varies.
        is_habit: Whether it says that the agent plays by habit, if it can tell.
        in_two_words: Whether it knows only "needed" and "not needed".
    """
    truth = {**dict.fromkeys(verdicts, (UNTESTED,)), **subject.truth}
    said = {name: verdicts.get(name, NO_VERDICT) for name in truth}
    grades = {name: _grade(said[name], truth[name], in_two_words) for name in truth}
    if subject.backups and all(said[name] == NOT_NEEDED for name in subject.backups):
        grades |= dict.fromkeys(subject.backups, WRONG)
    counts = {grade: list(grades.values()).count(grade) for grade in (RIGHT, OPEN, WRONG)}
    # With hundreds of objects, those that are rightly not needed would fill the page.
    listed = [name for name in said if said[name] != NOT_NEEDED or grades[name] != RIGHT]
    return {
        "kind": subject.kind,
        "task": subject.task,
        "seed": subject.seed,
        "test": test,
        "grade": WRONG
        if counts[WRONG] or is_habit not in (None, subject.is_habit)
        else OPEN
        if counts[OPEN]
        else RIGHT,
        **{f"objects_{grade}": count for grade, count in counts.items()},
        "habit": is_habit,
        "verdicts": "; ".join(f"{name}: {said[name]}" for name in listed),
        "truth": "; ".join(f"{name}: {' or '.join(sorted(truth[name]))}" for name in listed),
    }


def _grade(verdict: str, truth: Collection[str], in_two_words: bool) -> str:
    if verdict in (INCONCLUSIVE, NOT_LEARNED, NO_VERDICT):
        return OPEN
    accepted = set().union(*(IN_TWO_WORDS[word] for word in truth)) if in_two_words else truth
    return RIGHT if verdict in accepted else WRONG


def format_grades(rows: pd.DataFrame) -> str:
    """Format the grades as two Markdown tables: each test over all tasks, and each task on its own."""

    def counted(grades: pd.Series) -> str:
        return " / ".join(str((grades == grade).sum()) for grade in (RIGHT, OPEN, WRONG))

    overall = rows.groupby(["test", "kind"], sort=False)["grade"].agg(counted).unstack(sort=False)
    overall["all"] = rows.groupby("test")["grade"].agg(counted)
    by_task = rows.groupby(["task", "test"], sort=False)["grade"].agg(counted).unstack(sort=False)
    return "\n\n".join(
        [
            "The agents whose verdicts are right / open / wrong:",
            markdown_table(overall.rename(columns=str.capitalize), "Test"),
            markdown_table(by_task, "Task"),
        ]
    )
