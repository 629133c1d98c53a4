rule thin:
    input:
        manifest=LAYOUT.pattern("manifest"),
        readers=lambda wildcards: readers()[agent_of(wildcards)],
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
        recipe=recipe("thin"),
    script:
        "../scripts/thin.py"


onstart:
    if not workflow.touch:
        with plain_errors():
            refuse_to_redo(irreplaceable_outputs())
