from hprofile.config.methods import parse_method
from hprofile.datasets import LabeledDataset
from hprofile.jobs import job
from hprofile.saliency.checks import measure_run
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run

with job(snakemake.log[0], snakemake.threads):
    run, data = Run.from_manifest(snakemake.input.manifest), LabeledDataset.load(snakemake.input.dataset)
    methods = {name: parse_method(method) for name, method in snakemake.params.methods.items()}
    found = measure_run(snakemake.wildcards.check, snakemake.params.options, run, data, methods)
    write_netcdf(found, snakemake.output[0])
