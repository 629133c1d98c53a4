"""The `hprofile` command. It only parses, and imports a command's code once that is chosen."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from hprofile.errors import HProfileError, PartialFailureError
from hprofile.notices import shown_warnings
from hprofile.version import __version__


class _Pairs(argparse.Action):
    """An option that gathers KEY=VALUE pairs, with each value read as in a config."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        text: object,
        option_string: str | None = None,
    ) -> None:
        from hprofile.config.reading import parse_yaml

        if isinstance(getattr(namespace, self.dest), str):
            parser.error("give --objects or --object, and not both")
        key, equals, value = (part.strip() for part in str(text).partition("="))
        pairs = getattr(namespace, self.dest) or {}
        if not key or key in pairs or not (equals or self.dest == "objects"):
            parser.error(f"{option_string} takes {self.metavar}, once for each, not {text!r}")
        listed = f"[{value}]" if "," in value and value[0].isdigit() else value
        try:
            parsed = value if value.startswith("#") else parse_yaml(listed, repr(value))
        except HProfileError as error:
            parser.error(f"{option_string}: {error}" + "\nInside brackets a colour needs quotes" * ("#" in value))
        setattr(namespace, self.dest, pairs | {key: parsed})


def _cores(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"expected a positive number or `all`, not {text!r}")
    return None if text == "all" else int(text)


def _vecnormalize(text: str) -> str | bool:
    return False if text.lower() in ("none", "false") else text


def _outputs(text: str) -> str | dict[str, str]:
    name, equals, kind = text.rpartition("=")
    return {name: kind} if equals else kind


def _add_environment(parser: argparse.ArgumentParser, required: bool, datasets: bool = True) -> None:
    group = parser.add_argument_group("the environment, as the agent saw it in training")
    one = group.add_mutually_exclusive_group(required=required)
    one.add_argument(
        "--env", metavar="ID", help="a Gymnasium id or module:id, an RL Zoo folder, or a YAML file of keys"
    )
    one.add_argument("--factory", metavar="MODULE:FUNCTION", help="a function that makes it")
    if datasets:
        one.add_argument("--dataset", metavar="FILE", help="a ready dataset (.nc or .npz), in place of playing")
    add = group.add_argument
    add("--zoo", metavar="FOLDER", help="an RL Zoo run, whose settings apply to another id in --env")
    add("--env-option", dest="options", action=_Pairs, metavar="KEY=VALUE", help="an option of the environment")
    add(
        "--object",
        dest="objects",
        action=_Pairs,
        metavar="NAME=WHERE",
        help="such as pole=2,3 or 'ball=#ff0000' or 'score={y: [0, 20]}'; only NAME with --labels",
    )
    add("--objects", choices=["auto", "channels"], help="propose them by colour and motion, or take each channel")
    add("--labels", metavar="MODULE:FUNCTION", help="a function from a frame to its objects' masks")
    add("--on-screen", action="store_const", const=True, help="the objects are in the picture under the wrappers")
    add("--atari", action="store_const", const=True, help="SB3's AtariWrapper, for a game without built-in labels")
    add("--grey", action="store_const", const=True, help="turn frames grey")
    add("--resize", nargs=2, type=int, metavar=("HEIGHT", "WIDTH"), help="shrink frames")
    add("--frame-stack", type=int, metavar="N", help="as VecFrameStack (default: 4 for Atari, else 1)")
    add("--channels", choices=["first", "last"], help="where images have them, if their shape does not tell")
    add("--rewards", choices=["own", "wrapped"], help="which are counted, if a wrapper does more than clip or scale")
    add(
        "--no-strict",
        dest="strict",
        action="store_const",
        const=False,
        help="let samples lack objects (default)",
    )


def _add_agent_options(parser: argparse.ArgumentParser, has_methods: bool = True) -> None:
    add = parser.add_argument
    add("--loader", metavar="MODULE:FUNCTION", help="a function from a path to an hprofile.Agent")
    add("--allow-pickle", action="store_true", help="read a zip's custom classes, which can run code")
    add(
        "--vecnormalize",
        type=_vecnormalize,
        metavar="FILE",
        help="VecNormalize's statistics, or `none` (default: those beside each zip)",
    )
    add(
        "--outputs",
        type=_outputs,
        metavar="[NAME=]KIND",
        help="of an ONNX file: actions, logits, probabilities, q_values",
    )
    add(
        "--input",
        dest="inputs",
        action=_Pairs,
        metavar="NAME=SOURCE",
        help="of an ONNX file: a key, or a state's output",
    )
    add("--divide-by-255", action=argparse.BooleanOptionalAction, help="whether an ONNX file takes images from 0 to 1")
    if has_methods:
        add("--option", dest="method_options", action=_Pairs, metavar="KEY=VALUE", help="such as first_layer=zplus")
    add("--act", choices=["greedy", "sample"], help="how agents choose their actions (default: as in training)")
    add("--seed", type=int, default=0, metavar="N", help="the seed of the episodes (default: 0)")


def _add_study(parser: argparse.ArgumentParser, out: str, is_diagnosis: bool) -> None:
    """Add the arguments that `profile` and `diagnose` share."""
    add = parser.add_argument
    groups = "; NAME=PATH for each group" * is_diagnosis
    methods = "swap, and lrp for torch" if is_diagnosis else "lrp, or swap for ONNX"
    add("checkpoints", nargs="+", metavar="CHECKPOINTS", help=f"files, folders, globs, or one sample sheet{groups}")
    add(
        "--out",
        default=out,
        metavar="FOLDER",
        help="for the results; an interrupted run goes on from the episodes there (default: %(default)s)",
    )
    add("--samples", type=int, metavar="N", help="in the dataset (default: 50 to 500, or all of a ready one)")
    add(
        "--episodes",
        type=int,
        default=None if is_diagnosis else 0,
        metavar="N",
        help=f"for each checkpoint (default: {10 if is_diagnosis else 0})",
    )
    add("--max-steps", type=int, metavar="N", help="the step at which an episode is truncated (default: 27,000)")
    add("--step", metavar="N", help="the training step of a single checkpoint that does not tell its own")
    add("--cores", type=_cores, metavar="N", help="cores to use (default: all)")
    add("--method", action="append", metavar="NAME", help=f"a saliency method; can be repeated (default: {methods})")
    _add_agent_options(parser)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("hprofile", description="What a deep RL agent attends to as it learns.")
    parser.add_argument("--version", action="version", version=f"hprofile {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False)

    diagnose = command("diagnose", "find out what your agents depend on: a few sentences and a report")
    _add_study(diagnose, "results/diagnosis", is_diagnosis=True)
    _add_environment(diagnose, required=False)
    add = diagnose.add_argument
    add("--shifted", metavar="ENV", help="a second environment to test in: an id, MODULE:FUNCTION or a YAML file")
    add(
        "--shifted-option",
        dest="shifted_options",
        action=_Pairs,
        metavar="KEY=VALUE",
        help="an option of that, or of the first environment if there is no --shifted",
    )
    add("--budget", type=int, metavar="N", help="steps for each agent's test (default: 400,000 with images, else 2M)")
    add("--max-episodes", type=int, metavar="N", help="the most for each ablation (default: 32 times its first round)")
    add(
        "--sufficient",
        action=argparse.BooleanOptionalAction,
        help="find a smallest set of objects that keeps the skill (default: where that is cheap)",
    )
    add("--keep", type=float, default=0.9, metavar="PART", help="of the skill, for that set (default: %(default)s)")
    add("--window", type=int, metavar="N", help="steps in a sample, for agents with memory (default: 8)")

    profile = command("profile", "profile your checkpoints: a table, trajectories.nc and a report")
    _add_study(profile, "results/profile", is_diagnosis=False)
    _add_environment(profile, required=True)

    repair = command("repair", "train a copy of an agent not to depend on some objects, and test whether that worked")
    add = repair.add_argument
    add("checkpoint", metavar="CHECKPOINT", help="one file, which is never changed")
    add("--ablate", action="append", required=True, metavar="NAME", help="an object to do without; can be repeated")
    add("--out", required=True, metavar="FILE", help="for the repaired agent, in the format of the checkpoint")
    add("--method", choices=["distillation", "reward"], help="(default: by the objects' verdicts)")
    add("--steps", type=int, default=100_000, metavar="N", help="to train for (default: %(default)s)")
    add("--learning-rate", type=float, default=3e-4, metavar="RATE", help="Adam's (default: %(default)s)")
    add("--gamma", type=float, default=0.99, metavar="DISCOUNT", help="of the rewards (default: %(default)s)")
    add("--budget", type=int, metavar="N", help="steps for each of the two tests (default: as for diagnose)")
    add("--max-steps", type=int, default=27_000, metavar="N", help="the step at which an episode is truncated")
    add("--smallest-loss", type=float, default=0.2, metavar="PART", help="that matters (default: %(default)s)")
    add("--cores", type=_cores, metavar="N", help="cores to use (default: all)")
    _add_agent_options(repair, has_methods=False)
    _add_environment(repair, required=True, datasets=False)

    add = command(
        "benchmark", "score the verdicts and the saliency methods on tasks whose answer is known"
    ).add_argument
    add("--method", action="append", metavar="NAME", help="a built-in one or file.py:function (default: all built-in)")
    add("--seeds", type=int, default=4, metavar="N", help="agents to train for each task (default: %(default)s)")
    add("--task", action="append", metavar="NAME", help="such as shortcut or tiny_pixels (default: all)")
    add("--out", default="results/benchmark", metavar="FOLDER", help="for agents and tables (default: %(default)s)")

    add = command(
        "objects", "propose an environment's objects: a labeled picture, and YAML to rename and edit"
    ).add_argument
    add("env", metavar="ENV", help="a Gymnasium id or module:id, file.py:function, or a YAML file of keys")
    add("--out", default="results/objects.png", metavar="FILE", help="for the picture (default: %(default)s)")

    init = command("init", "write a commented config that runs as it is")
    init.add_argument("path", nargs="?", default="config.yaml", metavar="FILE", help="(default: %(default)s)")

    plan = command("plan", "estimate a config's agents, jobs, core-hours, memory and disk, before anything runs")
    plan.add_argument("--configfile", default="config.yaml", metavar="FILE", help="(default: %(default)s)")
    plan.add_argument(
        "--cores", type=_cores, metavar="N", help="cores that the run will have (default: all of this machine's)"
    )

    command("run", "run the workflow on config.yaml; all arguments go to Snakemake, such as -n or --configfile FILE")

    play = command("play", "watch an agent play with its saliency, or play Custom Pong yourself")
    add = play.add_argument
    add("checkpoint", nargs="?", metavar="CHECKPOINT", help="without one, you play by keyboard")
    add("--video", metavar="FILE", help="write a .gif or .mp4, in place of opening a window")
    add("--steps", type=int, metavar="N", help="the most steps to play")
    add("--fps", type=float, metavar="N", help="steps a second")
    add("--method", default="lrp", metavar="NAME", help="the saliency method (default: lrp)")
    _add_agent_options(play)
    _add_environment(play, required=False, datasets=False)
    return parser


def _execute(args: argparse.Namespace, warned: list[str]) -> object:
    """Run the chosen command, and return what it prints."""
    match args.command:
        case "init":
            from hprofile.commands.init import init

            return init(args.path)
        case "plan":
            from hprofile.config.reading import read_config
            from hprofile.studies.loading import load_config

            config = load_config(read_config(args.configfile))  # before the slow imports

            from hprofile.commands.plan import plan

            return plan(config, args.cores)
        case "benchmark":
            from hprofile.known_truth.scoring import benchmark

            return benchmark(args.method or (), args.task or (), args.seeds, args.out)
        case "objects":
            from hprofile.commands.arguments import environment_entry
            from hprofile.commands.objects import propose_objects

            return propose_objects(environment_entry(args.env, {}) or {}, args.out)
        case "diagnose":
            from hprofile.commands.diagnose import diagnose_checkpoints

            return diagnose_checkpoints(args)
        case "repair":
            from hprofile.commands.repair import repair_checkpoint

            return repair_checkpoint(args)
        case "profile":
            from hprofile.commands.profile import profile_checkpoints

            return profile_checkpoints(args, warned)
    return _play(args)


def _play(args: argparse.Namespace) -> object:
    from hprofile.commands.arguments import agent_to_watch, environment_from, loading_from
    from hprofile.commands.play import play

    environment = environment_from(args)
    played = play(
        agent_to_watch(args.checkpoint, loading_from(args)),
        environment,
        method=args.method,
        options=args.method_options,
        video=args.video,
        steps=args.steps,
        fps=args.fps,
        seed=args.seed,
        allow_pickle=args.allow_pickle,
        act=args.act,
    )
    return f"{played} Wrote {args.video}." if args.video else played


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. The arguments are by default those of this process."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = _parser()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a user's names need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments[:1] == ["run"] and arguments[1:] not in (["-h"], ["--help"]):
            from hprofile.commands.run import run

            return run(arguments[1:])
        args = parser.parse_args(arguments)
        if args.command is None:
            parser.print_help(sys.stderr)
            return 2
        with shown_warnings() as warned:
            print(_execute(args, warned), flush=True)
    except HProfileError as error:
        if isinstance(error, PartialFailureError):
            print(error.output, flush=True)
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # `| head` has read enough, and Python would try to flush again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
