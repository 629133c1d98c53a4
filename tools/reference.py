"""Write the reference for the library, the commands and the config keys from the code. `make docs` runs this.

A key's meaning is its line under `Attributes:` in the docstring of its settings, or of one of their bases.
"""

import argparse
import inspect
import json
import re
import textwrap
import typing
from pathlib import Path

import hprofile
from hprofile import cli
from hprofile.analyses.counterfactuals.settings import Hypothesis
from hprofile.analyses.perturbation_test.settings import Condition
from hprofile.config import algorithms
from hprofile.config.ablation import TrainingAblation
from hprofile.config.atari_view import AtariView
from hprofile.config.base import Settings
from hprofile.config.comparisons import Comparison, PrimaryTest
from hprofile.config.custom import CustomEnvironment, ReadyDataset
from hprofile.config.imported import Import
from hprofile.config.methods import Method
from hprofile.config.root import Config
from hprofile.config.sampling import DatasetSettings, Evaluation
from hprofile.config.selections import Selection
from hprofile.config.study import Study
from hprofile.papers.arm import settings as arm
from hprofile.papers.arm.dagger_settings import DAggerSettings
from hprofile.papers.pong.settings import Pong
from hprofile.registry import ANALYSES, METHODS, load_analysis
from hprofile.user_code import resolve

FOLDER = Path(__file__).parents[1] / "docs/reference"
GENERATED = "<!-- Written by tools/reference.py. Edit the code, and run `make docs`. -->"
METHODS_OF = {"Agent": ["from_module", "outputs"], "LabeledDataset": ["save", "load"]}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def sections(thing):
    """Split a docstring into its opening text, under "", and its titled sections."""
    opening, *rest = re.split(r"^(\w+):\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    return {"": opening.strip()} | {
        title: textwrap.dedent(text).strip() for title, text in zip(*[iter(rest)] * 2, strict=True)
    }


def items(section):
    """Read the `name: text` lines of a section."""
    return dict(line.split(": ", 1) for line in re.sub(r"\n +", " ", section).splitlines())


def signature(name, thing):
    parameters = [one for one in inspect.signature(thing).parameters.values() if one.name != "self"]
    call = name + str(inspect.Signature([one.replace(annotation=one.empty) for one in parameters]))
    return textwrap.fill(call, 100, subsequent_indent="    ")


def describe(name, thing, level):
    yield f"{level} {name}"
    if not (isinstance(thing, type) and issubclass(thing, Exception)):
        yield f"```text\n{signature(f'hprofile.{name}', thing)}\n```"
    for title, text in sections(thing).items():
        if title in ("Args", "Attributes"):
            rows = [[f"`{key}`", meaning] for key, meaning in items(text).items()]
            yield table(["Argument" if title == "Args" else "Attribute", "Meaning"], rows)
        elif title == "Example":
            yield f"```pycon\n{text}\n```"
        else:
            yield f"**{title}** {text}" if title else text


def library():
    yield "# The library"
    yield (
        "These names are the public interface, with those that [extending hprofile](../how-to/extend.md) shows. The"
        " other modules are internal. The options of the saliency methods are [config keys](config.md#methods) too."
    )
    for name in sorted(set(hprofile.__all__) - {"__version__"}, key=str.lower):
        yield from describe(name, getattr(hprofile, name), "##")
        for method in METHODS_OF.get(name, ()):
            yield from describe(f"{name}.{method}", getattr(getattr(hprofile, name), method), "###")


def commands():
    yield "# Commands"
    yield (
        "`python -m hprofile` is the same as `hprofile`. An error is printed without a traceback, and the exit status"
        " is then not 0. Options that take `KEY=VALUE` or `NAME=WHERE` can be repeated."
    )
    (choice,) = (action for action in cli._parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in choice.choices.items():
        yield f"## hprofile {name}"
        yield parser.description
        rows = []
        for action in parser._actions[1:]:
            value = action.metavar or "|".join(action.choices or ())
            words = [*action.option_strings, *([value] if isinstance(value, str) else value)]
            rows.append([f"`{' '.join(words).strip()}`", action.help % {"default": action.default}])
        if rows:
            yield table(["Argument", "Meaning"], rows)


def choices(annotation):
    """List the words that a type allows."""
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [word for part in typing.get_args(annotation) for word in choices(part)]


def default(field):
    if field.is_required():
        return "required"
    if field.default in (None, "", [], {}) or isinstance(field.default, Settings | dict):
        return ""
    return "`" + json.dumps(field.default).replace('"', "") + "`"


def meaning(model, name):
    text = next(found[name] for base in model.__mro__ if name in (found := items(sections(base).get("Attributes", ""))))
    words = choices(model.model_fields[name].annotation)
    return text + f" Choices: {', '.join(f'`{word}`' for word in words)}." * (len(words) > 1)


def own_fields(model, without=Settings):
    names = [name for name in model.model_fields if name not in (*model.derived, *without.model_fields)]
    return {name: model.model_fields[name] for name in names}


def keys(title, model, without=Settings):
    fields = own_fields(model, without).items()
    if rows := [[f"`{field.alias or name}`", default(field), meaning(model, name)] for name, field in fields]:
        yield title
        yield table(["Key", "Default", "Meaning"], rows)


def algorithm_keys():
    models = {"a2c": algorithms.A2C, "ppo": algorithms.PPO, "dqn": algorithms.DQN, "qrdqn": algorithms.QRDQN}
    models["dagger"] = DAggerSettings
    owners = {name: model for model in models.values() for name in model.model_fields}
    rows = []
    for name, owner in owners.items():
        fields = [model.model_fields.get(name) for model in models.values()]
        rows.append([f"`{name}`", *(default(field) if field else "–" for field in fields), meaning(owner, name)])
    return table(["Key", *(f"`{name}`" for name in models), "Meaning"], rows)


def config():
    yield "# Config keys"
    yield "[Config files](config-files.md) says how values are written, and what a change reruns."
    yield from keys("## The top level", Config)
    yield from keys("### evaluation", Evaluation)
    yield "## Environments"
    yield from keys("### Any Gymnasium environment", CustomEnvironment)
    yield from keys("### One of its objects", Selection)
    yield from keys("### ablate", TrainingAblation)
    yield from keys("### An Atari game with your own preprocessing", AtariView, CustomEnvironment)
    yield from keys("### A ready dataset", ReadyDataset, CustomEnvironment)
    yield from keys("### Custom Pong", Pong, CustomEnvironment)
    yield from keys("### The arm's tasks", arm.ArmOptions)
    yield from keys("### The arm's buttons", arm.ChoiceOptions, arm.ArmOptions)
    yield "## Algorithms"
    yield (
        "The names are Stable-Baselines3's. The defaults are those of the trajectory paper's Appendix F, and RL Zoo's"
        " for Atari where it has none. A dash means that the algorithm has no such key."
    )
    yield algorithm_keys()
    yield from keys("### checkpoints", algorithms.Checkpoints)
    yield from keys("### decay", algorithms.Decay)
    yield from keys("## Imported agents", Import)
    yield from keys("## Methods", Method)
    for name, entry in METHODS.entries.items():
        yield from keys(f"### {name}", resolve(entry.settings), Method)
    yield from keys("## Studies", Study)
    yield from keys("### dataset", DatasetSettings)
    yield from keys("### A comparison", Comparison)
    yield from keys("### primary", PrimaryTest)
    yield "## Analyses"
    for name in ANALYSES:
        yield from keys(f"### {name}", Hypothesis if name == "hypotheses" else load_analysis(name).settings)
    yield from keys("### A condition of the perturbation test", Condition)


def pages():
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join([GENERATED, *page()]) + "\n" for page in (library, commands, config)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
