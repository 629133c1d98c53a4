"""What a deep RL agent attends to as it learns, and whether it relies on it.

The names of `__init__.pyi` are imported on first use, so that checking a config, tables and figures need no torch.
A bare Snakemake has neither of the two libraries below, and needs neither to read a config.
"""

from contextlib import suppress

with suppress(ImportError):
    import lazy_loader

    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

with suppress(ImportError):
    from gymnasium import register as _register

    for _version, _name in enumerate(["BaselinePong", "DistractorPong", "DualPong"]):
        _register(f"hprofile/{_name}-v0", "hprofile.papers.pong.env:PongEnv", kwargs={"version": _version})
    _register("hprofile/ChoiceReaction-v0", "hprofile.papers.arm.choice:ChoiceReaction")
    _register("hprofile/RemoteDriving-v0", "hprofile.papers.arm.driving:RemoteDriving")
    _register("hprofile/CoinAndFlag-v0", "hprofile.known_truth.coins:CoinAndFlag")
