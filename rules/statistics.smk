rule trajectories:
    input:
        profiles=lambda wildcards: paths_in(LAYOUT.files(wildcards.study, ["profiles"])),
        scores=lambda wildcards: paths_in(LAYOUT.files(wildcards.study, ["scores"])),
    output:
        LAYOUT.pattern("trajectories"),
    log:
        f"{LOGS}/trajectories/{{study}}.log",
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("trajectories"),
        runtime=minutes("trajectories"),
    params:
        config=lambda wildcards: CONFIG.for_study(wildcards.study),
        recipe=recipe("trajectories"),
    script:
        "../scripts/merge.py"


rule table:
    input:
        lambda wildcards: paths_in(table_files(wildcards)),
    output:
        LAYOUT.pattern("table"),
    log:
        f"{LOGS}/table/{{study}}/{{table}}.log",
    priority: 20  # one that needs no agent can show before any training that the study is in vain
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("table"),
        runtime=minutes("table"),
    params:
        config=lambda wildcards: CONFIG.for_study(wildcards.study),
        files=lambda wildcards: table_files(wildcards, DISK),
        recipe=recipe("table"),
    script:
        "../scripts/table.py"
