rule figure:
    input:
        lambda wildcards: paths_in(figure_files(wildcards)),
    output:
        png=report(
            f"{STUDY}/figures/{{figure}}.png",
            caption="figure.rst",
            category="{study}",
            labels={"figure": "{figure}"},
        ),
        pdf=f"{STUDY}/figures/{{figure}}.pdf",
        csv=f"{STUDY}/figures/{{figure}}.csv",
    log:
        f"{LOGS}/figure/{{study}}/{{figure}}.log",
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("figure"),
        runtime=minutes("figure"),
    params:
        kind=lambda wildcards: FIGURES[wildcards.study][wildcards.figure].kind,
        title=lambda wildcards: FIGURES[wildcards.study][wildcards.figure].figure.title,
        caption=lambda wildcards: FIGURES[wildcards.study][wildcards.figure].figure.caption,
        environments=lambda wildcards: FIGURES[wildcards.study][wildcards.figure].environments,
        config=lambda wildcards: CONFIG.for_study(wildcards.study),
        files=lambda wildcards: figure_files(wildcards, DISK),
        recipe=recipe("figure"),
    script:
        "../scripts/figure.py"


rule index:
    input:
        studies=lambda wildcards: [path for study in STUDIES for path in paths_in(LAYOUT.report_files(study))],
        ledger=lambda wildcards: [LAYOUT.path("ledger")] if matching.sources_in(matching.evidence(LAYOUT)) else [],
    output:
        report(f"{RESULTS}/index.html", caption="index.rst", category="Explorer", labels={"page": "index.html"}),
        f"{RESULTS}/summary.txt",
    log:
        f"{LOGS}/index.log",
    conda:
        "../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=memory("index"),
        runtime=minutes("index"),
    params:
        name=lambda wildcards: CONFIG.name,
        description=lambda wildcards: CONFIG.description,  # through a function, braces in it stay text
        studies=lambda wildcards: {
            name: (study.description, CONFIG.for_study(name), DISK.report_files(name))
            for name, study in STUDIES.items()
        },
        config_warnings=lambda wildcards: CONFIG_WARNINGS,
        outputs=lambda wildcards: list(jobs(DISK).values()),
        recipe=recipe("index"),
    script:
        "../scripts/index.py"
