"""What a rule's script does around its call to the library."""

import os
import warnings

from hprofile.notices import read_warnings
from hprofile.workflow.playing import episode_folder
from hprofile.workflow.running import warnings_beside


def test_episodes_are_kept_only_for_the_same_recipe_and_inputs(tmp_path):
    manifest = tmp_path / "manifest.json"
    manifest.touch()

    def folder(digest, output="scores.nc"):
        path = episode_folder(tmp_path / output, digest, [str(manifest)])
        path.mkdir(exist_ok=True)
        return path

    neighbour = folder("a", "other.nc")
    first = folder("a")
    (first / "episode").touch()
    assert (folder("a") / "episode").exists() and first.name.startswith(".")
    second = folder("b")
    assert not first.exists()
    os.utime(manifest, (0, 0))
    assert folder("b") != second and not second.exists() and neighbour.exists()


def test_each_output_of_a_job_has_its_own_warnings_from_its_last_run(tmp_path):
    outputs = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for warned in outputs:
        with warnings_beside(outputs[0]):
            for output in outputs:
                with warnings_beside(output):
                    if output == warned:
                        warnings.warn("too few seeds", stacklevel=1)
        assert read_warnings(outputs) == {"too few seeds": [warned]}
