from hprofile.config.methods import parse_method
from hprofile.config.sampling import DatasetSettings
from hprofile.datasets import LabeledDataset
from hprofile.profiling.runs import ProfileFiles, profile_run, resolved_for
from hprofile.storage.store import Run
from hprofile.workflow.playing import playing_job

with playing_job(snakemake):
    inputs = snakemake.input
    params = snakemake.params
    runs = [Run.from_manifest(path) for path in (inputs.manifest, *inputs.same_rule)]
    method = parse_method(params.method)
    dataset = DatasetSettings(**params.sampling) if params.sampling else LabeledDataset.load(inputs.dataset)
    files = ProfileFiles(*snakemake.output)
    profile_run(runs[0], method, dataset, params.name, files, resolved_for(runs, method, dataset))
