from hprofile.notices import read_warnings
from hprofile.report import write_report
from hprofile.workflow.running import job

with job(snakemake):
    params, page = snakemake.params, snakemake.output[0]
    warned: dict[str, list[str]] = {message: [] for message in params.config_warnings}
    warned |= read_warnings(params.outputs)
    write_report(params.name, params.description, params.studies, page, *snakemake.input.ledger, warned=warned)
