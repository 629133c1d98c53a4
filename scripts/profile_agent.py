from hprofile.config.methods import parse_method
from hprofile.config.sampling import DatasetSettings
from hprofile.datasets import LabeledDataset
from hprofile.play.profiling import ProfileFiles, profile_run
from hprofile.storage.store import Run
from hprofile.workflow.running import job

with job(snakemake):
    run, params = Run.from_manifest(snakemake.input.manifest), snakemake.params
    dataset = DatasetSettings(**params.sampling) if params.sampling else LabeledDataset.load(snakemake.input.dataset)
    same_rule = [Run.from_manifest(path) for path in snakemake.input.same_rule]
    profile_run(run, parse_method(params.method), dataset, params.name, ProfileFiles(*snakemake.output), same_rule)
