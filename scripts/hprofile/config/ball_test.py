from hprofile.config.base import Settings


class BallTest(Settings):
    pass
