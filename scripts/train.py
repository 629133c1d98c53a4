from hprofile.agents.training import train
from hprofile.config.training import Training
from hprofile.jobs import job

with job(snakemake.log[0], snakemake.resources.torch_threads):
    params = snakemake.params
    train(Training(**params.training), params.store, snakemake.output[0], params.name, snakemake.resources.device)
