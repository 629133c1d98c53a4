from hprofile.experiments.dispatch import run_experiment
from hprofile.jobs import job
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run

with job(snakemake.log[0], snakemake.threads):
    run, params = Run.from_manifest(snakemake.input.manifest), snakemake.params
    found = run_experiment(snakemake.wildcards.experiment, run, params.options, params.name, snakemake.input[1:])
    write_netcdf(found, snakemake.output[0])
