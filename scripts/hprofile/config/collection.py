"""How a labeled dataset is collected."""

from typing import Annotated

from pydantic import Field

from hprofile.config.base import Count, Natural, Settings
from hprofile.config.environments import AnyEnvironment


class Sampling(Settings):
    samples: Annotated[Count, Field(le=1_000_000)] = 50
    seed: Natural = 0
    span: Count = 1000  # steps at the start of each agent's first game, from all over which its samples are drawn
    max_steps: Count = 20_000  # that one agent may play without finding a sample


class Collection(Sampling):
    environment: AnyEnvironment
