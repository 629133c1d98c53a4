@functools.cache
def readers():
    """For each agent, the outputs that are made from its checkpoints."""
    found = {}
    for job, output in jobs(LAYOUT).items():
        for agent in agents_read(CONFIG, job):
            found.setdefault(agent, []).append(output)
    return found


def thinned():
    trained = [] if CONFIG.keep_checkpoints is None else [a for a in readers() if a.algorithm in CONFIG.algorithms]
    return [LAYOUT.path("thinned", agent) for agent in trained]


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
    script:
        "../scripts/thin.py"


def endangered():
    """The outputs that this run would delete, and could not make again without training a finished agent anew."""
    manifests = {
        DISK.path("manifest", agent): CONFIG.training(agent).key
        for agent in readers()
        if agent.algorithm in CONFIG.algorithms
    }
    lost = {manifest: key for manifest, key in manifests.items() if is_lost(manifest, key)}
    for job in workflow.dag.needrun_jobs() if lost else ():
        if lost.keys() & set(job.input) and "keep" not in job.params.keys():
            yield from job.output
        for manifest in lost.keys() & set(job.output):
            if not Run(store_of(manifest) / lost[manifest], [], {}).summary.exists():
                yield manifest


onstart:
    if not workflow.touch:
        with plain_errors():
            refuse_to_redo(endangered())
