import itertools
import math
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

pytest.importorskip("mujoco")
import mujoco
import myo_sim

from arm import play, taught_actions
from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.papers.arm import choice, model
from hprofile.papers.arm.choice import ChoiceReaction
from hprofile.papers.arm.driving import RemoteDriving
from hprofile.papers.arm.settings import MUSCLES, PROPRIOCEPTION

CHOICE, DRIVING = "hprofile/ChoiceReaction-v0", "hprofile/RemoteDriving-v0"
RELAX = -np.ones(26)


@pytest.mark.parametrize(("game", "options"), [(CHOICE, {}), (CHOICE, {"moving": True}), (DRIVING, {})])
def test_gymnasium_accepts_it_without_a_warning(game, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"hprofile:{game}", labels=True, render_mode="rgb_array", **options).unwrapped)


def test_the_reduced_arm_has_myoarms_muscles_and_mass():
    task, rng = ChoiceReaction(), np.random.default_rng(0)
    with model.unlogged(), warnings.catch_warnings(action="ignore"):
        whole = myo_sim.load_spec("myoarm_r").compile()
    reduced, data, full = task.model, task.data, mujoco.MjData(whole)
    assert [reduced.actuator(i).name for i in range(reduced.nu)] == list(MUSCLES)
    assert reduced.nv - reduced.neq == 5
    for _ in range(10):
        data.qpos[:] = full.qpos[: reduced.nq] = rng.uniform(*reduced.jnt_range.T)
        data.act[:] = full.act[:] = rng.random()
        mujoco.mj_forward(reduced, data)
        mujoco.mj_forward(whole, full)
        assert data.actuator_force == pytest.approx([full.actuator(name).force[0] for name in MUSCLES])
        assert data.qfrc_bias == pytest.approx(full.qfrc_bias[: reduced.nv], abs=1e-6)
    mujoco.mj_resetData(reduced, data)
    mujoco.mj_kinematics(reduced, data)
    assert data.body("humphant_r").xpos == pytest.approx([-0.0176, -0.17, 0.993], abs=1e-5)


@pytest.mark.parametrize("game", [CHOICE, DRIVING])
@pytest.mark.parametrize(("scale_rates", "units"), [(False, (1, 1)), (True, (5, 100))])
def test_every_feature_is_labeled_with_what_it_is(game, scale_rates, units):
    settings = parse_environment({"id": game, "scale_rates": scale_rates})
    env = environments.make(settings)
    env.reset(seed=0)
    observation, labels, data = env.step(np.ones(26))[0], env.labels(), env.unwrapped.data
    names = {part: [settings.objects[i - 1] for i in labels[part].ravel()] for part in observation}
    for part, members in settings.default_groups.items():
        assert (labels[part].shape, labels[part].dtype) == (observation[part].shape, np.uint8)
        assert labels[part].all() and set(names[part]) <= set(members)
    assert names["proprioception"] == list(PROPRIOCEPTION)
    felt = dict(zip(PROPRIOCEPTION, observation["proprioception"], strict=True))
    expected = {
        "pronation_angle": data.joint("pro_sup_r").qpos[0] / (math.pi / 2),
        "elbow_velocity": data.joint("elbow_flexion_r").qvel[0] / units[0],
        "rotation_acceleration": data.joint("shoulder_rot_r").qacc[0] / units[1],
        "fingertip_z": data.site("IFtip_r").xpos[2],
        "BRA_activation": 2 * data.act[data.actuator("BRA").id] - 1,
    }
    assert {name: felt[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    assert not list(env.faults())


@pytest.mark.parametrize("moving", [False, True])
def test_muscles_press_all_four_buttons_within_the_force_window(moving):
    task, pressed = ChoiceReaction(moving=moving), []
    task.reset(seed=0)
    teacher = task.teacher()
    while True:
        target = task.target
        _, reward, terminated, _, info = task.step(teacher())
        force = task.data.sensor(target).data[0]
        assert (reward > 7) == (25 <= force <= 50)
        if reward > 7:
            assert math.dist(task.fingertip, task.data.site(target).xpos) < 0.035
            pressed.append(target)
        if terminated:
            break
    assert info["success"] == 1 and len(pressed) == 10
    assert set(pressed) == set(choice.BUTTONS)


@pytest.mark.parametrize(("force", "on_target", "hits"), [(24, True, 0), (25, True, 1), (51, True, 0), (30, False, 0)])
def test_only_the_right_force_on_the_right_button_counts(force, on_target, hits, monkeypatch):
    task = ChoiceReaction()
    task.reset(seed=0)
    monkeypatch.setattr(task, "simulate", lambda data, action: None)
    task.data.sensordata[:] = [force * ((name == task.target) == on_target) for name in choice.BUTTONS]
    assert task.step(RELAX)[4]["success"] == hits / 10


def test_an_idle_arm_times_out_ten_times_and_the_screen_shows_each_target():
    env = environments.make(parse_environment({"id": CHOICE, "reach_decay": 2}))
    task, targets, distances = env.unwrapped, [], []
    observation, _ = env.reset(seed=0)
    while not env.raw.finished:
        targets.append(task.target)
        colour = 255 * np.array(choice.BUTTONS[task.target][1])
        assert observation["vision"][:3, 20, 60] == pytest.approx(colour, abs=1)
        assert observation["state"][0] == pytest.approx((len(targets) - 1) // 80 / 5 - 1)
        observation, reward, *_ = env.step(RELAX)
        distances.append(math.dist(task.fingertip, task.data.site(targets[-1]).xpos))
        assert reward == pytest.approx((math.exp(-2 * distances[-1]) - 1) / 2)
    assert [len(list(steps)) for _, steps in itertools.groupby(targets)] == [80] * 10
    assert env.raw.metrics() == pytest.approx({"success": 0, "distance": np.mean(distances)})


def test_the_default_reward_and_the_cost_of_effort():
    task = ChoiceReaction()
    task.reset(seed=0)
    reward = task.step(np.ones(26))[1]
    distance = math.dist(task.fingertip, task.data.site(task.target).xpos)
    assert reward == pytest.approx((math.exp(-10 * distance) - 1) / 10 - 26e-4)


def test_moving_buttons_shift_together_by_ten_centimetres_in_their_plane():
    static, moving, shifts = ChoiceReaction(), ChoiceReaction(moving=True), []
    for seed in range(8):
        static.reset(seed=seed)
        moving.reset(seed=seed)
        shift = moving.data.mocap_pos - static.data.mocap_pos
        assert np.allclose(shift, shift[0])
        shifts.append(shift[0])
    assert np.linalg.norm(shifts, axis=1) == pytest.approx(0.1)
    assert shifts @ choice.NORMAL == pytest.approx(0)
    assert np.linalg.matrix_rank(shifts, tol=0.02) == 2
    assert parse_environment(CHOICE).appearance == parse_environment({"id": CHOICE, "moving": True}).appearance


def test_muscles_park_the_car_from_either_side():
    task, sides = RemoteDriving(), set()
    for seed in (0, 2):
        touches = []

        def actions(task, touches=touches):
            sides.add(np.sign(task.data.joint("car").qpos[0] - task.data.mocap_pos[0, 1]))
            for action in taught_actions(task):
                touches.append(task.data.sensor("stick").data[0])
                yield action

        taken, _, success = play(task, seed, actions)
        assert (len(taken), success) == (200, 1)
        assert abs(task.data.joint("car").qvel[0]) < 0.05
        assert max(touches) > 1
    assert sides == {-1, 1}


def test_the_car_starts_outside_and_waits_for_the_stick():
    task = RemoteDriving()
    for seed in range(20):
        assert task.reset(seed=seed)[1]["success"] == 0
        gap = task.data.joint("car").qpos[0] - task.data.mocap_pos[0, 1]
        assert abs(gap) > 1
    for _ in range(20):
        reward = task.step(RELAX)[1]
    reach, offset = math.dist(task.fingertip, (0.543, -0.228, 0.724)), max(abs(gap - 0.12), abs(gap + 0.14))
    assert task.data.joint("car").qpos[0] - task.data.mocap_pos[0, 1] == pytest.approx(gap)
    assert reward == pytest.approx(math.exp(-3 * reach) - 1 + 0.1 * (math.exp(-3 * offset) - 1))


def test_the_car_has_the_originals_speed_at_full_stick():
    task, speeds = RemoteDriving(), []
    task.reset(seed=0)
    task.data.joint("car").qpos = -2.4
    for _ in range(30):
        task.data.joint("stick").qpos, task.data.joint("stick").qvel = 0.349, 0
        task.step(RELAX)
        speeds.append(task.data.joint("car").qvel[0])
    assert speeds[9::10] == pytest.approx([1.15, 1.87, 2.31], abs=0.02)


@pytest.mark.parametrize("action", [np.zeros(25), 0, np.full(26, np.nan)])
def test_a_bad_action_is_refused(action):
    task = ChoiceReaction()
    task.reset(seed=0)
    with pytest.raises(HProfileError, match="26 finite numbers"):
        task.step(action)


def test_bad_options_are_refused():
    with pytest.raises(HProfileError, match="Did you mean 'moving'"):
        ChoiceReaction(movng=True)
    with pytest.raises(HProfileError, match="unknown key 'moving'"):
        RemoteDriving(moving=True)
    with pytest.raises(HProfileError, match="rgb_array"):
        RemoteDriving(render_mode="human")


def test_diverged_physics_ends_the_episode_aloud_and_nothing_leaves_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    choice._model.cache_clear()
    task = ChoiceReaction()
    task.reset(seed=0)
    task.data.qvel[:] = 1e12
    with pytest.warns(HProfileWarning, match="diverged"):
        assert task.step(RELAX)[3]
    task.reset()
    assert not task.step(RELAX)[3]
    assert not list(tmp_path.iterdir())


def test_without_mujoco_the_error_names_the_extra():
    code = "import sys; sys.modules['mujoco'] = None; import hprofile.papers.arm.choice"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "HProfileError: the arm's tasks need mujoco" in error and "[arm]" in error


def test_a_held_action_is_that_action_taken_again():
    held, single, action = ChoiceReaction(action_repeat=3), ChoiceReaction(), np.linspace(-1, 1, 26)
    held.reset(seed=0)
    single.reset(seed=0)
    observation, reward, *_ = held.step(action)
    steps = [single.step(action) for _ in range(3)]
    assert reward == pytest.approx(sum(step[1] for step in steps))
    for name, part in observation.items():
        np.testing.assert_array_equal(part, steps[-1][0][name])
