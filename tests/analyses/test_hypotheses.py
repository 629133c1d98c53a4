import re
import sys

import pytest

from hprofile.analyses import catalog
from hprofile.analyses.counterfactuals.settings import Hypothesis, Protocol
from hprofile.errors import HProfileError
from hprofile.studies.loading import load_config

TUNNEL = {"concepts": "bricks", "representation": "r", "behavior": "b", "region": "tunnel"}
TUNNEL |= {"interventions": ["shift_bricks"], "prediction": "unchanged", "smallest_effect": 0.25}


def config(game="BreakoutNoFrameskip-v4", **changes):
    study = {"environments": "game", "algorithms": "a2c", "seeds": 1, "dataset": {"algorithm": "a2c", "seeds": 1}}
    study["hypotheses"] = {"h": TUNNEL | changes}
    return load_config(
        {"name": "x", "environments": {"game": game}, "algorithms": {"a2c": {}}, "studies": {"s": study}}
    )


def hypothesis(**changes):
    return config(**changes).studies["s"].hypotheses["h"]


def test_settings_survive_being_written_down():
    interventions = {
        "a": {"type": "write_ram", "values": {57: 1}},
        "b": {"type": "repaint", "objects": "ball"},
        "none": None,
    }
    found = hypothesis(
        interventions=interventions, saliency={"perturbation_actor": {"stride": 2}, "object": {"fill": None}}
    )
    assert Hypothesis(**found.plain()) == found
    assert Protocol(**found.protocol()).saliency == found.saliency
    assert (found.saliency["perturbation_actor"].stride, found.saliency["perturbation_actor"].mask_sigma) == (2, 2)
    assert list(hypothesis().saliency) == ["jacobian", "perturbation_actor", "perturbation_critic", "object"]


def test_only_what_is_played_reruns_the_experiment():
    reworded = {"shift_bricks": {"kind": "fat_hand", "prediction": "changes"}}
    assert (
        hypothesis(behavior="other", smallest_effect=0.5, interventions=reworded).protocol() == hypothesis().protocol()
    )
    assert hypothesis(seed=1).protocol() != hypothesis().protocol()


def test_a_study_gets_only_the_tables_and_figures_that_suit_it():
    def products(found):
        study = found.studies["s"]
        return {*catalog.tables(study), *catalog.figures(found, study)}

    moments, play = products(config()), products(config(steps=5))
    assert moments - play == {"counterfactual_maps", "counterfactual_doses"}
    assert play - moments == {"counterfactual_play", "reward_correlations"}


def test_a_users_intervention_is_found_in_the_working_directory_and_followed(tmp_path, monkeypatch):
    def options():
        found = config(interventions={"own": {"type": "own_intervention:OWN"}})
        study = found.studies["s"]
        return catalog.measurements(study)["counterfactuals"].jobs(found, study, study.agents()[0])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = tmp_path / "own_intervention.py"
    source.write_text("from hprofile.registry import Entry\nOWN = Entry('own_intervention:own')\n")
    before = options()
    source.write_text(source.read_text() + "# edited\n")
    assert options() != before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"interventions": "shift_brick"}, "Did you mean 'shift_bricks'?"),
        ({"interventions": "fixed"}, "fixed is for AmidarNoFrameskip-v4, which game is not"),
        ({"interventions": {"control": {"type": "none"}}}, "no intervention may be called 'control'"),
        ({"interventions": {"move_enemy": {"doses": 2}}}, "needs `region: enemies`"),
        ({"interventions": {"move_enemy": {"doses": [-2, 2]}}}, "would cancel"),
        ({"interventions": {"fixed": {"score": [9, 1]}}}, "write the least first"),
        ({"interventions": {"mine": {"type": "nowhere:MINE"}}}, "cannot import 'nowhere:MINE'"),
        ({"region": {"type": "object", "name": "bal"}}, "Did you mean 'ball'?"),
        ({"saliency": "lrp"}, "Choices: jacobian, perturbation, object"),
        ({"measure": "reward"}, "needs some steps"),
        ({"moments": 0}, "write `start`, or how many"),
        ({"observe": True}, "which a tunnel region lacks"),
        ({"environments": "gam"}, "Did you mean 'game'?"),
        ({"game": "hprofile/DualPong-v0"}, "needs one of BreakoutNoFrameskip-v4"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(HProfileError, match=re.escape(message)):
        config(**changes)
