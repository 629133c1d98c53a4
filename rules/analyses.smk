# The measurements of all analyses. The two rules differ only in their paths: see `Measurement.jobs`.


rule check:
    input:
        manifest=LAYOUT.pattern("manifest"),
        dataset=measurement_dataset,
        trigger=trigger("check"),
    output:
        LAYOUT.pattern("check"),
    log:
        f"{LOGS}/{{check}}/{{study}}/{AGENT}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=memory("check"),
        runtime=minutes("check"),
    params:
        analysis=lambda wildcards: analysis_of(CONFIG, job_of("check", wildcards)),
        options=lambda wildcards: options_of(CONFIG, job_of("check", wildcards)),
        name=lambda wildcards: str(agent_of(wildcards)),
        records=records("check"),
    script:
        "../scripts/measure.py"


use rule check as experiment with:
    output:
        LAYOUT.pattern("experiment"),
    log:
        f"{LOGS}/{{experiment}}/{{study}}/{AGENT}/{{part}}.log",
