from hprofile.config.catalog.kinds import Experiment, Figure, Table

EXPERIMENTS: dict[str, Experiment] = {}
TABLES: dict[str, Table] = {}
FIGURES: dict[str, Figure] = {}
