from hprofile.notices import read_warnings
from hprofile.report import write_report
from hprofile.storage.files import atomic
from hprofile.workflow.running import job

with job(snakemake):
    params, page = snakemake.params, snakemake.output[0]
    warned: dict[str, list[str]] = {message: [] for message in params.config_warnings}
    warned |= read_warnings(params.outputs)
    ledger = snakemake.input.ledger[0] if snakemake.input.ledger else None
    summary = write_report(params.name, params.description, params.studies, page, ledger, warned)
    with atomic(snakemake.output[1]) as temporary:
        temporary.write_text(f"{summary}\n", encoding="utf-8")
