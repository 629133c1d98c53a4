"""What is done to a set of objects during an episode: to the state, to the screen or to the observation."""

from hprofile.interventions.ablations import Freeze, Hide, Hold, Recolour
from hprofile.interventions.base import UNALTERED, Combined, Intervention
from hprofile.interventions.screen import Screen, Snapshot

__all__ = ["UNALTERED", "Combined", "Freeze", "Hide", "Hold", "Intervention", "Recolour", "Screen", "Snapshot"]
