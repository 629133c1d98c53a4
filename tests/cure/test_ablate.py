import copy
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from hprofile import Ablate, HProfileError, environments
from hprofile.config.environments import parse_environment
from hprofile.config.training import Training
from hprofile.interventions import schedule
from hprofile.training.vectorised import vectorised
from shortcuts import Arrows, Doors

spaces = gym.spaces
TWINS = {"kept": [0], "copy": [1]}


class Twins(gym.Env):
    """Two features that are equal, and that never take one value twice."""

    observation_space = spaces.Box(0, 1, (2,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, steps=3):
        self.steps = steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.full(2, self.np_random.random()), {}

    def step(self, action):
        self.time += 1
        return np.full(2, self.np_random.random()), 1.0, self.time == self.steps, False, {}


class Samples(Twins):
    def __init__(self, space):
        super().__init__()
        self.observation_space = copy.deepcopy(space)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), *super().step(action)[1:]


def episode(env, seed=None):
    seen, done = [env.reset(seed=seed)[0]], False
    while not done:
        observation, _, done, _, _ = env.step(0)
        seen.append(observation)
    return seen


def episodes(env, count, seed=0):
    return [episode(env, None if number else seed) for number in range(count)]


def test_whole_episodes_take_the_object_from_earlier_ones_as_often_as_asked():
    shown = np.array(episodes(Ablate(Twins(), ["copy"], objects=TWINS, probability=0.3), 600))
    own = np.array(episodes(Twins(), 600))
    assert (shown[..., 0] == own[..., 0]).all()
    differs = shown[..., 1] != own[..., 1]
    assert (differs.all(axis=1) == differs.any(axis=1)).all()
    assert differs.mean() == pytest.approx(0.3, abs=0.05)
    for number in np.flatnonzero(differs[:, 0]):
        assert number < 100 or np.isin(shown[number, :, 1], own[:number, :, 1]).all()  # the first donor is its own


def test_a_loop_that_seeds_every_episode_is_ablated_too_and_repeats():
    env = Ablate(Twins(), "copy", objects=TWINS)
    first = np.array([episode(env, seed) for seed in range(200)])
    assert (first[..., 0] != first[..., 1]).mean() == pytest.approx(0.5, abs=0.1)
    again = pickle.loads(pickle.dumps(env))
    assert all((first[seed] == episode(again, seed)).all() for seed in (7, 3, 150))
    assert np.array_equal(episodes(env, 30), episodes(Ablate(Twins(), "copy", objects=TWINS), 30))


def test_a_blank_feature_is_at_its_mean_and_a_blank_object_is_hidden():
    env = Ablate(Twins(), "copy", objects=TWINS, probability=1, intervention="blank")
    last = np.array(episodes(env, 400)[-1])
    assert np.ptp(last[:, 1]) == 0 and last[0, 1] == pytest.approx(0.5, abs=0.04)
    env = Ablate(Arrows(), "light", objects=Arrows.objects, probability=1, intervention="blank")
    assert np.array_equal(episodes(env, 3), np.array(episodes(Arrows(), 3)) * [0, 1, 1])


def test_a_resampled_object_in_a_picture_is_whole_and_tells_nothing():
    shown = np.concatenate(episodes(Ablate(Arrows(), "light", objects=Arrows.objects, probability=1), 40))
    own = np.concatenate(episodes(Arrows(), 40))
    assert (shown[..., 1:] == own[..., 1:]).all() and ((shown[..., 0] == 255).sum(axis=(1, 2)) == 12).all()
    assert (Arrows.by_light(shown) == Arrows.by_light(own)).mean() == pytest.approx(0.5, abs=0.08)


TOP = {"it": {"y": [0, 2]}}
MIXED = spaces.Dict(picture=spaces.Box(0, 255, (8, 8, 3), np.uint8), it=spaces.Discrete(9), x=spaces.Box(0, 1, (2,)))
FORMATS = {
    "table": (spaces.Box(-9, 9, (2, 3), np.int64), {"it": [0, 1]}, np.s_[1]),
    "choices": (spaces.MultiDiscrete([7, 3], start=[2, 5]), {"it": list(range(7))}, np.s_[1]),
    "tuple": (spaces.Tuple([spaces.Discrete(9), spaces.Box(0, 1, (2,))]), {"it": list(range(9))}, 1),
    "grey": (spaces.Box(0, 255, (8, 9), np.uint8), TOP, np.s_[2:]),
    "channels first": (spaces.Box(0, 1, (3, 8, 9), np.float32), TOP, np.s_[:, 2:]),
    "stack": (spaces.Box(0, 255, (8, 9, 4), np.uint8), TOP, np.s_[2:]),
    "grid": (spaces.Box(0, 1, (6, 6, 2), bool), {"it": {"channel": 0}}, np.s_[..., 1]),
    "binary grid": (spaces.MultiBinary((6, 6, 2)), {"it": {"channel": 0}}, np.s_[..., 1]),
    "dict": (MIXED, {"it": {"input": "it"}}, "picture"),
    "picture in a dict": (MIXED, TOP, "x"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("intervention", ["resample", "blank"])
@pytest.mark.parametrize("name", FORMATS)
def test_observations_keep_their_format_and_all_else_in_them(name, intervention):
    space, objects, rest = FORMATS[name]
    env = Ablate(Samples(space), "it", objects=objects, probability=1, intervention=intervention)
    check_env(env, skip_render_check=True)
    pairs = list(zip(*(itertools.chain(*episodes(one, 4)) for one in (env, Samples(space))), strict=True))
    for shown, own in pairs:
        assert shown in space and type(shown) is type(own)
        assert data_equivalence(shown[rest], own[rest], exact=True)
    assert not all(data_equivalence(*pair) for pair in pairs)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_can_be_made_again_from_its_spec():
    env = Ablate(gym.make("CartPole-v1"), ["feature_0"], probability=1)
    check_env(env, skip_render_check=True)
    assert np.array_equal(episode(env.spec.make(), 0), episode(env, 0))


def test_channels_the_background_and_every_frame_of_a_stack_can_be_ablated():
    grid = FORMATS["grid"][0]
    env = Ablate(Samples(grid), "channel_1", objects="channels", probability=1, intervention="blank")
    assert np.array_equal(episode(env, 0), np.array(episode(Samples(grid), 0)) & [True, False])
    for ablated, objects in (("background", {"kept": [0]}), ("copy", TWINS)):
        stacks = [gym.wrappers.FrameStackObservation(Twins(), 3) for _ in range(2)]
        shown = np.array(episodes(Ablate(stacks[0], ablated, objects=objects, probability=1), 5))
        own = np.array(episodes(stacks[1], 5))
        assert (shown[..., 0] == own[..., 0]).all() and (shown[..., 1] != own[..., 1]).all()


def test_it_leaves_the_random_streams_of_an_unseeded_environment_and_of_its_actions_alone():
    envs = [Ablate(gym.wrappers.FrameStackObservation(Twins(), 3), "copy", objects=TWINS) for _ in range(2)]
    assert envs[0].reset()[0][0, 0] != envs[1].reset()[0][0, 0]
    state = envs[0].action_space.np_random.bit_generator.state
    envs[0].reset(seed=0)
    assert envs[0].action_space.np_random.bit_generator.state == state


@pytest.mark.parametrize(("steps", "count"), [(1, 400), (3000, 4)])
def test_its_memory_is_bounded(steps, count):
    env = Ablate(Twins(steps), "copy", objects=TWINS)
    episodes(env, count)
    donors = env._ablator.schedule._donors
    assert len(donors) <= schedule.MOST_DONORS and sum(map(len, donors)) <= schedule.MOST_DONOR_STEPS


def assert_ablated_by_episode(played):
    """Each is a list of one episode's observations."""
    differs = np.array(played)[..., 0] != np.array(played)[..., 1]
    assert (differs.all(axis=1) == differs.any(axis=1)).all() and differs.mean() == pytest.approx(0.5, abs=0.1)


def gymnasium_episodes(envs, mode):
    running, played = [[row] for row in envs.reset(seed=0)[0]], []
    while len(played) < 200:
        observations, _, ended, _, info = envs.step(np.zeros(2, int))
        for index, row in enumerate(observations):
            is_next = mode is AutoresetMode.SAME_STEP and ended[index]
            running[index].append(info["final_obs"][index] if is_next else row)
            if ended[index]:
                played.append(running[index])
                running[index] = [row] if is_next else []
        if mode is AutoresetMode.DISABLED and ended.any():
            observations, _ = envs.reset(options={"reset_mask": ended})
            running = [own or [row] for own, row in zip(running, observations, strict=True)]
    return played


@pytest.mark.parametrize("mode", AutoresetMode)
def test_around_and_inside_gymnasiums_vector_environments(mode):
    around = Ablate(SyncVectorEnv([Twins] * 2, autoreset_mode=mode), "copy", objects=TWINS)
    inside = SyncVectorEnv([lambda: Ablate(Twins(), "copy", objects=TWINS)] * 2, autoreset_mode=mode)
    for envs in (around, inside):
        assert_ablated_by_episode(played := gymnasium_episodes(envs, mode))
        assert np.array_equal(played, gymnasium_episodes(envs, mode))


def sb3_episodes(envs):
    envs.seed(0)
    running, played = [[row] for row in envs.reset()], []
    while len(played) < 200:
        observations, _, dones, infos = envs.step(np.zeros(2, int))
        for index, row in enumerate(observations):
            if dones[index]:
                played.append([*running[index], infos[index]["terminal_observation"]])
                running[index] = []
            running[index].append(row)
    return played


def test_around_and_inside_sb3s_vector_environments():
    around = Ablate(DummyVecEnv([Twins] * 2), "copy", objects=TWINS)
    inside = DummyVecEnv([lambda: Ablate(Twins(), "copy", objects=TWINS)] * 2)
    for envs in (around, inside):
        assert_ablated_by_episode(played := sb3_episodes(envs))
        assert np.array_equal(played, sb3_episodes(envs))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Ablate(Doors(), "ligth", objects=Doors.objects), "unknown object 'ligth'. Did you mean 'light'"),
        (lambda: Ablate(Doors(), [], objects=Doors.objects), "at least 1 item"),
        (lambda: Ablate(Doors(), "light", objects=Doors.objects, probability=2), "probability"),
        (lambda: Ablate(Doors(), "light", objects=Doors.objects, intervention="hide"), "unknown value 'hide'"),
        (lambda: Ablate(Doors(), "light", objects={"light": [9]}), "features run from 0 to 5"),
        (lambda: Ablate(Doors(), "background", objects=Doors.objects), "no background"),
        (lambda: Ablate(Arrows(), "light"), "Arrows shows pixels, so it needs 'objects'"),
        (lambda: Ablate(Arrows(), "light", objects="auto"), "cannot propose"),
        (lambda: Ablate("CartPole-v1", "feature_0"), "Make one first"),
        (lambda: Ablate(VecNormalize(DummyVecEnv([Doors])), "feature_0"), r"Use VecNormalize\(Ablate"),
        (lambda: Ablate(VecFrameStack(DummyVecEnv([Doors]), 2), "feature_0"), r"Use VecFrameStack\(Ablate"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(HProfileError, match=message):
        make()


def test_a_configs_ablate_applies_to_training_alone():
    settings = parse_environment({"factory": Twins, "objects": TWINS, "ablate": ["copy"]})
    assert_ablated_by_episode(sb3_episodes(vectorised(settings, 2)))
    assert not np.ptp(episodes(environments.make(settings), 20), axis=2).any()


@pytest.mark.parametrize("name", ["hprofile/DualPong-v0", "BreakoutNoFrameskip-v4"])
def test_a_built_in_game_trains_without_its_paddle(name):
    def newest_frames(**keys):
        envs = vectorised(parse_environment({"id": name, **keys}), 1)
        envs.seed(0)
        envs.reset()
        envs.step(np.zeros(1, int))
        return envs.reset()[0, -1], envs.envs[0].get_wrapper_attr("labels")()[-1]

    paddle = parse_environment(name).objects.index("paddle") + 1
    own, labels = newest_frames(ablate={"objects": "paddle", "probability": 0})
    for intervention in ("blank", "resample"):
        shown, _ = newest_frames(ablate={"objects": "paddle", "probability": 1, "intervention": intervention})
        assert (shown == own)[(labels > 0) & (labels != paddle)].all()
        assert intervention == "resample" or (shown != own)[labels == paddle].mean() > 0.5


def test_ablate_names_a_run_and_then_so_do_the_objects_but_groups_still_share_a_dataset():
    def training(**keys):
        environment = {"id": "CartPole-v1", "objects": {"cart": [0, 1]}} | keys
        return Training(environment=environment, algorithm={"type": "ppo", "network": "mlp"}, seed=0)

    plain, ablated, other_cart = training(), training(ablate="cart"), {"cart": [0]}
    assert "ablate" not in plain.plain()["environment"] and plain.key == training(objects=other_cart).key
    often = training(ablate={"objects": ["cart"], "probability": 1})
    assert len({plain.key, ablated.key, often.key, training(ablate="cart", objects=other_cart).key}) == 4
    assert Training(**ablated.plain()).key == ablated.key
    assert plain.environment.appearance == ablated.environment.appearance
    with pytest.raises(ValueError, match="ablate: cannot ablate the unknown object 'pole'"):
        training(ablate="pole")
