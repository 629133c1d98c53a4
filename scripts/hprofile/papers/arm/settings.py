"""The settings and objects of the arm's two tasks (Section 3.2.3 and Appendix K)."""

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar

from hprofile.config.base import Count, Positive, Settings
from hprofile.config.environments import Environment, Observation

# Our names for the five joints, and MyoArm's.
JOINTS = {
    "elevation_plane": "elv_angle_r",
    "elevation": "shoulder_elv_r",
    "rotation": "shoulder_rot_r",
    "elbow": "elbow_flexion_r",
    "pronation": "pro_sup_r",
}
MUSCLES = (
    *("DELT1", "DELT2", "DELT3", "SUPSP", "INFSP", "SUBSC", "TMIN", "TMAJ", "PECM1", "PECM2", "PECM3"),
    *("LAT1", "LAT2", "LAT3", "CORB", "TRIlong", "TRIlat", "TRImed", "ANC", "SUP", "BIClong", "BICshort"),
    *("BRA", "BRD", "PT", "PQ"),
)
PROPRIOCEPTION = (
    *(f"{joint}_{quantity}" for quantity in ("angle", "velocity", "acceleration") for joint in JOINTS),
    *(f"fingertip_{axis}" for axis in "xyz"),
    *(f"{muscle}_activation" for muscle in MUSCLES),
)


class ArmOptions(Settings):
    """The options that both tasks take.

    Attributes:
        action_repeat: How many of the task's 50 ms steps an action is held for.
        scale_rates: Whether velocities are divided by 5 and accelerations by 100. That changes their saliency too.
    """

    action_repeat: Count = 1
    scale_rates: bool = False


class ArmTask(ArmOptions, Environment):
    """What both tasks have and can do."""

    seen: ClassVar[tuple[str, ...]]  # the camera's objects. `scene` is whatever the others leave
    state: ClassVar[str]  # the object that all of the observation's `state` belongs to

    @property
    def objects(self) -> tuple[str, ...]:
        return (*self.seen, *PROPRIOCEPTION, self.state)

    @property
    def paintable(self) -> tuple[str, ...]:
        return self.seen

    @property
    def default_groups(self) -> Mapping[str, Sequence[str]]:
        return {"vision": self.seen, "proprioception": PROPRIOCEPTION, "state": (self.state,)}

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("success",)

    @property
    def observation(self) -> Observation:
        return Observation("arm")

    @property
    def continuous(self) -> bool:
        return True

    @property
    def has_teacher(self) -> bool:
        return True

    @property
    def appearance(self) -> Hashable:
        return self.objects, self.scale_rates

    def frames_in(self, channels: int) -> int:
        return 1

    @property
    def conda_env(self) -> str:
        return "arm"


class ChoiceOptions(ArmOptions):
    """The options of the choice reaction task.

    Attributes:
        reach_decay: The k in the reward (e^(−kd) − 1)/k. At 10 it is flat beyond 30 cm, where an untrained arm stays.
        moving: Whether each episode shifts the buttons by 10 cm, in a random direction in the plane of their faces.
    """

    reach_decay: Positive = 10
    moving: bool = False


class ChoiceReaction(ChoiceOptions, ArmTask):
    """The task of pressing the button whose colour the screen shows."""

    seen = ("buttons", "screen", "arm", "scene")
    state = "trial"

    @property
    def metrics(self) -> tuple[str, ...]:
        """Success, and the fingertip's mean distance from the right button over the episode, in metres."""
        return ("success", "distance")

    @property
    def shown_channels(self) -> tuple[int, ...]:
        return (0, 1, 2)


class RemoteDriving(ArmTask):
    """The task of parking a car with a gamepad."""

    seen = ("arm", "gamepad", "car", "target", "scene")  # from front to back
    state = "touch"

    @property
    def shown_channels(self) -> tuple[int, ...]:
        return (0,)
