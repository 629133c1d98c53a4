"""One of Amidar's enemies moved along its corridor (Fig. 5c)."""

import numpy as np

from hprofile.config.interventions import MoveEnemy
from hprofile.environments.atari.branching import Edit, EditableGame
from hprofile.environments.atari.games.amidar import VERTICAL, X
from hprofile.environments.atari.interventions import EditContext

TILE = 4  # pixels
_CORRIDORS, _BETWEEN_CORNERS = (7, 37, 67, 97, 127, 153), range(8, 129)  # of a sprite's y, and of its x


def move(settings: MoveEnemy, trial: EditContext) -> Edit | None:
    """Move an enemy `dose` tiles away from the agent, unless it would pass the agent or meet a sprite.

    A negative dose moves it closer.
    """
    index, shots = int(trial.instance.removeprefix("enemy_")), trial.stack.shots
    agent, enemy = shots[-1].sprites[0], shots[-1].sprites[index]
    side = int(np.sign(enemy.x - agent.x))
    pixels = side * trial.dose * TILE
    if not side or np.sign(enemy.x + pixels - agent.x) != side or (settings.same_row and enemy.y != agent.y):
        return None
    for shot in shots:
        before = shot.sprites[index]
        after = before._replace(x=before.x + pixels)
        on_track = before.y == enemy.y and before.y in _CORRIDORS and not before.flags & VERTICAL
        meets = any(other.touches(before) or other.touches(after) for other in shot.sprites if other is not before)
        if meets or not on_track or after.x not in _BETWEEN_CORNERS:
            return None

    def edit(game: EditableGame, step: int) -> None:
        game.write({X + game.sprites[index].slot: game.sprites[index].x + pixels})

    return edit
