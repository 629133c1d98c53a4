rule score:
    input:
        rules.train.output,
    output:
        f"{RESULTS}/agents/{AGENT}/scores.nc",
    log:
        f"{LOGS}/score/{AGENT}.log",
    conda:
        "../envs/agents.yaml"
    threads: 1
    resources:
        mem_mb=grown(1500),
        runtime=grown(lambda wildcards: playing_minutes(CONFIG.evaluation.checkpoints or checkpoint_count(wildcards))),
    params:
        evaluation=CONFIG.evaluation.plain(),
        name=lambda wildcards: str(agent_of(wildcards)),
        code=PLAY_CODE,
    script:
        "../scripts/score.py"


rule perturb:
    input:
        rules.train.output,
    output:
        f"{STUDY}/perturbations/{AGENT}.nc",
    log:
        f"{LOGS}/perturb/{{study}}/{AGENT}.log",
    conda:
        "../envs/agents.yaml"
    threads: 1
    resources:
        mem_mb=grown(1500),
        runtime=grown(perturbation_minutes),
    params:
        evaluation=lambda wildcards: CONFIG.evaluation.plain() | {"checkpoints": perturbed_checkpoints(wildcards)},
        conditions=conditions_of,
        name=lambda wildcards: str(agent_of(wildcards)),
        code=PLAY_CODE,
    script:
        "../scripts/perturb.py"
