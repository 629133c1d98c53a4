"""Can an agent's drop under a shift be forecast from its training environment alone, and how early?

PPO agents learn `hprofile/CoinAndFlag-v0`, where following the flag pays as well as following the coin. At several
checkpoints each forecast looks at the flag. The last checkpoint then plays with the flag shifted. The recipe was fixed
on seeds from 100. Each finished agent is added to the CSV file, so the work can be interrupted.
"""

import argparse
import copy
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import stats
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import hprofile
from hprofile.known_truth.coins import CELL, COLUMNS, STEPS, CoinAndFlag

ENV = "hprofile/CoinAndFlag-v0"
OBJECTS = {"flag": "#ff0000", "coin": "#00ff00", "player": "#0000ff"}
SHIFTS = ("anywhere", "mirrored", "faded")
CHECKPOINTS = (2048, 4096, 8192, 20480)
FILTERS = 4  # so few that the first weights decide which colours a network can see
# A player that walks straight to the coin is paid from the step at which it arrives.
BEST_RETURN = np.mean([STEPS + 1 - max(abs(coin - start), 1) for coin, start in np.ndindex(COLUMNS, COLUMNS)])
EQUAL_RETURN = 0.95  # of that
FORECASTS = {"verdicts": "loss", "swap": "swap", "LRP": "lrp", "training return": "shortfall"}


class Tiles(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 64)
        tiles = nn.Conv2d(3, FILTERS, CELL, CELL)
        self.layers = nn.Sequential(tiles, nn.ReLU(), nn.Flatten(), nn.Linear(FILTERS * 3 * COLUMNS, 64), nn.ReLU())

    def forward(self, pictures):
        return self.layers(pictures)


def mean_return(agent, flag, episodes):
    played = hprofile.score(agent, ENV, episodes, seed=1, cores=1, objects=OBJECTS, options={"flag": flag})
    return played["score"].mean()


def forecasts(agent):
    """What the training environment tells of the flag."""
    flag = hprofile.reliance(agent, ENV, objects=OBJECTS, cores=1, budget=6000, episodes=50).loc["flag"]
    data = hprofile.collect(ENV, agent, 100, objects=OBJECTS, budget=800, cores=1)
    shares = {name: hprofile.profile(agent, data, name)["share"].sel(object="flag").item() for name in ("swap", "lrp")}
    return {"verdict": flag["verdict"], "loss": flag["loss"], **shares, "return": flag["unaltered"]}


def one_agent(seed):
    recipe = {"n_steps": 16, "batch_size": 256, "n_epochs": 4, "gamma": 0.8, "learning_rate": 3e-3}
    network = {"features_extractor_class": Tiles, "net_arch": []}
    model = PPO("CnnPolicy", make_vec_env(CoinAndFlag, 32), seed=seed, policy_kwargs=network, device="cpu", **recipe)
    agents = {}
    for step in CHECKPOINTS:
        model.learn(step - model.num_timesteps, reset_num_timesteps=False)
        agents[step] = copy.deepcopy(hprofile.load_agent(model))
    last = agents[CHECKPOINTS[-1]]
    final = mean_return(last, "above", 400)
    drops = {f"drop_{flag}": final - mean_return(last, flag, 400) for flag in SHIFTS}
    rows = [{"seed": seed, "step": step, **forecasts(agent), "final": final, **drops} for step, agent in agents.items()]
    return pd.DataFrame(rows).round(4)


def spearman(forecast, drop):
    """The rank correlation, with a bootstrap interval over agents. A missing forecast is one of no drop."""
    pair = forecast.fillna(0).to_numpy(), drop.to_numpy()
    if not np.ptp(pair[0]):
        return "none"

    def statistic(x, y, axis):
        return np.nan_to_num(stats.pearsonr(stats.rankdata(x, axis=axis), stats.rankdata(y, axis=axis), axis=axis)[0])

    low, high = stats.bootstrap(pair, statistic, paired=True, method="percentile", rng=0).confidence_interval
    return f"{statistic(*pair, 0):.2f} ({low:.2f} to {high:.2f})".replace("-", "−")


def report(table, title):
    table = table.assign(shortfall=BEST_RETURN - table["return"])
    print(f"\n{title}: {table['seed'].nunique()} agents\n")
    print("| Shift | Forecast at step | " + " | ".join(FORECASTS) + " |\n" + "|---" * (2 + len(FORECASTS)) + "|")
    for flag in SHIFTS:
        for step, rows in table.groupby("step"):
            cells = [spearman(rows[column], rows[f"drop_{flag}"]) for column in FORECASTS.values()]
            print(f"| {flag} | {step:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results/forecast.csv"))
    args = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")  # of the untrained networks, and of returns under a shift
    args.out.parent.mkdir(parents=True, exist_ok=True)
    done = set(pd.read_csv(args.out)["seed"]) if args.out.exists() else set()
    for seed in sorted(set(range(args.first_seed, args.first_seed + args.seeds)) - done):
        one_agent(seed).to_csv(args.out, mode="a", header=not args.out.exists(), index=False)
        print(f"Finished seed {seed}.", flush=True)
    results = pd.read_csv(args.out)
    report(results[results["final"] >= EQUAL_RETURN * BEST_RETURN], "Within 5% of the best return")
    report(results, "All")
