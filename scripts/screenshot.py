from hprofile.config.environments import parse_environment
from hprofile.experiments.screenshots import screenshot
from hprofile.jobs import job
from hprofile.storage.netcdf import write_netcdf

with job(snakemake.log[0], snakemake.threads):
    write_netcdf(screenshot(parse_environment(snakemake.params.environment)), snakemake.output[0])
