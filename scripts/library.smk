# Snakemake imports from the folder of a file that it includes. This one lies beside the library, so the
# workflow runs under a bare Snakemake, with hprofile not installed.
from hprofile.analyses import catalog
from hprofile.config.reading import read_config
from hprofile.config.root import SWAPPED
from hprofile.config.study import AgentName
from hprofile.errors import HProfileError
from hprofile.layout import AGENT, Layout
from hprofile.notices import shown_warnings
from hprofile.papers.replication import matching, papers
from hprofile.storage.ownership import check_replaceable
from hprofile.storage.records import paths_in
from hprofile.storage.store import RunFolder, folder_of
from hprofile.storage.thinning import is_lost, refuse_to_redo
from hprofile.studies.loading import load_config
from hprofile.workflow.captions import caption_file
from hprofile.workflow.changed_environments import EnvironmentRecords
from hprofile.workflow.freshness import Trigger, has_record, is_stale, write_records
from hprofile.workflow.jobs import (
    Job,
    agents_read,
    analysis_of,
    collect_job,
    jobs,
    measurement_of,
    options_of,
    output_of,
    recorded_outputs,
    table_groups,
)
from hprofile.workflow.library import share_this_library
from hprofile.workflow.recipes import recipe_of
from hprofile.workflow.recovery import take_over
from hprofile.workflow.resources import request, training_gpus

share_this_library()
