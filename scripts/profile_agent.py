from hprofile.config.methods import parse_method
from hprofile.config.sampling import DatasetSettings
from hprofile.datasets import LabeledDataset
from hprofile.profiling.runs import ProfileFiles, profile_run, resolved_for
from hprofile.storage.store import Run
from hprofile.workflow.running import job

with job(snakemake):
    inputs, params = snakemake.input, snakemake.params
    runs, method = (
        [Run.from_manifest(path) for path in (inputs.manifest, *inputs.same_rule)],
        parse_method(params.method),
    )
    dataset = DatasetSettings(**params.sampling) if params.sampling else LabeledDataset.load(inputs.dataset)
    files = ProfileFiles(*snakemake.output)
    profile_run(runs[0], method, dataset, params.name, files, resolved_for(runs, method, dataset))
