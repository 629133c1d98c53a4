"""The interface between an environment and what is done to it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from hprofile.arrays import NamedInputs
from hprofile.interventions.screen import Screen

if TYPE_CHECKING:
    from hprofile.environments.object_env import ObjectEnv


@dataclass(eq=False)
class Intervention:
    """A change to an episode. This one changes nothing, and a subclass overrides the levels at which it acts.

    It is chosen at reset, as in `env.reset(seed=0, options={"intervention": Hide(["ball"])})`, so one environment
    serves every condition. Its `repr` has to say all that it does, since that names its episodes on disk.
    """

    def for_episode(self) -> Self:
        """Return the instance that one episode uses, which is a new one if it keeps a state."""
        return self

    def on_state(self, env: "ObjectEnv") -> None:
        """Change the simulator's state, just after the reset."""

    def on_screen(self, screen: Screen) -> Screen:
        """Return what is shown in place of a full-size picture, before any preprocessing."""
        return screen

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        """Return what the policy gets in place of one step's inputs, after their preprocessing and before any stack.

        It is called once for each step, after `on_screen` has been called for that step's screens.
        """
        return inputs

    @property
    def parts(self) -> tuple["Intervention", ...]:
        """The single interventions that it is made of."""
        return (self,)


UNALTERED = Intervention()


@dataclass
class Combined(Intervention):
    """Several interventions, which are applied in order."""

    interventions: tuple[Intervention, ...]

    def for_episode(self) -> Self:
        return type(self)(tuple(part.for_episode() for part in self.interventions))

    def on_state(self, env: "ObjectEnv") -> None:
        for part in self.interventions:
            part.on_state(env)

    def on_screen(self, screen: Screen) -> Screen:
        for part in self.interventions:
            screen = part.on_screen(screen)
        return screen

    def on_observation(self, inputs: NamedInputs) -> NamedInputs:
        for part in self.interventions:
            inputs = part.on_observation(inputs)
        return inputs

    @property
    def parts(self) -> tuple[Intervention, ...]:
        return self.interventions
