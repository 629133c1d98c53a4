rule train:
    """Checkpoints go to the store, so a rerun resumes or does nothing. The output only points at them."""
    input:
        trigger=trigger("train"),
    output:
        LAYOUT.pattern("manifest"),
    log:
        f"{LOGS}/train/{AGENT}.log",
    wildcard_constraints:
        algorithm=any_of(CONFIG.algorithms),
    priority: 10
    conda:
        agents_env
    threads: CONFIG.threads
    resources:
        mem_mb=memory("train"),
        runtime=minutes("train"),
        gpu=training_gpus(CONFIG.device),
        # These are not params, since a change of one is no reason to run again.
        device=CONFIG.device,
        on_environment_change=CONFIG.on_environment_change,
        torch_threads=CONFIG.threads,  # --cores can lower `threads`, and their number changes the rounding
    params:
        training=lambda wildcards: training_of(wildcards).plain(),
        name=lambda wildcards: str(agent_of(wildcards)),
        store=lambda wildcards, output: str(store_of(output[0])),
        records=records("train"),
    script:
        "../scripts/train.py"


rule import_agent:
    """The checkpoints stay where they are. A change to one of them redoes what follows from this manifest."""
    input:
        lambda wildcards: as_inputs(imported_of(wildcards).files),
        trigger=trigger("import_agent"),
    output:
        LAYOUT.pattern("manifest"),
    log:
        f"{LOGS}/import/{AGENT}.log",
    wildcard_constraints:
        algorithm=any_of(CONFIG.imported),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("import_agent"),
        runtime=minutes("import_agent"),
    params:
        imported=lambda wildcards: imported_of(wildcards).plain(),
        records=records("import_agent"),
    script:
        "../scripts/import_agent.py"
