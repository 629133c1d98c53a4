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
        recipe=recipe("score"),
    script:
        "../scripts/score.py"
