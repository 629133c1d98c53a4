"""How well `objects: auto` finds the objects of the five labeled games, and a picture of it on twelve others.

For each labeled object the score is its overlap (intersection over union) with the closest proposed one, over 100
screens of random play with another seed than the proposal's. The argument is the path of the picture.
"""

import sys

import gymnasium as gym
import numpy as np

from hprofile.commands.objects import PALETTE
from hprofile.config.environments import parse_environment
from hprofile.environments.atari.emulator import make_game
from hprofile.environments.custom.proposing import masks_in, random_play
from hprofile.environments.labels import labels_of
from hprofile.plots import images, style

LABELED = "Pong Breakout SpaceInvaders MsPacman Amidar"
OTHERS = "Asterix Assault BeamRider Boxing DemonAttack Freeway Frostbite Kangaroo Qbert Seaquest Skiing Tennis"


def proposed(game):
    return parse_environment({"id": f"{game}NoFrameskip-v4", "objects": "auto"})


def overlaps(game):
    settings = proposed(game)
    env, shared, joint = make_game(settings.id), 0, 0
    emulator = env.get_wrapper_attr("ale")
    emulator.use_built_in_labels(settings.id, staged=False)
    names = parse_environment(settings.id).objects
    env.reset(seed=1)
    env.action_space.seed(1)
    for _ in range(100):
        action = env.action_space.sample()
        for _ in range(17):
            screen, _, is_over, *_ = env.step(action)
        masks = emulator.label(screen)()
        truth, found = np.array([masks[name] for name in names])[:, None], masks_in(screen, settings)
        shared, joint = shared + (truth & found).sum(axis=(2, 3)), joint + (truth | found).sum(axis=(2, 3))
        if is_over:
            env.reset()
    best = (shared / np.maximum(joint, 1)).max(axis=1)
    return ", ".join(f"{name} {value:.2f}" for name, value in zip(names, best, strict=True))


def gallery(path):
    with style.theme(""):
        figure, axes = style.grid(4, 6, width=1.5, height=2.1)
        for index, game in enumerate(OTHERS.split()):
            settings = proposed(game)
            screen = random_play(gym.make(settings.id), game, seed=1)[40]
            above, below = axes[2 * (index // 6) :][:2, index % 6]
            images.show(above, screen, game)
            colours = dict(zip(settings.objects, PALETTE.split(), strict=False))
            labels = labels_of(masks_in(screen, settings))
            images.show(below, images.labeled(0.4 * images.grey(screen.mean(axis=2)), labels, colours))
        figure.savefig(path, dpi=110)


if __name__ == "__main__":
    for name in LABELED.split():
        print(f"{name}: {overlaps(name)}", flush=True)
    if sys.argv[1:]:
        gallery(sys.argv[1])
