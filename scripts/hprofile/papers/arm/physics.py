"""MuJoCo and the arm's model, or an error that says how to install them."""

import importlib.util

from hprofile.errors import HProfileError

for _module in ("mujoco", "myo_sim"):
    if importlib.util.find_spec(_module) is None:
        raise HProfileError(
            f"the arm's tasks need {_module}, which is not installed. It comes with hprofile's extra `arm`: run"
            " `pip install '.[arm]'` in hprofile's folder, or run Snakemake with `--sdm conda`."
        )

import mujoco  # noqa: E402
import myo_sim  # noqa: E402

__all__ = ["mujoco", "myo_sim"]
