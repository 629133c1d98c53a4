# One job draws all of a study's figures, since importing Matplotlib takes longer than drawing one.
for study_name, drawings in FIGURES.items():

    rule:
        name:
            f"figures_{study_name}"
        input:
            figure_inputs,
            trigger=trigger("figures"),
        output:
            png=[
                report(path, caption=caption_file(drawing.figure), category="{study}", labels={"figure": name})
                for path, (name, drawing) in zip(figure_paths(study_name, "png"), drawings.items())
            ],
            pdf=figure_paths(study_name, "pdf"),
            csv=figure_paths(study_name, "csv"),
        log:
            f"{LOGS}/figures/{{study}}.log",
        wildcard_constraints:
            study=any_of([study_name]),
        conda:
            "../envs/analysis.yaml"
        threads: 1
        resources:
            mem_mb=memory("figures"),
            runtime=minutes("figures"),
        params:
            config=lambda wildcards: CONFIG.for_study(wildcards.study),
            figures=lambda wildcards: [
                (drawing.kind, figure_files(wildcards.study, name, DISK), drawing.environments)
                for name, drawing in FIGURES[wildcards.study].items()
            ],
            records=records("figures"),
        script:
            "../scripts/figure.py"


rule index:
    input:
        studies=lambda wildcards: [path for study in STUDIES for path in paths_in(LAYOUT.report_files(study))],
        ledger=lambda wildcards: [LAYOUT.path("ledger")] if matching.sources_in(matching.evidence(LAYOUT)) else [],
        trigger=trigger("index"),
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
        outputs=lambda wildcards: [path for job in jobs(DISK) for path in recorded_outputs(DISK, job)],
        records=records("index"),
    script:
        "../scripts/index.py"
