from pathlib import Path

from hprofile.config.training import Training
from hprofile.training.train import train
from hprofile.workflow.changed_environments import EnvironmentRecords
from hprofile.workflow.running import job

with job(snakemake, snakemake.resources.torch_threads):
    params = snakemake.params
    resources = snakemake.resources
    training = Training(**params.training)
    device = "cpu" if resources.device == "auto" and not resources.gpu else resources.device
    EnvironmentRecords(Path(params.store), resources.on_environment_change).before_training(training, params.name)
    train(training, params.store, snakemake.output[0], params.name, device)
