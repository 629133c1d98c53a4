rule score:
    input:
        manifest=LAYOUT.pattern("manifest"),
        trigger=trigger("score"),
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
        records=records("score"),
    script:
        "../scripts/score.py"
