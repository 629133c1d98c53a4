from hprofile.config.methods import parse_method
from hprofile.config.sampling import DatasetSettings
from hprofile.datasets import LabeledDataset
from hprofile.play.profiling import profile_run
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run
from hprofile.workflow.running import job

with job(snakemake):
    run, params = Run.from_manifest(snakemake.input.manifest), snakemake.params
    dataset = DatasetSettings(**params.sampling) if params.sampling else LabeledDataset.load(snakemake.input.dataset)
    same_rule = [Run.from_manifest(path) for path in snakemake.input.same_rule]
    profiles, maps, previews = profile_run(run, parse_method(params.method), dataset, params.name, same_rule)
    write_netcdf(profiles, snakemake.output.profiles)
    write_netcdf(maps, snakemake.output.maps)
    write_netcdf(previews, snakemake.output.previews)
