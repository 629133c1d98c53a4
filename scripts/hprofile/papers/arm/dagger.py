"""Imitation of a task's scripted teacher by DAgger (Ross et al. 2011), for the arm's network.

Each round plays, asks the teacher what it would have done at each step, and fits the policy to all answers so far. The
teacher makes every move at first and none in the last third, so the policy learns to mend its own mistakes.
"""

import math
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from hprofile.training.standardising import standardised

WEIGHT_DECAY, DROPOUT = 0.2, 0.2  # without them, the policy learns the images by heart
IMAGE_BATCH = 32
VISION_SCALE, LEAST_SCALE = 0.2, 0.02  # of the last convolution's outputs, and what is added to each feature's spread


class DAgger(OnPolicyAlgorithm):
    """An algorithm in SB3's form, which learns from the teacher's actions and never sees the reward."""

    policy: Any
    _last_obs: Any

    def __init__(
        self,
        policy: Any,
        env: VecEnv,
        policy_kwargs: dict[str, Any],
        batch_size: int,
        gradient_steps: int,
        vision_steps: int,
        noise: float,
        **arguments: Any,
    ) -> None:
        policy_kwargs = policy_kwargs | {
            "ortho_init": False,
            "log_std_init": math.log(noise),
            "optimizer_class": torch.optim.AdamW,
            "optimizer_kwargs": {"weight_decay": WEIGHT_DECAY, "fused": True},
        }
        unused: dict[str, Any] = dict.fromkeys(["gae_lambda", "ent_coef", "vf_coef", "max_grad_norm"], 0)
        super().__init__(
            policy, env, use_sde=False, sde_sample_freq=-1, policy_kwargs=policy_kwargs, **unused, **arguments
        )
        self.policy.value_net = None  # it would never be trained, so nothing may explain it
        self._batch_size, self._gradient_steps, self._vision_steps = batch_size, gradient_steps, vision_steps
        self._noise, self._teachers = noise, env.env_method("teacher")
        self._lessons: dict[str, torch.Tensor] = {}  # every observation so far, with the teacher's `action`
        self._remaining = 1.0  # the part of the run that was left when this round began

    def collect_rollouts(self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        """Play a round. The lessons are too large to save, so a resumed run first plays as many as it had."""
        callback.on_rollout_start()
        self._remaining = 1 - self.num_timesteps / self._total_timesteps
        self.num_timesteps += n_rollout_steps * env.num_envs
        missing = self.num_timesteps - len(self._lessons.get("action", ()))
        steps = [self._play_step(env) for _ in range(missing // env.num_envs)]
        parts = [self._lessons, *steps] if self._lessons else steps
        self._lessons = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        return True

    def _play_step(self, env: VecEnv) -> dict[str, torch.Tensor]:
        seen = self._last_obs
        taught = np.array([teacher() for teacher in self._teachers], np.float32)
        lesson = {name: torch.tensor(values) for name, values in (seen | {"action": taught}).items()}
        lesson["vision"] = lesson["vision"].contiguous(memory_format=torch.channels_last)  # as the weights are
        own, _ = self.policy.predict(seen, deterministic=True)
        is_teachers_move = np.random.random((env.num_envs, 1)) < 1.5 * self._remaining - 0.5  # SB3 seeds this generator
        actions = np.where(is_teachers_move, taught, own) + np.random.normal(0, self._noise, own.shape)
        self._last_obs = env.step(actions.clip(-1, 1))[0]
        return lesson

    def _images(self, rows: torch.Tensor) -> torch.Tensor:
        return self._lessons["vision"][rows].to(self.device).float().div_(255)

    def train(self) -> None:
        """Fit the whole network a little, and then all but its vision at length, which costs a twentieth a step."""
        network, count = self.policy.features_extractor.layers, len(self._lessons["action"])
        rate, is_untrained = self.lr_schedule(self._remaining), not self._n_updates
        felt, mean_image = self._lessons["proprioception"].to(self.device), self._images(torch.randint(count, (256,)))
        mean_felt, mean_image = felt.mean(0), 2 * mean_image.mean(0, keepdim=True) - 1
        convolutions, dense = network.vision[:-2], network.vision[-2]
        with (
            standardised(dense, lambda: convolutions(mean_image)[0], VISION_SCALE, is_untrained),
            standardised(network.proprioception[0], lambda: mean_felt, felt.std(0) + LEAST_SCALE, is_untrained),
        ):
            for step in range(self._vision_steps):
                rows = torch.randint(count, (IMAGE_BATCH,))
                self._descend(network.see(self._images(rows)), rows, rate / 3, step / self._vision_steps)
            with torch.no_grad():
                seen = torch.cat([network.see(self._images(rows)) for rows in torch.arange(count).split(64)])
            for step in range(self._gradient_steps):
                rows = torch.randint(count, (self._batch_size,))
                self._descend(seen[rows], rows, rate, step / self._gradient_steps)
        self._n_updates += 1

    def _descend(self, seen: torch.Tensor, rows: torch.Tensor, rate: float, progress: float) -> None:
        """Make one gradient step. The rate falls to 0 over the second half of a phase, so that the weights settle."""
        lesson = {name: self._lessons[name][rows].to(self.device) for name in ("proprioception", "state", "action")}
        features = self.policy.features_extractor.layers.join(nn.functional.dropout(seen, DROPOUT), lesson)
        # The teacher's muscles switch sharply, and a squared error would be ruled by those steps.
        loss = nn.functional.smooth_l1_loss(self.policy.action_net(features), lesson["action"], beta=0.05)
        optimizer = self.policy.optimizer
        optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - progress))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
