from hprofile.config.workflow import Config
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import write_netcdf

from hprofile.jobs import job

with job(snakemake.log[0], snakemake.threads):
    trajectories = merge(Config(**snakemake.params.config), snakemake.input.profiles, snakemake.input.scores)
    write_netcdf(trajectories, snakemake.output[0])
