"""The internals of other packages that hprofile leans on. A failure here names the patch to look at after an upgrade.

That the patched algorithms still learn what stock SB3 does is tested in tests/training/.
"""

import inspect

import gymnasium as gym
import pytest
import snakemake.api  # noqa: F401  # without it, the imports below run in a circle
from sb3_contrib.qrdqn.policies import QRDQNPolicy, QuantileNetwork
from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.persistence import ParamsChange, PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript, ScriptBase
from snakemake.settings.types import DAGSettings
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

import hprofile.environments.atari  # noqa: F401

# What we replace or call, and a line of upstream's that has to go on using it in the way that we assume.
USES = {
    "workarounds.smk": [
        (DAG.update_needrun, "self.workflow.persistence.params_changed("),
        (DAG.update_needrun, "self.workflow.persistence.has_metadata(job)"),
        (DAG.update_needrun, "has_outdated_metadata("),
        (DAG.update_needrun, "input_changed("),
        (DAG.update_needrun, "code_changed("),
        (DAG.update_needrun, "software_stack_changed("),
        (DAG.update_needrun, "outputs_older_than_script_or_notebook("),
        (DAG.check_incomplete, "dag_settings.force_incomplete"),
        (Job.postprocess, "persistence.finished("),
        (PythonScript.execute_script, "self._execute_cmd("),
        (PythonScript.execute_script, '"{py_exec} {fname:q}"'),
    ],
    "training/features.py": [
        (ActorCriticPolicy.extract_features, "super().extract_features("),
        (QNetwork.forward, "self.extract_features(obs, self.features_extractor)"),
        (QuantileNetwork.forward, "self.extract_features(obs, self.features_extractor)"),
    ],
    "training/off_policy.py": [
        (DQNPolicy.make_q_net, "self._update_features_extractor(self.net_args"),
        (QRDQNPolicy.make_quantile_net, "self._update_features_extractor(self.net_args"),
    ],
    "training/on_policy.py": [
        (OnPolicyAlgorithm.collect_rollouts, "self.policy(obs_tensor)"),
        (OnPolicyAlgorithm._setup_model, "self.rollout_buffer_class("),
    ],
    "training/rollout_buffer.py": [(RolloutBuffer.get, "self._get_samples(indices[")],
    "training/replay_buffer.py": [(ReplayBuffer.sample, "self._get_samples(batch_inds, env=env)")],
}


@pytest.mark.parametrize("ours", USES)
def test_upstream_still_calls_what_we_replace(ours):
    assert [
        (function.__qualname__, line) for function, line in USES[ours] if line not in inspect.getsource(function)
    ] == []


def test_snakemakes_shapes():
    assert list(inspect.signature(JobScheduler._schedule_reevalutation).parameters) == ["self", "delay"]
    assert DAGSettings().force_incomplete is False
    assert ParamsChange(only_new={"a"}, files={"b"})
    assert inspect.iscoroutinefunction(PersistenceBase.finished) and inspect.iscoroutinefunction(DAG.check_incomplete)
    assert inspect.isasyncgenfunction(Job.outputs_older_than_script_or_notebook)
    assert list(inspect.signature(ScriptBase._execute_cmd).parameters)[:2] == ["self", "cmd"]
    for name in ("params_changed", "input_changed", "code_changed", "software_stack_changed", "has_metadata"):
        assert list(inspect.signature(getattr(PersistenceBase, name)).parameters)[:2] == ["self", "job"]


def test_the_emulators_private_attributes():
    game = gym.make("ALE/Breakout-v5").unwrapped
    assert game._frameskip == 4 and list(game._action_set) == list(game.ale.getMinimalActionSet())
