import numpy as np
import pytest

pytest.importorskip("mujoco")
import mujoco

import toys
from hprofile import environments
from hprofile.config.environments import parse_environment
from hprofile.interventions import UNALTERED, Hide, Recolour
from hprofile.papers.arm import camera
from hprofile.papers.arm.choice import BUTTONS, ChoiceReaction
from hprofile.papers.arm.driving import RemoteDriving

REACHING = [1.2, 1.0, 0.5, 0.9, 0]


def pose(task, angles):
    model, data = task.model, task.data
    data.qpos[task.joints] = angles
    data.qpos[model.eq_obj1id] = model.eq_data[:, 1] * data.qpos[model.eq_obj2id]
    mujoco.mj_forward(model, data)
    return task.camera.look()


def ray_by_ray(task):
    """The nearest opaque geom and its depth, with nothing cached and no ray left out."""
    groups, geom = np.isin(range(6), (camera.STILL, camera.MOVING)).astype(np.uint8), np.zeros(1, np.int32)
    hits = [(mujoco.mj_ray(task.model, task.data, camera.EYE, ray, groups, 1, -1, geom), *geom) for ray in camera.RAYS]
    return np.transpose(hits).reshape(2, 80, 120)


@pytest.mark.parametrize("build", [lambda: ChoiceReaction(moving=True), RemoteDriving])
def test_the_shortcuts_change_no_pixel(build):
    task, rng, arm_pixels = build(), np.random.default_rng(0), []
    for seed in range(8):
        task.reset(seed=seed)
        image = pose(task, rng.uniform([0.5, 0.3, -0.5, 0, -1.5], [2.2, 2.2, 1.5, 2.2, 1.5]))
        depth, geoms = ray_by_ray(task)
        masks = task.camera.masks()
        opaque = ~masks.get("target", np.zeros((80, 120), bool))
        assert np.array_equal(task.camera.geoms[opaque], geoms[opaque])
        assert np.abs(image[3] - 255 * np.where(geoms < 0, 1, np.minimum(depth / 2, 1))).max() <= 0.5 + 1e-6
        assert (sum(masks.values()) == 1).all()
        arm_pixels.append(masks["arm"].sum())
    assert np.median(arm_pixels) > 200


def test_things_stand_where_a_pinhole_camera_puts_them_in_their_colours():
    task, pitch = ChoiceReaction(), np.radians(21)
    vision = task.reset(seed=0)[0]["vision"]
    for name, (_, colour) in BUTTONS.items():
        x, y, z = task.data.site(name).xpos - (0, 0, 1.2)
        depth, up = x * np.cos(pitch) - z * np.sin(pitch), x * np.sin(pitch) + z * np.cos(pitch)
        pixel = vision[:, int(40 - 40 * up / depth), int(60 - 40 * y / depth)]
        assert pixel == pytest.approx([*(255 * np.array(colour)), 255 * depth / 2], abs=1)


def test_the_car_shows_through_the_target_and_keeps_its_label():
    task = RemoteDriving()
    task.reset(seed=0)
    task.data.joint("car").qpos = task.data.mocap_pos[0, 1]
    red, masks = pose(task, 0)[0], task.camera.masks()
    assert masks["car"].sum() > 15
    assert set(red[masks["car"]]) == {153}
    assert red[masks["target"]].max() < 50


def test_the_frames_of_driving_are_two_steps_apart_and_each_has_its_own_labels():
    task = RemoteDriving(labels=True)
    task.reset(seed=0)
    task.data.joint("car").qvel = 2
    steps = [task.step(np.zeros(26)) for _ in range(3)]
    (first, _, _), (now, before, change) = steps[0][0]["vision"], steps[2][0]["vision"]
    labels, car = steps[2][4]["labels"]["vision"], task.objects.index("car") + 1
    assert np.array_equal(before, first)
    assert np.array_equal(labels[1], steps[0][4]["labels"]["vision"][0])
    assert np.abs(2 * (change - 127.5) - (now.astype(int) - before)).max() <= 1
    assert (now > before).any() and (now < before).any()
    assert set(labels[2][now != before]) == {car}
    assert (task.reset(seed=1)[0]["vision"][2] == 128).all()


@pytest.mark.parametrize("game", ["hprofile/ChoiceReaction-v0", "hprofile/RemoteDriving-v0"])
def test_repainting_changes_the_object_and_nothing_else(game):
    settings = parse_environment(game)

    def played(*repaint):
        env = toys.altered(settings, repaint)
        env.reset(seed=0)
        pose(env.unwrapped, REACHING)
        observation, reward, *_ = env.step(np.zeros(26))
        return env.raw.screens[-1].picture(), env.raw.screens[-1].masks, [*observation["proprioception"], reward]

    normal, masks, felt = played()
    for name in settings.paintable:
        for colour in (None, (1, 2, 250)):
            picture, repainted_masks, repainted_felt = played(Recolour([name], colour) if colour else Hide([name]))
            changed = (picture != normal).any(axis=2)
            assert repainted_felt == felt
            assert changed[masks[name]].mean() > 0.6  # the sky stays when the scene is hidden
            if (name, game) != ("scene", "hprofile/RemoteDriving-v0"):  # the floor also shows through the target
                assert not changed[~masks[name]].any()
            if colour is None and name != "scene":
                assert not repainted_masks[name].any()
            if colour and name != "target":
                assert (picture[masks[name]] == colour).all()
    assert np.array_equal(played()[0], normal)  # the compiled model, which all share, is untouched


def test_an_intervention_ends_with_its_episode():
    settings = parse_environment("hprofile/ChoiceReaction-v0")
    env = toys.altered(settings, [Hide(["arm", "buttons"]), Recolour(["screen"], (1, 2, 250))])
    observation, _ = env.reset(seed=1, options={"intervention": UNALTERED})
    assert np.array_equal(observation["vision"], environments.make(settings).reset(seed=1)[0]["vision"])
