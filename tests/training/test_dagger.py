import numpy as np
import pytest
import torch
from stable_baselines3.common.logger import Logger
from torch import nn

import hprofile
import toys
from hprofile.config.training import Training
from hprofile.papers.arm.choice import ChoiceReaction
from hprofile.papers.arm.driving import RemoteDriving
from hprofile.papers.arm.standardising import standardised
from hprofile.studies.loading import load_config
from hprofile.training import models
from hprofile.training.train import train
from hprofile.training.vectorised import vectorised

TASK = {"id": "hprofile/ChoiceReaction-v0", "scale_rates": True}
SMALL = {"type": "dagger", "n_envs": 2, "n_steps": 12, "vision_steps": 2, "gradient_steps": 40, "batch_size": 16}


def test_standardising_leaves_the_function_as_it_is_and_keeps_what_is_learned():
    layer, x = nn.Linear(3, 2), 5 + 0.1 * torch.randn(20, 3)
    before = layer(x).detach()
    with standardised(layer, lambda: x.mean(0), x.std(0)):
        torch.testing.assert_close(layer(x), before)
        layer.weight.data += 1
        learned = layer(x).detach()
    torch.testing.assert_close(learned - before, ((x - x.mean(0)) / x.std(0)).sum(1, keepdim=True).expand(-1, 2))
    torch.testing.assert_close(layer(x), learned, atol=1e-4, rtol=0)


def test_the_teacher_presses_the_buttons_from_the_present_state_alone():
    task = ChoiceReaction()
    task.reset(seed=0)
    teacher, is_over = task.teacher(), False
    while not is_over:
        action = teacher()
        if task.trial == 1:
            np.testing.assert_array_equal(action, task.teacher()())
        *_, is_over, _, info = task.step(action)
    assert info["success"] == 1


def test_the_teacher_parks_from_the_present_state_alone_in_spite_of_noise():
    task, rng = RemoteDriving(), np.random.default_rng(0)
    task.reset(seed=0)
    teacher = task.teacher()
    for step in range(200):
        action = teacher()
        if step % 20 == 0:
            np.testing.assert_array_equal(action, task.teacher()())
        info = task.step(action + rng.normal(0, 0.01, 26))[-1]
    assert info["success"] == 1


def small_model(**options):
    settings = Training(environment=TASK, algorithm=SMALL | options, seed=0)
    model = models.build_model(settings.algorithm, vectorised(settings.environment, 2), 0, "cpu")
    model.set_logger(Logger(None, []))
    return model


def test_ortho_init_starts_without_biases():
    for ortho_init in (False, True):
        assert small_model(ortho_init=ortho_init).policy.features_extractor.layers.vision[0].bias.any() != ortho_init


def test_shift_rolls_each_image_sideways_by_an_amount_of_its_own():
    model = small_model(shift=2)
    model._dataset["vision"] = torch.zeros(100, 1, 3, 9, dtype=torch.uint8)
    model._dataset["vision"][:, 0, 1, 4] = 255
    _, _, y, x = model._images(torch.arange(100)).nonzero().T
    assert y.tolist() == [1] * 100 and set(x.tolist()) == {2, 3, 4, 5, 6}


def test_the_teacher_makes_every_move_at_first_and_none_once_its_teaching_is_over(monkeypatch):
    model = small_model(steps=48, teaching=0.5, noise=1e-6, gradient_steps=0, vision_steps=1)
    moves, step = [], model.env.step
    monkeypatch.setattr(model.env, "step", lambda actions: moves.append(actions) or step(actions))
    model.learn(48)
    is_teachers = abs(np.concatenate(moves) - model._dataset["action"].numpy().clip(-1, 1)).max(axis=1) < 1e-4
    assert is_teachers.tolist() == [True] * 24 + [False] * 24


def test_the_saved_agent_imitates_the_teacher_and_has_no_critic(tmp_path):
    settings = Training(environment=TASK, algorithm=SMALL | {"steps": 48, "checkpoints": {"count": 2}}, seed=0)
    run, task = train(settings, tmp_path, tmp_path / "manifest.json"), ChoiceReaction(scale_rates=True)
    agents, errors = [hprofile.load_agent(run.checkpoint(step)) for step in run.steps], []
    observation, teacher = task.reset(seed=1)[0], task.teacher()
    for _ in range(20):
        action, batch = teacher(), {name: values[None] for name, values in observation.items()}
        errors.append([abs(agent.outputs(batch) - action).mean() for agent in agents])
        observation = task.step(action)[0]
    untrained, trained = np.mean(errors, axis=0)
    assert trained < 0.85 * untrained and agents[1].value is None


def test_a_resumed_run_collects_as_many_steps_as_it_had():
    model = small_model(steps=72, gradient_steps=1)
    model.num_timesteps = 48
    model.learn(24, reset_num_timesteps=False)
    assert model.num_timesteps == len(model._dataset["action"]) == 72


def test_an_environment_without_a_teacher_is_refused():
    values = toys.config(algorithms="dagger", dataset={"algorithm": "dagger", "seeds": 1})
    with pytest.raises(hprofile.HProfileError, match="imitates a scripted teacher"):
        load_config(values | {"algorithms": {"dagger": {}}})
