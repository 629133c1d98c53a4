"""Repair the Q-learner, which expects the score, or the dueling DQN, which reads the opponent.

    python examples/public_agents/repairs.py q_learning data/breakout-q/hour_18.npz
    python examples/public_agents/repairs.py dueling data/pong-dueling/model.npz

`make public-agents` fetches the weights. docs/findings.md has the results.
"""

import sys

import dueling
import q_learning

import hprofile

RECIPES = {
    "q_learning": (q_learning, "score", {"method": "distillation", "steps": 80_000}),
    "dueling": (dueling, "opponent", {"method": "reward", "steps": 150_000, "budget": 100_000, "max_steps": 1000}),
}

if __name__ == "__main__":
    module, ablated, recipe = RECIPES[sys.argv[1]]
    fixed = hprofile.repair(module.load(sys.argv[2]), module.ENV, ablated, learning_rate=1e-4, **recipe)
    print(fixed.summary)
    for table in (fixed.before, fixed.after):
        print(table[["verdict", "loss", "blank_loss", "unaltered", "altered", "episodes"]].round(2))
