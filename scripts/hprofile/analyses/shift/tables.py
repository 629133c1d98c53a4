"""shift.csv."""

import pandas as pd

from hprofile.analyses.reliance.verdicts import rows_of
from hprofile.stats.results import Results, with_agent_columns


def table(results: Results) -> pd.DataFrame:
    """Return a row for each agent and object."""
    return with_agent_columns([(agent, rows_of(measured)) for agent, measured in results.per_agent("shift")])
