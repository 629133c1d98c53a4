import os
import shutil
from pathlib import Path

import pytest
import torch
from playwright.sync_api import sync_playwright

import hprofile
import public_agent
from toys import untrained

torch.set_num_threads(1)  # tests run side by side


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def breakout_agent():
    weights = Path(__file__).parents[2] / "shared/data/breakout-a3c/model.npz"
    if not weights.exists():
        pytest.skip("the public Breakout agent is not beside the checkout")
    return public_agent.load(weights)


@pytest.fixture(scope="session")
def pong_data():
    return hprofile.collect(
        "hprofile/DualPong-v0", [untrained(3)], samples=6, span=1000, strict=True, background="black"
    )


FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS.split())
