"""Each intervention changes what it names and nothing else, in the real emulator."""

import functools

import numpy as np
import pytest
from pydantic import TypeAdapter

from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.config.interventions import AMIDAR, BREAKOUT, INTERVENTIONS, AnyIntervention, Tunnel
from hprofile.environments.atari import regions
from hprofile.environments.atari.branching import BranchingEnv, EditState
from hprofile.environments.atari.games import amidar, breakout, region
from hprofile.environments.atari.interventions import EditContext
from hprofile.environments.atari.stacks import Box
from hprofile.interventions import UNALTERED

WALL, COURT = np.s_[57:93, 8:152], np.s_[93:210, 8:152]
SCORE_INTERVENTIONS = ["intermittent_reset", "random_varying", "fixed", "decremented"]


def branch(game, moment, instance="", dose=None, seed=0, **settings):
    """False if the intervention cannot be made."""
    settings = TypeAdapter(AnyIntervention).validate_python(settings)
    edit = INTERVENTIONS.load(settings.type)(
        settings, EditContext(moment.stack, instance, dose, np.random.default_rng(seed))
    )
    if edit:
        game.reset(options={"state": moment, "intervention": EditState(edit, settings.lasting)})
    return bool(edit)


def restore(env, moment):
    env.reset(options={"state": moment, "intervention": UNALTERED})


def step(env, action):
    if env.step(action)[2] and not env.raw.finished:
        env.reset()


def play(game, actions):
    found = []
    for action in actions:
        step(game, action)
        found.append(
            (game.stack.observation, game.game.ram, game.raw.episode_return, game.game.ale.getEpisodeFrameNumber())
        )
    return [np.array(column) for column in zip(*found, strict=True)]


def follow(ram):
    gap = int(ram[99]) - int(ram[72]) - 7
    return 1 if not ram[101] else 2 if gap > 8 else 3 if gap < -8 else 0


@pytest.fixture(scope="module")
def tunnels():
    """Moments of a scripted player, before a wall that is given a tunnel in its fifth column."""
    game, moments = BranchingEnv(BREAKOUT, functools.partial(regions.tunnel, options=Tunnel(type="tunnel"))), []
    game.reset(seed=0)
    for time in range(500):
        game.game.write({57: 5})
        step(game, follow(game.game.ram))
        if game.raw.episode_return:  # until then the game keeps rebuilding the wall
            game.game.write({24 + row: game.game.ram[24 + row] & 0xFC for row in range(5)})
        if time % 7 == 0 and len(game.stack.views) == 4 and game.stack.instances:
            moments.append(game.save())
    assert len(moments) > 15
    return game, moments


@pytest.fixture(scope="module")
def maze():
    """The start, then moments of a player who goes up to the top corridor and waits there."""
    game = BranchingEnv(AMIDAR, functools.partial(regions.enemies, options=None))
    game.reset(seed=0)
    moments = [game.save()]
    for time in range(120):
        step(game, 2)
        if time > 66 and time % 4 == 0 and len(game.stack.views) == 4:
            moments.append(game.save())
    return game, moments


@pytest.mark.parametrize("name", [BREAKOUT, AMIDAR])
def test_a_game_plays_as_the_training_pipeline_does(name):
    plain, game = environments.make(parse_environment(name)), BranchingEnv(name)
    game.reset(seed=0), step(game, 1)  # what came before does not matter
    plain.reset(seed=3), game.reset(seed=3)
    lives = set()
    for action in np.random.default_rng(0).integers(game.action_space.n, size=300):
        assert np.array_equal(plain.observation, game.observation)
        assert np.array_equal(game.observation, game.stack.observation)
        step(plain, action), step(game, action)
        lives.add(game.game.ale.lives())
        if game.raw.finished:
            break
    assert len(lives) > 1 and game.raw.outcome() == plain.raw.outcome()


@pytest.mark.parametrize("moments", ["tunnels", "maze"])
def test_the_null_intervention_reproduces_the_control_exactly(moments, request):
    game, moments = request.getfixturevalue(moments)
    actions = np.random.default_rng(0).integers(4, size=25)
    for moment in moments[::5]:
        restore(game, moment)
        control = play(game, actions)
        assert branch(game, moment, type="none", lasting=True)
        assert np.array_equal(game.stack.observation, moment.stack.observation)
        assert all(map(np.array_equal, control, play(game, actions)))


def test_a_tunnels_box_and_bricks(tunnels):
    found = tunnels[1][0].stack.region("tunnel")
    picture = tunnels[1][0].stack.shots[-1].pixels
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
            expected = control.pixels.copy()
            for part in (WALL, COURT) if together else (WALL,):
                expected[part] = move(expected[part])
            assert np.array_equal(treated.pixels, expected)
            if not together:
                assert np.array_equal(treated.frame.ram[36:], control.frame.ram[36:])
        column = 13 if dose is None else (4 + dose) % 18
        assert game.stack.region("tunnel").box == Box(8 * column, 57, 24, 36)
    assert made == len(moments) or (together and made >= 3)


def test_a_reflected_ball_and_paddle_stay_reflected(tunnels):
    game, moments = tunnels
    gaps = []
    for moment in moments:
        restore(game, moment)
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
    restore(game, start)
    observations, ram, rewards, frames = play(game, actions)
    assert rewards[-1] > 5 and game.game.ale.lives() < 11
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
                assert np.array_equal(control.pixels[~boxes], treated.pixels[~boxes])
            if made % 3 == 0:  # it walks on, and the game does not hang
                place = game.game.sprites[index]
                play(game, [0] * 6)
                assert game.game.sprites[index].distance(place) > 3 and game.stack.shots[-1].pixels.any()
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
    restore(game, moment)
    control = play(game, [0] * 5)
    branch(game, moment, type="repaint", objects="bricks")
    treated = play(game, [0] * 5)
    assert np.array_equal(treated[1], control[1]) and breakout.wall(game.game.ram).any()
    assert control[0][..., 23:37, 5:79].any() and not game.stack.shots[-1].pixels[WALL].any()
