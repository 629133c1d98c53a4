import pytest
import torch

import shared_agent
from toys import untrained

torch.set_num_threads(1)  # tests run side by side


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def breakout_agent():
    if not shared_agent.WEIGHTS.exists():
        pytest.skip("the public Breakout agent is not beside the checkout")
    return shared_agent.load()


@pytest.fixture(scope="session")
def pong_data():
    import hprofile

    return hprofile.collect("hprofile/DualPong-v0", [untrained(3)], samples=6, background="black")
