rule trajectories:
    input:
        profiles=lambda wildcards: paths_in(files_by_kind(wildcards.study, ["profiles"])),
        scores=lambda wildcards: paths_in(files_by_kind(wildcards.study, ["scores"])),
    output:
        f"{STUDY}/trajectories.nc",
    log:
        f"{LOGS}/trajectories/{{study}}.log",
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=grown(2000),
        runtime=grown(20),
    params:
        config=lambda wildcards: CONFIG.narrowed(wildcards.study),
        code=STATS_CODE,
    script:
        "../scripts/merge.py"


rule table:
    input:
        lambda wildcards: paths_in(table_files(wildcards)),
    output:
        f"{STUDY}/stats/{{table}}.csv",
    log:
        f"{LOGS}/table/{{study}}/{{table}}.log",
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=grown(2000),
        runtime=grown(30),
    params:
        config=lambda wildcards: CONFIG.narrowed(wildcards.study),
        files=table_files,
        code=STATS_CODE,
    script:
        "../scripts/table.py"
