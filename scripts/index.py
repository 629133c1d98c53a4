from hprofile.notices import read_warnings
from hprofile.papers.replication.ledger import counts, in_words
from hprofile.report import Ledger, write_report
from hprofile.stats.results import read_table
from hprofile.storage.files import atomic
from hprofile.workflow.changed_environments import caveats
from hprofile.workflow.running import job

with job(snakemake):
    params = snakemake.params
    page = snakemake.output[0]
    warned: dict[str, list[str]] = {message: [] for message in params.config_warnings}
    warned |= read_warnings(params.outputs)
    warned |= caveats(path for path in params.outputs if path.endswith("/manifest.json"))
    ledger = None
    if snakemake.input.ledger:
        claims = read_table(snakemake.input.ledger[0])
        ledger = Ledger(counts(claims), in_words(claims))
    summary = write_report(params.name, params.description, params.studies, page, ledger, warned)
    with atomic(snakemake.output[1]) as temporary:
        temporary.write_text(f"{summary}\n", encoding="utf-8")
