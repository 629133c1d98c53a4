"""What is done to a set of objects during an episode: to the state, to the screen or to the observation."""

from hprofile.interventions.ablations import Freeze, Hide, Hold, Move, Recolour, Transform
from hprofile.interventions.base import UNALTERED, Combined, Intervention
from hprofile.interventions.resampling import Resample
from hprofile.interventions.screen import UNLABELED, Screen, Snapshot

__all__ = [
    "UNALTERED",
    "UNLABELED",
    "Combined",
    "Freeze",
    "Hide",
    "Hold",
    "Intervention",
    "Move",
    "Recolour",
    "Resample",
    "Screen",
    "Snapshot",
    "Transform",
]
