from hprofile.config.base import Settings


class Hypothesis(Settings):
    pass


AnyHypothesis = Hypothesis
