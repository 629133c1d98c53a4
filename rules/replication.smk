# The papers' figures by name, and the ledger of their claims. Both are data, in the library's replication/.


rule paper_figure:
    input:
        lambda wildcards: files_of(source for row in panels_of(wildcards.target) for _, source in row),
        trigger=trigger("paper_figure"),
    output:
        png=f"{RESULTS}/replication/{{target}}.png",
        pdf=f"{RESULTS}/replication/{{target}}.pdf",
        csv=f"{RESULTS}/replication/{{target}}.csv",
    log:
        f"{LOGS}/replication/{{target}}.log",
    wildcard_constraints:
        target=any_of(papers.targets()),
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("paper_figure"),
        runtime=minutes("paper_figure"),
    params:
        title=lambda wildcards: matching.title(wildcards.target, panels_of(wildcards.target)),
        config=CONFIG.name,
        panels=lambda wildcards: panels_of(wildcards.target, DISK),
        records=records("paper_figure"),
    script:
        "../scripts/paper_figure.py"


for target in papers.targets():

    rule:
        name:
            target
        input:
            f"{RESULTS}/replication/{target}.png",


rule ledger:
    input:
        lambda wildcards: files_of(matching.sources_in(matching.evidence(LAYOUT))),
        trigger=trigger("ledger"),
    output:
        LAYOUT.pattern("ledger"),
    log:
        f"{LOGS}/ledger.log",
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("ledger"),
        runtime=minutes("ledger"),
    params:
        evidence=lambda wildcards: matching.evidence(DISK),
        records=records("ledger"),
    script:
        "../scripts/ledger.py"


rule replication:
    """The ledger, and every figure of the papers that the config has the studies for."""
    input:
        LAYOUT.path("ledger"),
        lambda wildcards: [f"{RESULTS}/replication/{target}.png" for target in matching.possible_targets(LAYOUT)],
