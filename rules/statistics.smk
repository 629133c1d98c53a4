rule trajectories:
    input:
        profiles=lambda wildcards: paths_in(LAYOUT.files(wildcards.study, ["profiles"])),
        scores=lambda wildcards: paths_in(LAYOUT.files(wildcards.study, ["scores"])),
        trigger=trigger("trajectories"),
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
        records=records("trajectories"),
    script:
        "../scripts/merge.py"


# Tables that read the same files share a job, so no table waits for a measurement that it does not need.
for study_name, study in STUDIES.items():
    for first, names in table_groups(study).items():

        rule:
            name:
                f"tables_{study_name}_{first}"
            input:
                paths_in(table_files(study_name, first, LAYOUT)),
                trigger=trigger("tables", table=first),
            output:
                [LAYOUT.path("table", study="{study}", table=name) for name in names],
            log:
                f"{LOGS}/tables/{{study}}/{first}.log",
            wildcard_constraints:
                study=any_of([study_name]),
            priority: 20  # one that needs no agent can show before any training that the study is in vain
            conda:
                "../envs/analysis.yaml"
            threads: 1
            resources:
                mem_mb=memory("tables", table=first),
                runtime=minutes("tables", table=first),
            params:
                names=names,
                config=lambda wildcards: CONFIG.for_study(wildcards.study),
                files=lambda wildcards, table=first: table_files(wildcards.study, table, DISK),
                records=records("tables", table=first),
            script:
                "../scripts/table.py"
