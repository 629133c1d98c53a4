rule train:
    """Checkpoints go to the store, so a rerun resumes or does nothing. The output only points at them."""
    output:
        f"{RESULTS}/agents/{AGENT}/manifest.json",
    log:
        f"{LOGS}/train/{AGENT}.log",
    priority: 10
    conda:
        agents_env
    threads: CONFIG.threads
    resources:
        mem_mb=grown(training_memory),
        runtime=grown(lambda wildcards: 10 + training_of(wildcards).algorithm.steps / 150 / 60),
        device=CONFIG.device,  # not a param: another device is no reason to run again
    params:
        training=lambda wildcards: training_of(wildcards).plain(),
        name=lambda wildcards: str(agent_of(wildcards)),
        store=lambda wildcards, output: str(Path(output[0]).parents[4] / "store"),
    script:
        "../scripts/train.py"
