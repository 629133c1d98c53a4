from hprofile.analyses.subject import Subject, run_measurement
from hprofile.registry import load_analysis
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run
from hprofile.workflow.playing import playing_job

with playing_job(snakemake):
    params = snakemake.params
    subject = Subject(params.name, Run.from_manifest(snakemake.input.manifest), snakemake.input.dataset or None)
    measurement = load_analysis(params.analysis).measurement
    write_netcdf(run_measurement(measurement, subject, params.options), snakemake.output[0])
