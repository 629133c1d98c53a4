"""`hprofile play`: Custom Pong by keyboard, or an agent's episode with its saliency."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from hprofile import environments
from hprofile.config.arguments import EnvLike
from hprofile.config.base import Count, Natural, Settings, validate
from hprofile.config.environments import AnyEnvironment
from hprofile.config.methods import Method, method_from_arguments
from hprofile.config.sampling import Act, Evaluation
from hprofile.environments.frames import WarpedScreens
from hprofile.environments.stacking import StackedEnv
from hprofile.errors import HProfileError
from hprofile.plots.episode import VideoLayout
from hprofile.plots.video import FORMATS, write_video
from hprofile.policies.agent import AnyAgent
from hprofile.policies.loading import AgentLike, environment_in, load_agent
from hprofile.profiling.video import ExplainedEpisode
from hprofile.rollout.episode import Episode
from hprofile.storage.files import PathLike
from hprofile.storage.ownership import check_replaceable, mark_as_ours
from hprofile.user_code import forget_edited_modules
from hprofile.window import Window

PONG = "hprofile/DualPong-v0"
FPS = 15  # of an agent's steps: Atari's 60 frames a second, with four to a step
GIF_STEPS = 450  # a whole episode would take tens of MB


class Summary(NamedTuple):
    """The outcome of the episode that was watched or played."""

    episode_return: float
    steps: int
    finished: bool  # whether it reached its own end

    def __str__(self) -> str:
        ending = "" if self.finished else ", before the end of the episode"
        return f"Return {self.episode_return:.6g} in {self.steps:,} steps{ending}."


class _Arguments(Settings):
    environment: AnyEnvironment
    steps: Count | None
    fps: Annotated[float, Field(gt=0, le=10_000)] | None
    seed: Natural
    act: Act


def play(
    checkpoint: AgentLike | None = None,
    environment: EnvLike | None = None,
    *,
    method: str = "lrp",
    options: Mapping[str, object] | None = None,
    video: PathLike | None = None,
    steps: int | None = None,
    fps: float | None = None,
    seed: int = 0,
    allow_pickle: bool = False,
    act: str | None = None,
) -> Summary:
    """Watch one episode of an agent with its saliency, or without one play Custom Pong by keyboard.

    Args:
        checkpoint: anything that `load_agent` takes.
        environment: an id, or an entry as under a config's `environments`. An hprofile checkpoint knows its own.
        method: the saliency method.
        options: the method's.
        video: a .gif or .mp4 file to write, in place of opening a window.
        steps: at most. By default the whole episode, or 450 steps in a GIF.
        fps: steps a second.
        seed: of the episode and of the agent's actions.
        allow_pickle: lets the checkpoint run code: a zip's pickles, or the environment that one of ours names.
        act: "greedy" or "sample", in place of the agent's own way.
    """
    if video is not None and Path(video).suffix.lower() not in FORMATS:
        raise HProfileError(f"cannot write {video}: a video's name must end in {' or '.join(FORMATS)}.")
    if checkpoint is None and video is not None:
        raise HProfileError("a video shows an agent's episode. Give a checkpoint.")
    if video is not None:
        check_replaceable([Path(video)], "name another --video")
    forget_edited_modules()
    if environment is None:
        environment = PONG if checkpoint is None else environment_in(checkpoint, allow_pickle)
    arguments = validate(
        _Arguments, {"environment": environment, "steps": steps, "fps": fps, "seed": seed, "act": act}, "arguments"
    )
    if checkpoint is None:
        from hprofile.papers.pong.keyboard import play_by_keyboard

        return Summary(*play_by_keyboard(arguments.environment, arguments.seed, arguments.steps, arguments.fps))
    if not arguments.environment.has_images:
        raise HProfileError(
            f"{arguments.environment.title} gives no images to lay saliency over. Use `hprofile profile`."
        )
    if not arguments.environment.playable:
        raise HProfileError("a ready dataset cannot be played. Name the environment that it came from.")
    settings = method_from_arguments(method, dict(options or {}))
    return _watch(
        load_agent(checkpoint, allow_pickle=allow_pickle).frozen().acting(arguments.act), settings, arguments, video
    )


def _watch(agent: AnyAgent, method: Method, arguments: _Arguments, video: PathLike | None) -> Summary:
    is_gif = video is not None and Path(video).suffix.lower() == ".gif"
    steps = arguments.steps or (GIF_STEPS if is_gif else Evaluation().max_steps)
    fps = arguments.fps or FPS
    settings = arguments.environment
    episode = Episode((arguments.seed, 0), max_steps=steps)  # the first of those that score an agent
    with closing(environments.make(settings)) as env:
        is_squared = isinstance(env, StackedEnv) and isinstance(env.inputs.get(None), WarpedScreens)
        layout = VideoLayout(method.type, stretched=is_squared)
        frames = ExplainedEpisode(agent, env, settings, episode, method)
        if video is not None:
            write_video((layout.draw(*frame) for frame in frames), video, fps)
            mark_as_ours(video)
        else:
            with Window("Space pauses, Esc quits", fps) as window:
                for frame in frames:
                    window.show(layout.draw(*frame))
                    if not window.open:  # the agent has played a few steps ahead
                        return Summary(frame.episode_return, frame.step, False)
        outcome = env.raw.outcome()
    return Summary(outcome.episode_return, frames.steps, not outcome.cut_off)
