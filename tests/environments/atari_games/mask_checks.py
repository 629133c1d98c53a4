"""An emulator for the mask tests, and the checks that hold in every game."""

import numpy as np
from ale_py import ALEInterface, LoggerMode, roms

from hprofile.environments.atari.games import ConsoleFrame

ALEInterface.setLoggerMode(LoggerMode.Error)


class Console:
    """One game, frame by frame. It reads the RGB picture, which the masks never see."""

    def __init__(self, rom, seed=0):
        self.ale = ALEInterface()
        self.ale.setFloat("repeat_action_probability", 0)
        self.ale.setInt("random_seed", seed)
        self.ale.loadROM(roms.get_rom_path(rom))
        self.actions = self.ale.getMinimalActionSet()
        self.rng = np.random.default_rng(seed)
        self.action = 0
        self.score = 0

    @property
    def ram(self):
        return self.ale.getRAM().tolist()

    def write(self, values):
        for address, value in values.items():
            self.ale.setRAM(address, value)

    def still(self):
        """The frame that a reset leaves on the screen."""
        return ConsoleFrame(self.ale.getScreen(), self.ale.getRAM(), self.ale.getRAM())

    def step(self, action=None):
        """Play one frame; by default at random, holding each action for a while."""
        if action is None:
            if self.rng.random() < 0.1:
                self.action = self.rng.integers(len(self.actions))
            action = self.action
        before = self.ale.getRAM()
        self.score += self.ale.act(self.actions[action])
        return ConsoleFrame(self.ale.getScreen(), self.ale.getRAM(), before)

    def picture(self):
        """The screen as 0xRRGGBB."""
        rgb = self.ale.getScreenRGB().astype(np.int32)
        return rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2]


def labelled(masks):
    """The union of the masks, which must be disjoint."""
    assert all(mask.shape == (210, 160) and mask.dtype == bool for mask in masks.values())
    union = np.logical_or.reduce(list(masks.values()))
    assert area(union) == sum(map(area, masks.values()))
    return union


def area(mask):
    return np.count_nonzero(mask)


def box(x, y, width, height):
    """A rectangle that wraps around the screen's sides, as sprites do."""
    mask = np.zeros((210, 160), bool)
    mask[max(y, 0) : y + height, np.arange(x, x + width) % 160] = True
    return mask


def within(mask, bounds):
    return not (mask & ~bounds).any()
