"""Time and memory from 50 samples to 500, and the time of the sensitivity analysis. Linux only."""

import re
import time
from pathlib import Path

import hprofile
from common import race, setting
from hprofile.config.methods import LRP
from hprofile.papers.analyses.sensitivity.measure import sobol_sensitivity
from hprofile.registry import METHODS


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def main(method, agent, few, many, after_imports):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    run = lambda data: hprofile.profile(agent, data, method)["h"]  # noqa: E731
    run(few)
    # As many samples on each side, so that a short run gains nothing by slipping between interruptions.
    seconds, _ = race(
        1 if method in ("perturbation", "smoothgrad") else 3,
        few=lambda: [run(few) for _ in range(10)],
        many=lambda: run(many),
    )
    ratio, memory = 10 * seconds["many"] / seconds["few"], megabytes("VmHWM") - after_imports
    print(f"{method}: 500 samples take {ratio:.1f}× the time of 50, and {memory:.0f} MB")


for name in METHODS.entries:
    METHODS.load(name)
imports = megabytes("VmRSS")
agent, few = setting()
many = few.select(list(range(50)) * 10)
for name in METHODS.entries:
    main(name, agent, few, many, imports)

start = time.perf_counter()
sobol_sensitivity(agent, many.select(slice(200)), LRP(type="lrp"))
print(f"sensitivity, 3,072 draws on 200 samples: {time.perf_counter() - start:.1f} s")
