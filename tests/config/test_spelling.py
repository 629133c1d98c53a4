"""What YAML would turn into something else is read as it was meant, or refused as ambiguous."""

import pytest

from hprofile import HProfileError
from hprofile.config.reading import parse_yaml
from hprofile.config.study import AgentName
from hprofile.studies.loading import load_config

TEMPLATE = """
name: {name}
environments:
  cart: {{id: CartPole-v1, objects: {objects}, strict: {strict}}}
algorithms:
  a2c: {{network: mlp}}
evaluation: {evaluation}
studies:
  {study}: {{environments: cart, algorithms: a2c, seeds: {seeds}, dataset: {{algorithm: a2c, seeds: 1}}}}
"""
USUAL = {
    "name": "n",
    "objects": "{a: [0, 1], b: [2, 3]}",
    "strict": "true",
    "evaluation": "{}",
    "study": "s",
    "seeds": 1,
}
NAMES = ["010", "2024_01", "no", "yes", "off", "2024-01-31", "0x1F", "1e3", "7"]


def load(**typed):
    return load_config(parse_yaml(TEMPLATE.format(**USUAL | typed), "my.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_as_it_was_typed(name):
    config = load(name=name, study=name, objects=f"{{{name}: [0, 1], other: [2, 3]}}")
    assert config.name == name and list(config.studies) == [name]
    assert config.environments["cart"].objects == (name, "other")


def test_where_text_does_not_fit_the_value_is_what_was_meant():
    config = load(seeds="[010, 1]", strict="no")
    assert config.studies["s"].seeds == [10, 1] and config.environments["cart"].strict is False


def test_keys_that_are_equal_only_as_values_are_all_kept():
    objects = load(objects="{1: [0], 01: [1], true: [2], 1.0: [3]}").environments["cart"].objects
    assert objects == ("1", "01", "true", "1.0")


@pytest.mark.parametrize("typed", [{"evaluation": "{episodes: 5, max_steps: 10,000}"}, {"seeds": "[10,000]"}])
def test_a_comma_within_brackets_is_named(typed):
    with pytest.raises(HProfileError, match="a comma ends a value, so 10,000 is read as two"):
        load(**typed)


@pytest.mark.parametrize("seeds", [10_001, list(range(10_001))])
def test_the_limit_on_seeds_holds_however_they_are_given(seeds):
    with pytest.raises(HProfileError, match="10,000"):
        load(seeds=seeds)


def test_only_what_the_agent_sees_and_is_paid_names_a_run():
    def run(**typed):
        training = load(**typed).training(AgentName("cart", "a2c", 0))
        return training.key, training.generator_seed

    assert run() == run(objects="{x: [0], y: [1, 2, 3]}") == run(strict="false")
    assert run() != run(strict="true, frame_stack: 2", objects="{a: [0]}")


def test_a_studys_only_test_is_its_primary_one():
    text = TEMPLATE.format(**USUAL | {"seeds": "2, comparisons: {c: {test: anosim, by: algorithm}}"})
    text = text.replace("algorithms: a2c", "algorithms: [a2c, ppo]").replace("mlp}", "mlp}\n  ppo: {network: mlp}")
    study = load_config(parse_yaml(text, "my.yaml")).studies["s"]
    assert [contrast.role for contrast in study.contrasts()] == ["primary", "control"]
