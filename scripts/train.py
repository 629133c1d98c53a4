from hprofile.config.training import Training
from hprofile.training.train import train
from hprofile.workflow.running import job

with job(snakemake, snakemake.resources.torch_threads):
    params = snakemake.params
    train(Training(**params.training), params.store, snakemake.output[0], params.name, snakemake.resources.device)
