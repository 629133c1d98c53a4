from hprofile.config.root import Config
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import write_netcdf
from hprofile.workflow.running import job

with job(snakemake):
    trajectories = merge(Config(**snakemake.params.config), snakemake.input.profiles, snakemake.input.scores)
    write_netcdf(trajectories, snakemake.output[0])
