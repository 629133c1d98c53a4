rule profile:
    """One agent and one method, at every checkpoint: importing torch takes longer than 30 profiles."""
    input:
        manifest=LAYOUT.pattern("manifest"),
        dataset=lambda wildcards: [] if is_online(wildcards) else constant_dataset(wildcards),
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
        code=lambda wildcards: [SALIENCY_CODE, *play_code(wildcards)] if is_online(wildcards) else SALIENCY_CODE,
    script:
        "../scripts/profile_agent.py"


rule check:
    input:
        manifest=LAYOUT.pattern("manifest"),
        dataset=constant_dataset,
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
        options=lambda wildcards: check_of(wildcards).plain() | {"seeds": None},
        methods=checked_methods,
        code=SALIENCY_CODE,
    script:
        "../scripts/check.py"
