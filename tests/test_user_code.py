"""Which of the user's files a name stands for, and that an edit to one of them is noticed."""

import os
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import pytest

import hprofile
from hprofile import HProfileWarning
from hprofile.notices import shown_warnings
from hprofile.user_code import forget_edited_modules, module_of, resolve
from hprofile.user_sources import code_digest, source_files
from plain_agents import reader


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    registered = set(gym.registry)
    yield
    for name in gym.registry.keys() - registered:
        del gym.registry[name]


def write(files):
    """Every version of a file gets one time, so that Python would trust a .pyc of the same size."""
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        os.utime(name, (1e9, 1e9))


def test_a_name_stands_for_all_of_the_users_files_that_it_imports():
    used = {
        "pack/__init__.py": "import numpy, hprofile\nfrom . import near\nENTRY = 'spaced.games:Game'",
        "pack/near.py": "def later():\n    from .deep.down import x\n    importlib.import_module('chosen')",
        "pack/deep/__init__.py": "",
        "pack/deep/down.py": "import pack, sys\nsys.path.insert(0, str(Path(__file__).parent / 'lib'))\nimport added",
        "pack/deep/lib/added.py": "",
        "spaced/games.py": "",
        "chosen.py": "this is no Python",
    }
    write(used | {"pack/unused.py": "", "unused.py": ""})
    assert sorted(map(str, source_files(["pack:make", "CartPole-v1", None, "gymnasium:make"]))) == sorted(used)


PAID = """
import gymnasium as gym
from plain_agents import Signs
{imports}

class Paid(Signs):
    def step(self, action):
        return super().step(action)[0], pay(), True, False, {{}}

def wrap(env):
    return gym.wrappers.TimeLimit(env, pay())
"""
PROJECTS = {  # the environment, the other files, and the one that holds the pay
    "a file": ({"factory": "code/a.py:Paid"}, {"code/a.py": PAID.format(imports="from b import pay")}, "code/b.py"),
    "a package": ({"factory": "c:Paid"}, {"c/__init__.py": PAID.format(imports="from .d import pay")}, "c/d.py"),
    "its __init__": ({"factory": "e.f:Paid"}, {"e/f.py": PAID.format(imports="from . import pay")}, "e/__init__.py"),
    "a wrapper": (
        {"factory": "plain_agents:Signs", "wrappers": ["g.h.wrap"]},
        {"g/h.py": PAID.format(imports="from g import i\npay = i.pay")},
        "g/i.py",
    ),
    "an entry point": (
        {"id": "j:Paid-v0"},
        {
            "j.py": "import gymnasium\ngymnasium.register('Paid-v0', 'k:Paid')",
            "k.py": PAID.format(imports="from m import pay"),
        },
        "m.py",
    ),
}


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
@pytest.mark.parametrize("kind", PROJECTS)
def test_an_edit_is_noticed_within_one_process_and_one_second(kind):
    entry, files, edited = PROJECTS[kind]
    write(files)
    for pay in (1, 2):
        write({edited: f"def pay(): return {pay}"})
        assert hprofile.score(reader(), entry, episodes=1, cores=1)["score"].tolist() == [pay]


def test_a_module_that_the_user_imported_before_editing_it_is_imported_anew():
    write({"early.py": "VALUE = 1"})
    sys.path.append(str(Path.cwd()))
    __import__("early")
    write({"early.py": "VALUE = 2"})
    assert resolve("early:VALUE") == 2


def test_an_unedited_module_keeps_what_was_set_in_it():
    write({"top.py": "import shared\nVALUE = 1", "shared.py": "STEPS = 1"})
    module_of("top:VALUE").shared.STEPS = 55
    write({"top.py": "import shared\nVALUE = 2"})
    assert resolve("top:VALUE") == 1  # until the next piece of work begins
    forget_edited_modules()
    assert resolve("top:VALUE") == 2 and resolve("top:shared").STEPS == 55


def test_two_projects_each_get_their_own_module_of_one_name():
    for name in ("first", "second"):
        write({f"{name}/loader.py": "from network import NAME", f"{name}/network.py": f"NAME = {name!r}"})
    assert [resolve(f"{name}/loader.py:NAME") for name in ("first", "second", "first")] == ["first", "second", "first"]


def test_only_code_counts_in_a_digest_of_code():
    texts = [
        "def f():\n  return 1",
        '"""Pay."""\n\n# why\ndef f():\n    "One."\n    return (1)\n',
        "def f():\n  return 2",
    ]
    write({f"{index}.py": text for index, text in enumerate(texts)})
    plain, commented, other = (code_digest(Path(f"{index}.py")) for index in range(3))
    assert plain == commented != other


def test_a_module_that_silences_warnings_costs_the_report_no_caveat(capsys):
    write({"quiet.py": "import warnings\nwarnings.filterwarnings('ignore')"})
    with shown_warnings() as gathered:
        module_of("quiet:anything")
        warnings.warn("a caveat", HProfileWarning, stacklevel=1)
        warnings.warn("noise", stacklevel=1)
    assert gathered == ["a caveat"] and not capsys.readouterr().err
