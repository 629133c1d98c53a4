rule collect:
    input:
        manifests=lambda wildcards: [LAYOUT.path("manifest", agent) for agent in sources_of(wildcards)],
        own=lambda wildcards: as_inputs(environments_of(wildcards)[0].files),
        trigger=trigger("collect"),
    output:
        LAYOUT.pattern("dataset"),
    log:
        f"{LOGS}/collect/{{study}}/{{purpose}}/{{dataset}}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=memory("collect"),
        runtime=minutes("collect"),
    params:
        names=lambda wildcards: [str(agent) for agent in sources_of(wildcards)],
        dataset=lambda wildcards: catalog.sampling(STUDIES[wildcards.study], wildcards.purpose).plain(),
        environment=lambda wildcards: CONFIG.dataset_environment(
            STUDIES[wildcards.study], wildcards.dataset, wildcards.purpose
        ).plain(),
        records=records("collect"),
    script:
        "../scripts/collect.py"


rule screenshot:
    input:
        trigger=trigger("screenshot"),
    output:
        LAYOUT.pattern("screenshot"),
    log:
        f"{LOGS}/screenshot/{{study}}/{{environment}}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=memory("screenshot"),
        runtime=minutes("screenshot"),
    params:
        environment=lambda wildcards: CONFIG.environments[wildcards.environment].plain(),
        records=records("screenshot"),
    script:
        "../scripts/screenshot.py"
