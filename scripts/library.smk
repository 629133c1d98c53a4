# Snakemake imports from the folder of a file that it includes. This one lies beside the library, so the
# workflow runs under a bare Snakemake, with hprofile not installed.
from hprofile.config import catalog, papers
from hprofile.config.layout import AGENT, Layout, paths_in
from hprofile.config.loading import load_config
from hprofile.config.papers import matching
from hprofile.config.reading import read_config
from hprofile.config.resources import request
from hprofile.config.study import AgentName
from hprofile.config.user_code import stamps
from hprofile.config.work import Job, agents_read, jobs
from hprofile.errors import HProfileError
from hprofile.source import share_this_library, source_digest
from hprofile.storage.store import RunFolder
from hprofile.storage.thinning import is_lost, refuse_to_redo

share_this_library()
