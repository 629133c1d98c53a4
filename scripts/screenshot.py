from hprofile.config.environments import parse_environment
from hprofile.rollout.screenshots import screenshot
from hprofile.storage.netcdf import write_netcdf
from hprofile.workflow.running import job

with job(snakemake):
    write_netcdf(screenshot(parse_environment(snakemake.params.environment)), snakemake.output[0])
