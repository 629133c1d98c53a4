from pathlib import Path

import pytest
import yaml

import toys
from hprofile import HProfileError
from hprofile.analyses import catalog
from hprofile.config.algorithms import DQN, PPO
from hprofile.config.study import AgentName
from hprofile.studies.loading import load_config
from workflows import ROOT

AGENT = AgentName("v1", "a2c", 0)


def changed(key, value):
    """The toy config with a dotted key set. `study` stands for its one study."""
    config = place = toys.config()
    *path, last = key.replace("study.", "studies.pong.").split(".")
    for part in path:
        place = place.setdefault(part, {})
    place[last] = value
    return config


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted(ROOT.glob("configs/*.yaml"))], ids=lambda path: path.name
)
def test_the_shipped_configs_are_valid_and_survive_the_trip_to_a_job(path, tmp_path, monkeypatch):
    values = yaml.safe_load(path.read_text())
    monkeypatch.chdir(tmp_path)
    for folder in ("benchmarks", "examples"):
        Path(folder).symlink_to(ROOT / folder)
    for entry in values.get("imported", {}).values():  # what the user downloads
        weights = Path(entry["checkpoints"].format(step=1))
        weights.parent.mkdir(parents=True, exist_ok=True)
        weights.write_text("weights")
    config = load_config(values)
    for name, study in config.studies.items():
        narrowed = load_config(config.for_study(name))
        assert narrowed.studies[name] == study.model_copy(update={"description": ""})
        assert all(narrowed.origin(agent) == config.origin(agent) for agent in study.agents())


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("studys", {}, "unknown key 'studys'. Did you mean 'studies'"),
        ("algorithms.a2c.learning_rat", 1, "algorithms.a2c: unknown key 'learning_rat'. Did you mean 'learning_rate'"),
        ("algorithms.a2c.buffer_size", 1, "unknown key 'buffer_size'"),
        ("algorithms.a2c.network", "natrue", "algorithms.a2c.network: .*Did you mean 'nature'"),
        ("algorithms.a2c.steps", True, "algorithms.a2c.steps: expected a number"),
        ("algorithms.a2c.steps", 1.5, "algorithms.a2c.steps: .*integer"),
        ("algorithms.a2c.checkpoints.spacing", "geometrical", "spacing: .*Did you mean 'geometric'"),
        ("algorithms.mine", {"type": "qr-dqn"}, "algorithms.mine: type: .*Did you mean 'qrdqn'"),
        ("algorithms.mine", {"steps": 5}, "'type' is required"),
        ("algorithms.dqn", {"steps": 5000}, "weights never change"),
        ("environments.v1", "Breakout-v4", "environments.v1: .*Did you mean 'BreakoutNoFrameskip-v4'"),
        ("environments.v1", {"id": "hprofile/DualPong-v0", "backgrond": "black"}, "Did you mean 'background'"),
        ("environments.v1", "hprofile/DualPong-v0", "same settings as 'v1'"),
        ("methods.lrp.q", 0, "methods.lrp.q: .*greater than 0"),
        ("methods.lrp.layer", "featurs", "lrp.layer: .*Did you mean 'features'"),
        ("algorithms.ppo", {"steps": 10_000}, "weights would never change"),
        ("evaluation.episodes", 1, "greater than or equal to 2"),
        ("name", "../elsewhere", "name: .*used in file names"),
        (
            "study.environments",
            ["v1", "v22"],
            "studies.pong.environments: unknown environment 'v22'. Did you mean 'v2'",
        ),
        ("study.environments", ["v1"], "comparisons.reward: `by: environment` gives only one group"),
        ("study.environments", ["v0", "v1"], "shares of different objects"),
        ("study.environments", ["v1", "v1"], "listed twice"),
        ("study.methods", "smoothgard", "Did you mean 'smoothgrad'"),
        ("study.seeds", 1, "at least two seeds"),
        ("study.seeds", 0, r"write \[0\]"),
        ("study.comparisons.reward.by", "algorithm", "one group.*Did you mean `by: environment`"),
        ("study.comparisons.reward.test", "ttest", "needs 'object'"),
        (
            "study.comparisons.t",
            {"test": "ttest", "by": "environment", "object": "b2"},
            "t.object: .*Did you mean 'B2'",
        ),
        ("study.primary", "rewards", "primary: .*Did you mean 'reward'"),
        ("study.checks", ["baseline"], "checks: .*Did you mean 'baselines'"),
        ("study.checks", "datasets", "differ only in `dataset: online`"),
        ("study.checks.sensitivity.draws", 1000, "power of two"),
        ("study.checks.neurons.seeds", [7], "neurons.seeds: unknown seed 7"),
        ("study.perturbation_test.conditions.c", {"objects": "B3", "hide": True}, "c.objects: unknown v1 object 'B3'"),
        ("study.perturbation_test.conditions.c", {"objects": "B1"}, "either a 'colour' or"),
    ],
)
def test_a_bad_config_names_the_key_and_the_cure(key, value, message):
    with pytest.raises(HProfileError, match=message):
        load_config(changed(key, value))


def test_what_would_only_fail_or_mislead_after_training():
    values = toys.config(algorithms=["a2c", "longer", "dqn"], comparisons={"c": {"test": "anosim", "by": "algorithm"}})
    values["algorithms"] |= {"dqn": {}, "longer": values["algorithms"]["a2c"] | {"type": "a2c", "steps": 999}}
    with pytest.raises(HProfileError, match=r"'a2c' and 'longer' .* not independent.*\n.*lrp explains the value head"):
        load_config(values | {"methods": {"lrp": {"target": "value"}}})


@pytest.mark.parametrize("typed", ["1e7", "10_000_000", "10M", "1.0e+7", "10000k"])
def test_numbers_as_people_type_them(typed):
    assert load_config(changed("algorithms.a2c.steps", yaml.safe_load(typed))).algorithms["a2c"].steps == 10**7


@pytest.mark.parametrize(
    "checks", ["bootstrap", ["bootstrap"], {"bootstrap": None}, {"bootstrap": True, "maps": False}]
)
def test_ways_to_turn_a_check_on(checks):
    config = load_config(changed("study.checks", checks))
    assert list(catalog.tables(config.studies["pong"])) == ["learning", "anosim", "bootstrap"]


def test_grids_start_at_0_and_land_on_updates():
    assert PPO(type="ppo", steps=1000, n_envs=2, n_steps=32, checkpoints={"count": 3}).grid() == [0, 512, 1024]
    geometric = {"count": 5, "spacing": "geometric", "first": 1000}
    assert DQN(type="dqn", steps=10**6, checkpoints=geometric).grid() == [0, 1000, 10_000, 100_000, 10**6]
    assert PPO(type="ppo", steps=128, n_envs=2, n_steps=32, checkpoints={"count": 50}).grid() == [0, 64, 128]


def test_the_store_key_follows_the_training_settings_alone():
    key = lambda config: load_config(config).training(AGENT).key  # noqa: E731
    assert key(changed("device", "cpu")) == key(changed("algorithms.a2c.gamma", 0.99)) == key(toys.config())
    assert key(changed("algorithms.a2c.gamma", 0.9)) != key(toys.config())


def test_store_keys_and_seeds_never_change():
    """If these fail, users' finished runs would be trained again."""
    config = changed("algorithms", dict.fromkeys(["a2c", "ppo", "dqn", "qrdqn"]))
    config["environments"]["breakout"] = "BreakoutNoFrameskip-v4"
    names = [("v1", "a2c"), ("breakout", "ppo"), ("breakout", "dqn"), ("breakout", "qrdqn")]
    trainings = [load_config(config).training(AgentName(*name, 0)) for name in names]
    assert [(training.key, training.generator_seed) for training in trainings] == [
        ("7820a7b367b0a67f", 58262543),
        ("756cfd3bc9864a0a", 2390758),
        ("750af0bc38031d4f", 178353911),
        ("d4dc89a6417758ee", 20841265),
    ]


def test_groups_do_not_share_initial_weights():
    config = load_config(toys.config())
    assert len({config.training(agent).generator_seed for agent in config.studies["pong"].agents()}) == 4


def test_environments_share_a_dataset_only_if_their_objects_look_the_same():
    values = toys.config(environments=["v0", "v1", "v2", "swapped"], comparisons={})
    values["environments"]["swapped"] = {"id": "hprofile/DualPong-v0", "ball_colours": ["#ffff00", "#ececec"]}
    config = load_config(values)
    assert config.datasets(config.studies["pong"]) == {"v0": ["v0"], "v1+v2": ["v1", "v2"], "swapped": ["swapped"]}


def test_the_paper_config_trains_with_appendix_f():
    algorithms = load_config(yaml.safe_load((ROOT / "configs/paper.yaml").read_text())).algorithms
    shared = {"buffer_size": 100_000, "train_freq": 4, "exploration_final_eps": 0.01, "gamma": 0.99}
    published = {
        "a2c": {"learning_rate": 7e-4, "gamma": 0.99, "ent_coef": 0.01, "vf_coef": 0.25, "n_envs": 100},
        "ppo": {"learning_rate": 2.5e-4, "gamma": 0.98, "ent_coef": 0.01, "vf_coef": 0.5, "n_envs": 100},
        "dqn": shared
        | {"learning_rate": 1e-4, "batch_size": 32, "target_update_interval": 1000, "exploration_fraction": 0.1},
        "qrdqn": shared
        | {"learning_rate": 5e-5, "batch_size": 64, "target_update_interval": 10_000, "n_quantiles": 50},
    }
    for name, values in published.items():
        assert (values | {"network": "nature"}).items() <= algorithms[name].plain().items()


def test_arms_whose_rates_have_other_scales_share_no_dataset():
    values = toys.config(algorithms="ppo", comparisons={}, dataset={"algorithm": "ppo", "seeds": 1})
    arm = {"id": "hprofile/ChoiceReaction-v0"}
    values["environments"] = {"v1": arm, "v2": arm | {"scale_rates": True}}
    config = load_config(values | {"algorithms": {"ppo": {"network": "visuomotor"}}})
    assert list(config.datasets(config.studies["pong"])) == ["v1", "v2"]
