import random

import pytest

import toys
from hprofile import HProfileError
from hprofile.config.reading import read_config
from hprofile.studies.loading import load_config
from workflows import ROOT

DEMO = (ROOT / "config.yaml").read_text()
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "my.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(tmp_path / "my.yaml")

    return read


def test_a_bom_and_crlf_change_nothing(read):
    assert read("\ufeff" + DEMO.replace("\n", "\r\n")) == read(DEMO)


@pytest.mark.parametrize("typed", ["1e7", "1.0e+7", "10_000_000", "10,000,000", "10M", "10 M", "10000k"])
def test_steps_as_typed_in_a_file(typed, read):
    assert load_config(read(DEMO.replace("150k", typed))).algorithms["ppo"].steps == 10**7


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DEMO + "name: again\n", "the key 'name' twice, on lines 3 and"),
        (DEMO.encode("utf-16"), "not UTF-8"),
        (DEMO.replace("  ppo:", "\tppo:"), "not valid YAML"),
        ("", "holds no keys"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        ("#" * 2**21, "over 1 MiB"),
        (BOMB, "over 200,000 values"),
        ("a: &a [*a]", "over 200,000 values"),
        ("a: " + "[" * 2000, "not valid YAML"),
    ],
    ids=range(9),
)
def test_a_file_that_would_be_misread_is_refused_by_name(content, message, read):
    with pytest.raises(HProfileError, match=rf"my\.yaml.*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["..", "../up", "/tmp", "a b", "a;b", "$(x)", "`x`", "{seed}", "-rf", "a\n", ""])
def test_no_name_can_leave_its_folder_or_reach_a_shell(name):
    for section in ("environments", "algorithms", "studies"):
        values = toys.config()
        values[section][name] = next(iter(values[section].values()))
        with pytest.raises(HProfileError, match="used in file names"):
            load_config(values)
    with pytest.raises(HProfileError, match="used in file names"):
        load_config(toys.config() | {"name": name})


def test_a_config_too_large_to_plan_is_refused():
    methods = {f"m{i}": {"type": "gradient"} for i in range(11)}
    with pytest.raises(HProfileError, match="come to 220,000"):
        load_config(toys.config(seeds=10_000, methods=list(methods)) | {"methods": methods})


@pytest.mark.parametrize("seed", range(3))
def test_any_slip_of_the_hand_gives_a_config_or_a_clear_error(seed, read):
    rng, refused = random.Random(seed), 0
    for _ in range(40):
        lines = [line.partition(" #")[0] for line in DEMO.splitlines()]
        at = rng.randrange(len(lines))
        typed = rng.choice(["", "-1", "[]", "{}", "yes", "1e99", ".nan", "[[1]]", "2026-13-45", "*x", "é", "'"])
        lines[at] = rng.choice([f"{lines[at].partition(':')[0]}: {typed}", lines[at][1:], lines[at][:-2], ""])
        try:
            load_config(read("\n".join(lines)))
        except HProfileError:
            refused += 1
    assert 10 < refused < 40
