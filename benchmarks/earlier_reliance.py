"""The reliance test of an earlier checkout, on the agents of `hprofile benchmark`, beside this one's verdicts.

    hprofile benchmark --out results/benchmark
    git worktree add ../earlier 87ae405
    python benchmarks/earlier_reliance.py ../earlier results/benchmark

That commit hides, freezes or holds one object at a time. It runs in a process of its own, with its defaults, but for
`strict=False`: it would otherwise refuse every task in which an object is sometimes absent. Its verdicts are kept
in the folder, as earlier_verdicts.json, and the grades of all three tests are written to all_verdicts.csv.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import cloudpickle
import pandas as pd
import torch

import hprofile

TEST = "earlier test"


def serve():
    """In the earlier checkout: print the verdicts of each agent that comes in."""
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    for modules, env, seed in pickle.load(sys.stdin.buffer):
        try:
            verdicts = hprofile.reliance(hprofile.Agent(**modules), env, seed, cores=1, strict=False)["verdict"]
        except hprofile.HProfileError as error:
            print(f"refused: {error}", file=sys.stderr)
            verdicts = {}
        print(json.dumps(dict(verdicts)), flush=True)


def earlier_verdicts(checkout, subjects):
    from hprofile.known_truth import displays, puzzles, tasks
    from hprofile.policies import networks
    from hprofile.user_code import resolve

    for module in (displays, puzzles, tasks, networks):  # the earlier checkout lacks them, or has others
        cloudpickle.register_pickle_by_value(module)
    jobs = [
        (
            dict(subject.agent.modules().items()),
            subject.env | {"factory": resolve(subject.env["factory"])},
            subject.seed,
        )
        for subject in subjects
    ]
    variables = os.environ | {"PYTHONPATH": str(checkout.resolve() / "scripts")}
    command = [sys.executable, __file__, "--serve"]
    done = subprocess.run(command, input=cloudpickle.dumps(jobs), stdout=subprocess.PIPE, env=variables, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def main():
    from hprofile.known_truth import grading, scoring
    from hprofile.stats.results import read_table, write_table

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("out", type=Path, help="the folder of `hprofile benchmark`")
    args = parser.parse_args()
    if not (args.checkout / "scripts/hprofile").is_dir():
        parser.error(f"{args.checkout} is no checkout of hprofile.")

    rows = read_table(args.out / "verdicts.csv")
    scored = set(zip(rows["task"], rows["seed"], strict=True))
    cases = [case for case in scoring.cases([], scoring.MOST_SEEDS) if (case.title, case.seed) in scored]
    subjects = [scoring.subject_of(case, args.out) for case in cases]
    stored = args.out / "earlier_verdicts.json"
    names = [f"{subject.task}/{subject.seed}" for subject in subjects]
    known = json.loads(stored.read_text()) if stored.exists() else {}
    missing = {name: subject for name, subject in zip(names, subjects, strict=True) if name not in known}
    if missing:
        known |= dict(zip(missing, earlier_verdicts(args.checkout, missing.values()), strict=True))
        stored.write_text(json.dumps(known))
    earlier = [
        grading.graded(subject, TEST, known[name], in_two_words=True)
        for name, subject in zip(names, subjects, strict=True)
    ]
    rows = pd.concat([rows, pd.DataFrame(earlier)])
    write_table(rows, args.out / "all_verdicts.csv")
    print(grading.format_grades(rows))


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
