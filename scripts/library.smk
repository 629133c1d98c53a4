# Snakemake imports from the folder of a file that it includes. This one lies beside the library, so the
# workflow runs under a bare Snakemake, with hprofile not installed.
from hprofile.analyses import catalog
from hprofile.config.reading import read_config
from hprofile.config.study import AgentName
from hprofile.errors import HProfileError
from hprofile.layout import AGENT, Layout
from hprofile.replication import matching, papers
from hprofile.storage.records import paths_in
from hprofile.storage.store import RunFolder
from hprofile.storage.thinning import is_lost, refuse_to_redo
from hprofile.user_code import fingerprints
from hprofile.workflow.jobs import Job, agents_read, jobs, measurement_of, options_of
from hprofile.workflow.library import share_this_library, source_digest
from hprofile.workflow.loading import load_config
from hprofile.workflow.resources import request

share_this_library()
