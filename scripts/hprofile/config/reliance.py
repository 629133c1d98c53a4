from hprofile.config.base import Settings


class Reliance(Settings):
    pass
