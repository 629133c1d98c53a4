rule profile:
    """One agent and one method, at every checkpoint: importing torch takes longer than 30 profiles."""
    input:
        manifest=LAYOUT.pattern("manifest"),
        dataset=lambda wildcards: [] if is_online(wildcards) else dataset_path(wildcards),
        same_rule=lambda wildcards: [
            LAYOUT.path("manifest", agent) for agent in agents_read(CONFIG, job_of("profile", wildcards))[1:]
        ],
        trigger=trigger("profile"),
    output:
        profiles=LAYOUT.pattern("profiles"),
        maps=LAYOUT.pattern("maps"),
        previews=LAYOUT.pattern("previews"),
    log:
        f"{LOGS}/profile/{{study}}/{AGENT}/{{method}}.log",
    conda:
        agents_env
    threads: 1
    resources:
        mem_mb=memory("profile"),
        runtime=minutes("profile"),
    params:
        method=lambda wildcards: CONFIG.method(wildcards.method).plain(),
        sampling=lambda wildcards: STUDIES[wildcards.study].dataset.plain() if is_online(wildcards) else None,
        name=lambda wildcards: str(agent_of(wildcards)),
        records=records("profile"),
    script:
        "../scripts/profile_agent.py"
