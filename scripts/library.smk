# Snakemake imports from the folder of a file that it includes. This one lies beside the library, so the
# workflow runs under a bare Snakemake, with hprofile not installed.
from hprofile.config import catalog
from hprofile.config.catalog.kinds import playing_minutes
from hprofile.config.layout import AGENT, Layout, paths_in
from hprofile.config.loading import load_config
from hprofile.config.study import AgentName
from hprofile.config.user_code import stamps
from hprofile.errors import HProfileError
from hprofile.jobs import source_digest
