"""Each intervention changes what it names and nothing else, in the real emulator."""

import functools

import numpy as np
import pytest
from pydantic import TypeAdapter

from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.config.interventions import AMIDAR, BREAKOUT, INTERVENTIONS, AnyIntervention, Tunnel
from hprofile.environments.atari import regions
from hprofile.environments.atari.branching import Game
from hprofile.environments.atari.games import amidar, breakout, region
from hprofile.environments.atari.interventions import Trial
from hprofile.environments.atari.stacks import Box
from hprofile.rollout.games import SeededGame

WALL, COURT = np.s_[57:93, 8:152], np.s_[93:210, 8:152]
SCORE_INTERVENTIONS = ["intermittent_reset", "random_varying", "fixed", "decremented"]


def branch(game, moment, instance="", dose=None, seed=0, **settings):
    """False if the intervention cannot be made."""
    settings = TypeAdapter(AnyIntervention).validate_python(settings)
    edit = INTERVENTIONS.load(settings.type)(settings, Trial(moment.stack, instance, dose, np.random.default_rng(seed)))
    if edit:
        game.branch(moment, edit, settings.lasting)
    return bool(edit)


def play(game, actions):
    found = []
    for action in actions:
        game.step(action)
        found.append((game.stack.observation, game.ram, game.reward, game.ale.getEpisodeFrameNumber()))
    return [np.array(column) for column in zip(*found, strict=True)]


def follow(ram):
    gap = int(ram[99]) - int(ram[72]) - 7
    return 1 if not ram[101] else 2 if gap > 8 else 3 if gap < -8 else 0


@pytest.fixture(scope="module")
def tunnels():
    """Moments of a scripted player, before a wall that is given a tunnel in its fifth column."""
    game, moments = Game(BREAKOUT, functools.partial(regions.tunnel, options=Tunnel(type="tunnel"))), []
    game.start(0)
    for step in range(500):
        game.write({57: 5})
        game.step(follow(game.ram))
        if game.reward:  # until then the game keeps rebuilding the wall
            game.write({24 + row: game.ram[24 + row] & 0xFC for row in range(5)})
        if step % 7 == 0 and len(game.stack.views) == 4 and game.stack.instances:
            moments.append(game.save())
    assert len(moments) > 15
    return game, moments


@pytest.fixture(scope="module")
def maze():
    """The start, then moments of a player who goes up to the top corridor and waits there."""
    game = Game(AMIDAR, functools.partial(regions.enemies, options=None))
    game.start(0)
    moments = [game.save()]
    for step in range(120):
        game.step(2)
        if step > 66 and step % 4 == 0 and len(game.stack.views) == 4:
            moments.append(game.save())
    return game, moments


@pytest.mark.parametrize("name", [BREAKOUT, AMIDAR])
def test_a_game_plays_as_the_training_pipeline_does(name):
    seeded, game = SeededGame(environments.make(parse_environment(name))), Game(name)
    game.start(0), game.step(1)  # what came before does not matter
    seeded.start(3, 1)
    game.start(int(np.random.default_rng([3, 1]).integers(2**31)))
    lives = set()
    for action in np.random.default_rng(0).integers(game.action_space.n, size=300):
        assert np.array_equal(seeded.observation, game.stack.observation)
        seeded.step(action), game.step(action)
        lives.add(game.ale.lives())
        if game.over:
            break
    record = seeded.env.record
    assert len(lives) > 1 and game.reward == (record.finished[0].score if game.over else record.score)


@pytest.mark.parametrize("moments", ["tunnels", "maze"])
def test_the_null_intervention_reproduces_the_control_exactly(moments, request):
    game, moments = request.getfixturevalue(moments)
    actions = np.random.default_rng(0).integers(4, size=25)
    for moment in moments[::5]:
        game.branch(moment)
        control = play(game, actions)
        assert branch(game, moment, type="none", lasting=True)
        assert np.array_equal(game.stack.observation, moment.stack.observation)
        assert all(map(np.array_equal, control, play(game, actions)))


def test_a_tunnels_box_and_bricks(tunnels):
    found = tunnels[1][0].stack.region("tunnel")
    picture = tunnels[1][0].stack.shots[-1].picture
    assert found.box == Box(32, 57, 24, 36)
    assert np.array_equal(
        np.any([region(*box) for box in found.objects.values()], axis=0), picture.any(axis=-1) & region(*found.box)
    )


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("dose", [1, 5, 15, None])
def test_moved_bricks(tunnels, dose, together):
    """No dose is the reflection."""
    game, moments = tunnels
    move = np.fliplr if dose is None else functools.partial(np.roll, shift=8 * dose, axis=1)
    made = 0
    for moment in moments:
        if not branch(
            game, moment, "tunnel", dose, type="shift_bricks" if dose else "reflect_bricks", ball_and_paddle=together
        ):
            continue
        made += 1
        for control, treated in zip(moment.stack.shots, game.stack.shots, strict=True):
            expected = control.picture.copy()
            for part in (WALL, COURT) if together else (WALL,):
                expected[part] = move(expected[part])
            assert np.array_equal(treated.picture, expected)
            if not together:
                assert np.array_equal(treated.frame.ram[36:], control.frame.ram[36:])
        column = 13 if dose is None else (4 + dose) % 18
        assert game.stack.region("tunnel").box == Box(8 * column, 57, 24, 36)
    assert made == len(moments) or (together and made >= 3)


def test_a_reflected_ball_and_paddle_stay_reflected(tunnels):
    game, moments = tunnels
    gaps = []
    for moment in moments:
        game.branch(moment)
        control = play(game, [0, 0])[1].astype(int)
        if branch(game, moment, "tunnel", type="reflect_bricks", ball_and_paddle=True):
            treated = play(game, [0, 0])[1].astype(int)
            if control[:, 101].max() < 170 and control[:, 99].min() > 62 and control[:, 99].max() < 194:  # no rebound
                assert np.array_equal(treated[:, 99], 256 - control[:, 99])
                gaps.append(treated[-1, 72] - (254 - 2 * control[-1, 108] - control[-1, 72]))
    assert len(gaps) > 5 and np.abs(gaps).max() <= 3  # the knob is read in twos


def test_a_tunnel_that_is_cut_in_two_is_none(tunnels):
    game, moments = tunnels
    wide = {24 + row: 0xF0 for row in range(5)}
    assert branch(game, moments[0], type="write_ram", values=wide)
    play(game, [0] * 4)
    moment = game.save()
    assert moment.stack.region("tunnel").box.width == 32
    assert branch(game, moment, "tunnel", 14, type="shift_bricks") and not game.stack.instances


@pytest.mark.parametrize("name", SCORE_INTERVENTIONS)
def test_a_rewritten_score_leaves_rewards_time_and_the_board_alone(maze, name):
    game, (start, *_) = maze
    actions = np.random.default_rng(1).integers(2, 6, size=30).repeat(10)
    game.branch(start)
    observations, ram, rewards, frames = play(game, actions)
    assert rewards[-1] > 5 and game.ale.lives() < 11
    branch(game, start, type=name)
    treated = play(game, actions)
    assert np.array_equal(treated[2], rewards)
    assert np.array_equal(treated[3], frames)  # the paper's code slipped no-ops into two of the four
    assert np.array_equal(treated[1][:, 6:89], ram[:, 6:89])
    changed = (treated[0] != observations).any(axis=(0, 1))
    assert changed[69:74, 29:55].sum() == changed.sum() > 0


def test_the_scores_that_are_shown(maze):
    game, (start, *_) = maze

    def shown(name, seed=0, **options):
        branch(game, start, seed=seed, type=name, **options)
        return [amidar.score(ram) for ram in play(game, [0] * 12)[1]]

    assert shown("decremented", start=50, decrement=[7, 7]) == [43, 36, 29, 22, 15, 8, 1, 0, 0, 0, 0, 0]
    fixed = [set(shown("fixed", seed)) for seed in range(3)]
    assert all(len(scores) == 1 for scores in fixed) and len(set.union(*fixed)) == 3
    assert np.flatnonzero(np.diff(shown("random_varying", period=[5, 5]))).tolist() == [3, 8]
    branch(game, start, type="write_ram", values={89: 0x42})
    play(game, [0] * 4)
    start = game.save()
    assert shown("none") == [42] * 12 and shown("intermittent_reset") == [0] * 12


@pytest.mark.parametrize("dose", [-8, -2, 4])
def test_a_moved_enemy(maze, dose):
    game, moments = maze
    made = 0
    for moment in moments[1:]:
        for name in moment.stack.instances:
            if not branch(game, moment, name, dose, type="move_enemy", doses=dose, same_row=False):
                continue
            made, index = made + 1, int(name[-1])
            before, after = moment.stack.region(name), game.stack.region(name)
            assert after.distance - before.distance == 4 * dose and after.box.y == before.box.y
            for control, treated in zip(moment.stack.shots, game.stack.shots, strict=True):
                differing = [i for i in range(7) if control.sprites[i] != treated.sprites[i]]
                boxes = region(*control.sprites[index].box) | region(*treated.sprites[index].box)
                assert differing == [index]
                assert np.array_equal(control.picture[~boxes], treated.picture[~boxes])
            if made % 3 == 0:  # it walks on, and the game does not hang
                place = game.sprites[index]
                play(game, [0] * 6)
                assert game.sprites[index].distance(place) > 3 and game.stack.shots[-1].picture.any()
    assert made > 5


def test_by_default_only_an_enemy_in_the_agents_row_is_moved(maze):
    game, moments = maze
    moved = [
        moment.stack.shots[-1].sprites[int(name[-1])].y
        for moment in moments[1:]
        for name in moment.stack.instances
        if branch(game, moment, name, 2, type="move_enemy", doses=2)
    ]
    assert set(moved) == {7}


def test_repainting_changes_pixels_and_no_state(tunnels):
    game, (moment, *_) = tunnels
    game.branch(moment)
    control = play(game, [0] * 5)
    branch(game, moment, type="repaint", objects="bricks")
    treated = play(game, [0] * 5)
    assert np.array_equal(treated[1], control[1]) and breakout.wall(game.ram).any()
    assert control[0][..., 23:37, 5:79].any() and not game.stack.shots[-1].picture[WALL].any()
