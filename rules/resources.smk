# Megabytes and minutes for a scheduler, from the size of each job.


def grown(amount):
    """A resource that grows each time a job is retried."""
    return lambda wildcards, attempt: int(attempt * (amount(wildcards) if callable(amount) else amount))


def training_memory(wildcards):
    algorithm = training_of(wildcards).algorithm
    frames = getattr(algorithm, "buffer_size", 0) + 12 * algorithm.steps_per_update
    # A2C's update takes its whole rollout as one batch.
    return (
        1500
        + 0.008 * frames
        + 8 * algorithm.n_envs
        + 0.5 * getattr(algorithm, "batch_size", algorithm.steps_per_update)
    )


def experiment_minutes(wildcards):
    return experiment_of(wildcards).minutes(experiment_options(wildcards), checkpoint_count(wildcards))


def profile_memory(wildcards):
    kept = CONFIG.method(wildcards.method).maps or checkpoint_count(wildcards)
    return 2000 + 0.5 * kept * STUDIES[wildcards.study].dataset.samples
