"""Imitation of a task's scripted teacher by DAgger (Ross et al. 2011), for the arm's network.

Each round collects a rollout, labels every step with the teacher's action, and fits the policy to all data so far. The
teacher takes every action at first and none at the end, so the policy learns to recover from its own mistakes.
"""

import math
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from hprofile.papers.arm.policy import BoundedMeanPolicy
from hprofile.papers.arm.standardising import standardised

WEIGHT_DECAY = DROPOUT = 0.2  # without them, the policy overfits the images
IMAGE_BATCH = 32
VISION_SCALE = 0.2  # of the last convolution's outputs
MIN_SCALE = 0.02  # added to each proprioceptive feature's standard deviation


class DAgger(OnPolicyAlgorithm):
    """An algorithm in SB3's form, which learns from the teacher's actions and never sees the reward."""

    policy: Any
    _last_obs: Any

    def __init__(
        self,
        policy: type[BoundedMeanPolicy],
        env: VecEnv,
        policy_kwargs: dict[str, Any],
        batch_size: int,
        gradient_steps: int,
        vision_steps: int,
        noise: float,
        ortho_init: bool = False,
        shift: int = 0,
        teaching: float = 2 / 3,
        **arguments: Any,
    ) -> None:
        policy_kwargs = policy_kwargs | {
            "ortho_init": ortho_init,
            "log_std_init": math.log(noise),
            "optimizer_class": torch.optim.AdamW,
            "optimizer_kwargs": {"weight_decay": WEIGHT_DECAY, "fused": True},
        }
        unused: dict[str, Any] = dict.fromkeys(["gae_lambda", "ent_coef", "vf_coef", "max_grad_norm"], 0)
        super().__init__(
            policy, env, use_sde=False, sde_sample_freq=-1, policy_kwargs=policy_kwargs, **unused, **arguments
        )
        self.policy.value_net = None  # it would never be trained, so nothing may explain it
        self._batch_size = batch_size
        self._gradient_steps = gradient_steps
        self._vision_steps = vision_steps
        self._noise = noise
        self._shift = shift
        self._teaching = teaching
        self._teachers = env.env_method("teacher")
        self._dataset: dict[str, torch.Tensor] = {}  # every observation so far, with the teacher's `action`
        self._remaining = 1.0  # the fraction of the run that was left when this round began

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        """Collect a round. The dataset is too large to save, so a resumed run first refills it to its size."""
        callback.on_rollout_start()
        self._remaining = 1 - self.num_timesteps / self._total_timesteps
        self.num_timesteps += n_rollout_steps * env.num_envs
        missing = self.num_timesteps - len(self._dataset.get("action", ()))
        steps = [self._collect_step(env) for _ in range(missing // env.num_envs)]
        parts = [self._dataset, *steps] if self._dataset else steps
        self._dataset = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        return True

    def _collect_step(self, env: VecEnv) -> dict[str, torch.Tensor]:
        teacher_actions = np.array([teacher() for teacher in self._teachers], np.float32)
        sample = {name: torch.tensor(values) for name, values in (self._last_obs | {"action": teacher_actions}).items()}
        policy_actions, _ = self.policy.predict(self._last_obs, deterministic=True)
        teachers_part = 1 - (1 - self._remaining) / self._teaching
        teacher_acts = np.random.random((env.num_envs, 1)) < teachers_part  # SB3 seeds this generator
        actions = np.where(teacher_acts, teacher_actions, policy_actions)
        actions = actions + np.random.normal(0, self._noise, actions.shape)
        self._last_obs = env.step(actions.clip(-1, 1))[0]
        return sample

    def _images(self, rows: torch.Tensor) -> torch.Tensor:
        images = self._dataset["vision"][rows]
        if self._shift:
            shifts = torch.randint(-self._shift, self._shift + 1, (len(rows),)).tolist()
            images = torch.stack([image.roll(shift, -1) for image, shift in zip(images, shifts, strict=True)])
        return images.to(self.device).float().div_(255)

    def train(self) -> None:
        """Fit the whole network a little, and then all but its vision at length, which costs a twentieth a step."""
        network = self.policy.features_extractor.layers
        count = len(self._dataset["action"])
        rate = self.lr_schedule(self._remaining)
        is_untrained = not self._n_updates
        proprioception = self._dataset["proprioception"].to(self.device)
        mean = proprioception.mean(0)
        mean_image = 2 * self._images(torch.randint(count, (256,))).mean(0, keepdim=True) - 1
        convolutions = network.vision[:-2]
        with (
            standardised(network.vision[-2], lambda: convolutions(mean_image)[0], VISION_SCALE, is_untrained),
            standardised(network.proprioception[0], lambda: mean, proprioception.std(0) + MIN_SCALE, is_untrained),
        ):
            for step in range(self._vision_steps):
                rows = torch.randint(count, (IMAGE_BATCH,))
                self._gradient_step(network.encode_image(self._images(rows)), rows, rate / 3, step / self._vision_steps)
            with torch.no_grad():
                encoded = torch.cat(
                    [network.encode_image(self._images(rows)) for rows in torch.arange(count).split(64)]
                )
            for step in range(self._gradient_steps):
                rows = torch.randint(count, (self._batch_size,))
                self._gradient_step(encoded[rows], rows, rate, step / self._gradient_steps)
        self._n_updates += 1

    def _gradient_step(self, encoded: torch.Tensor, rows: torch.Tensor, rate: float, progress: float) -> None:
        """Make one gradient step. The rate falls to 0 over the second half of a phase, so that the weights settle."""
        sample = {name: self._dataset[name][rows].to(self.device) for name in ("proprioception", "state", "action")}
        features = self.policy.features_extractor.layers.join(nn.functional.dropout(encoded, DROPOUT), sample)
        # The teacher's muscles switch sharply, and a squared error would be ruled by those steps.
        loss = nn.functional.smooth_l1_loss(self.policy.action_net(features), sample["action"], beta=0.05)
        optimizer = self.policy.optimizer
        optimizer.param_groups[0]["lr"] = rate * min(1, 2 * (1 - progress))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
