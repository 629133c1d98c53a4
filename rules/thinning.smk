rule thin:
    input:
        manifest=LAYOUT.pattern("manifest"),
        readers=lambda wildcards: readers()[agent_of(wildcards)],
        trigger=trigger("thin"),
    output:
        LAYOUT.pattern("thinned"),
    log:
        f"{LOGS}/thin/{AGENT}.log",
    wildcard_constraints:
        algorithm=any_of([] if CONFIG.keep_checkpoints is None else CONFIG.algorithms),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("thin"),
        runtime=minutes("thin"),
    params:
        keep=CONFIG.keep_checkpoints,
        records=records("thin"),
    script:
        "../scripts/thin.py"
