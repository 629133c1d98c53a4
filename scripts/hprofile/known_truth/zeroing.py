"""A baseline for the verdicts: the plain feature ablation that one would write in ten lines."""

from hprofile.analyses.reliance.verdicts import NEEDED, NOT_NEEDED
from hprofile.config.arguments import as_environment
from hprofile.interventions import UNALTERED, Intervention, Transform
from hprofile.interventions.ablations import zero
from hprofile.known_truth.truth import Subject
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import ALE_STEP_LIMIT
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes

EPISODES = 10
SMALLEST_FALL = 0.2  # of the mean return


def verdicts_by_zeroing(subject: Subject) -> dict[str, str]:
    """Set each object to zero in turn, and call it needed if the mean return falls by over a fifth."""
    environment = as_environment(subject.env, None).for_seed(0)
    with EnvPool(environment) as envs:
        interventions: list[Intervention] = [UNALTERED]
        for label, name in enumerate(environment.objects, start=1):
            features = {key: labels == label for key, labels in envs.vector_labels.items()}
            interventions.append(Transform([name], features, zero, seed=(0,)))
        conditions = [
            Condition(lambda: subject.agent, seeded_episodes(subject.seed, range(EPISODES), ALE_STEP_LIMIT, one))
            for one in interventions
        ]
        unaltered, *altered = (float(played["score"].mean()) for played in rollout(envs, conditions, "zeroing objects"))
    return {
        name: NEEDED if unaltered - mean > SMALLEST_FALL * abs(unaltered) else NOT_NEEDED
        for name, mean in zip(environment.objects, altered, strict=True)
    }
