rule collect:
    input:
        lambda wildcards: [path_of(rules.train.output[0], agent) for agent in sources_of(wildcards)],
    output:
        f"{STUDY}/{{purpose}}/{{dataset}}.nc",
    log:
        f"{LOGS}/collect/{{study}}/{{purpose}}/{{dataset}}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=grown(2000),
        runtime=grown(30),
    params:
        names=lambda wildcards: [str(agent) for agent in sources_of(wildcards)],
        dataset=sampling_of,
        code=PLAY_CODE,
    script:
        "../scripts/collect.py"


rule screenshot:
    output:
        f"{STUDY}/screenshots/{{environment}}.nc",
    log:
        f"{LOGS}/screenshot/{{study}}/{{environment}}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=grown(1500),
        runtime=grown(5),
    params:
        environment=lambda wildcards: CONFIG.environments[wildcards.environment].plain(),
        code=PLAY_CODE,
    script:
        "../scripts/screenshot.py"
