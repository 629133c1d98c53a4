import itertools
from unittest.mock import Mock

import cv2
import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import hprofile
import toys
from hprofile import HProfileError, environments
from hprofile.commands.play import PONG, play
from hprofile.config.environments import parse_environment
from hprofile.config.methods import method_from_arguments
from hprofile.config.study import AgentName
from hprofile.pictures import places_of
from hprofile.plots import video
from hprofile.policies.checkpoints import save_checkpoint
from hprofile.profiling.video import ExplainedEpisode
from hprofile.rollout.episode import Episode
from hprofile.rollout.loop import play_one
from hprofile.storage.tensors import write_tensors
from hprofile.studies.loading import load_config
from hprofile.window import pygame

SHORT = {"id": PONG, "max_frames": 400}


@pytest.fixture
def window(monkeypatch):
    """What a window has shown. `events[n]` are posted when it shows its n-th frame."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    shown, events = [], {}

    def flip():
        for kind, key in events.get(len(shown), ()):
            pygame.event.post(pygame.event.Event(kind, key=key))
        shown.append(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1))

    monkeypatch.setattr(pygame.display, "flip", flip)
    return shown, events


def test_held_keys_move_the_paddle_and_escape_ends_the_episode(window):
    shown, events = window
    down, up = pygame.KEYDOWN, pygame.KEYUP
    events |= {35: [(down, pygame.K_UP)], 45: [(down, pygame.K_s)], 48: [(up, pygame.K_s)], 50: [(up, pygame.K_UP)]}
    events[55] = [(down, pygame.K_ESCAPE)]
    played, env = play(fps=10_000, seed=3), gym.make(PONG)
    first, _ = env.reset(seed=3)
    frames, rewards, *_ = zip(*map(env.step, [0] * 35 + [1] * 10 + [2] * 3 + [1] * 2 + [0] * 5), strict=True)
    assert played == (sum(rewards), 55, False)
    np.testing.assert_array_equal(np.array(shown)[:, ::3, ::3], [first, *frames])


def test_space_pauses_and_the_window_can_be_closed_meanwhile(window):
    shown, events = window
    events |= {2: [(pygame.KEYDOWN, pygame.K_SPACE)], 6: [(pygame.KEYDOWN, pygame.K_SPACE)]}
    events |= {8: [(pygame.KEYDOWN, pygame.K_SPACE)], 10: [(pygame.QUIT, 0)]}
    assert play(toys.untrained(3), PONG, fps=10_000).steps == 4
    changes = [not np.array_equal(a, b) for a, b in itertools.pairwise(shown)]
    assert np.flatnonzero(changes).tolist() == [0, 1, 6, 7]


def test_each_moment_has_the_saliency_and_shares_of_its_own_observation():
    agent, environment = toys.untrained(3), parse_environment(PONG)
    env, episode = environments.make(environment), Episode((0, 0), max_steps=19)
    moments = list(ExplainedEpisode(agent, env, environment, episode, method_from_arguments("lrp", {})))
    list(play_one(agent, env, episode._replace(max_steps=17)))
    data = hprofile.LabeledDataset(env.observation[None], env.labels()[None], environment.objects)
    assert [moment.step for moment in moments] == list(range(19))
    np.testing.assert_array_equal(moments[17].screen, env.raw.screens[-1].picture())
    np.testing.assert_allclose(moments[17].saliency, hprofile.explain(agent, data)[0].sum("frame"), rtol=1e-3)
    assert moments[17].shares == pytest.approx(hprofile.profile(agent, data)["share"].to_series().to_dict(), rel=1e-3)


def test_a_video_is_the_scored_game_from_its_start_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # it needs no program of the system's
    agent = toys.untrained(3)
    played = play(agent, SHORT, method="gradient", video=tmp_path / "a: game.mp4", seed=1)
    scores, cut_off = toys.played(agent, parse_environment(SHORT), 1, 1000, seed=1)
    assert (played.episode_return, played.finished) == (scores[0], not cut_off[0]) and 90 < played.steps <= 100
    film = cv2.VideoCapture(str(tmp_path / "a: game.mp4"))
    assert (film.get(cv2.CAP_PROP_FRAME_COUNT), film.get(cv2.CAP_PROP_FPS)) == (played.steps, 15)


def test_a_checkpoint_brings_its_environment_and_a_gif_shows_what_the_window_does(window, tmp_path):
    values = toys.config()
    values["environments"]["v1"] = {"id": "hprofile/DistractorPong-v0", "background": [0, 0, 200]}
    training = load_config(values).training(AgentName("v1", "a2c", 0))
    save_checkpoint(tmp_path / "agent.safetensors", toys.untrained(3), training, 0, (4, 84, 84))
    play(tmp_path / "agent.safetensors", steps=5, fps=10_000)
    play(tmp_path / "agent.safetensors", steps=5, video=tmp_path / "game.gif")
    with Image.open(tmp_path / "game.gif") as gif:
        gif.seek(4)
        assert gif.n_frames == 5 and np.abs(np.array(gif.convert("RGB"), int) - window[0][4]).mean() < 3
    assert window[0][4][250, 90].tolist() == [0, 0, 200]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"video": "game.avi"}, "must end in .gif or .mp4"),
        ({"video": "game.gif"}, "Give a checkpoint"),
        ({"environment": "BreakoutNoFrameskip-v4"}, "only Custom Pong"),
        ({"checkpoint": "model.zip"}, "Name the environment"),
        ({"checkpoint": "model.zip", "environment": "CartPole-v1"}, "no images"),
        ({"steps": 0}, "steps"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(HProfileError, match=message):
        play(**arguments)


def test_a_checkpoint_cannot_name_code_to_import(tmp_path):
    write_tensors(tmp_path / "a.safetensors", "checkpoint", {"environment": {"factory": "toys:cnn"}}, {})
    with pytest.raises(HProfileError, match="names code to import"):
        play(tmp_path / "a.safetensors")


def test_an_object_is_named_where_it_showed_last():
    labels = np.zeros((2, 4, 8), np.uint8)
    labels[0, 0, 0], labels[1, 2:, 6], labels[0, 1, 2] = 1, 1, 2
    assert places_of(labels, ["moved", "gone", "absent"]) == {"moved": (0.5, 0.75), "gone": (0.25, 0.25)}


def test_a_failure_leaves_no_video(tmp_path, monkeypatch):
    with pytest.raises(HProfileError, match="3 actions"):
        play(hprofile.Agent(nn.Flatten(), nn.Linear(4 * 84 * 84, 5)), PONG, video=tmp_path / "game.gif")
    monkeypatch.setattr(video, "H264", "-c:v absent")
    with pytest.raises(HProfileError, match=r"ffmpeg says.*absent"):
        video.write_video(iter(np.zeros((9, 400, 400, 3), np.uint8)), tmp_path / "game.mp4", 15)
    monkeypatch.setattr("imageio_ffmpeg.get_ffmpeg_exe", Mock(side_effect=RuntimeError))
    with pytest.raises(HProfileError, match=r"no ffmpeg.*write a \.gif"):
        play(toys.untrained(3), PONG, video=tmp_path / "game.mp4")
    assert not list(tmp_path.iterdir())


class Ticking(gym.Env):
    """A picture that never changes, beside a feature that rises."""

    observation_space = gym.spaces.Dict(
        {"image": gym.spaces.Box(0, 255, (8, 8, 1), np.uint8), "time": gym.spaces.Box(0, np.inf, (1,))}
    )
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.time = -1
        return self.step(0)[0], {}

    def step(self, action):
        self.time += 1
        return {"image": np.full((8, 8, 1), 255, np.uint8), "time": np.float32([self.time])}, 0, False, False, {}


class Both(nn.Module):
    def forward(self, x):
        return torch.cat([x["image"].mean((1, 2, 3))[:, None], x["time"]], dim=1)


def test_a_vectors_feature_is_held_against_one_mean_throughout():
    agent, environment = hprofile.Agent(Both(), nn.Identity()), parse_environment({"factory": Ticking})
    env, method = environments.make(environment), method_from_arguments("object", {"fill": 0})
    moments = ExplainedEpisode(agent, env, environment, Episode((0, 0), max_steps=20), method)
    away = abs(np.arange(20) - 9.5)
    np.testing.assert_allclose([moment.shares["time_0"] for moment in moments], away / (away + 1), rtol=1e-5)
