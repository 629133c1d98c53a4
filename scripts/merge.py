from hprofile.config.workflow import Config
from hprofile.jobs import job
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import write_netcdf

with job(snakemake.log[0], snakemake.threads):
    trajectories = merge(Config(**snakemake.params.config), snakemake.input.profiles, snakemake.input.scores)
    write_netcdf(trajectories, snakemake.output[0])
