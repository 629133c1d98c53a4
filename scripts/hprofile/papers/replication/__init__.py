"""The two papers' figures and claims, and the ledger that judges each claim on a run's results."""
