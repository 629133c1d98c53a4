rule score:
    input:
        LAYOUT.pattern("manifest"),
    output:
        LAYOUT.pattern("scores"),
    log:
        f"{LOGS}/score/{AGENT}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=memory("score"),
        runtime=minutes("score"),
    params:
        evaluation=CONFIG.evaluation.plain(),
        name=lambda wildcards: str(agent_of(wildcards)),
        code=play_code,
    script:
        "../scripts/score.py"


rule experiment:
    """One part of an experiment in the catalog, such as the perturbation test, for one agent."""
    input:
        manifest=LAYOUT.pattern("manifest"),
        dataset=lambda wildcards: constant_dataset(wildcards) if experiment_of(wildcards).needs_dataset else [],
    output:
        LAYOUT.pattern("experiment"),
    log:
        f"{LOGS}/{{experiment}}/{{study}}/{AGENT}/{{part}}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=memory("experiment"),
        runtime=minutes("experiment"),
    params:
        options=experiment_options,
        name=lambda wildcards: str(agent_of(wildcards)),
        code=lambda wildcards: [SALIENCY_CODE, *play_code(wildcards)],
    script:
        "../scripts/experiment.py"
