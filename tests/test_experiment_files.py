import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import khevo
from khevo.host.experiments import ARENAS, EXPERIMENTS, assignment_overlay
from khevo.host.runs.ancestry import load_experiment
from support import experiment, json_lines

CLEAN = """extends = "salomon-constrained"
seed = 4
[task]
steps = 100
[controller]
name = "three-layer"
[algorithm]
step_size = 1.0
"""


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("three-layer", "Three_Layer").replace("[task]", "[Task]"),
        CLEAN.replace("1.0", "1").replace("100", "1e2"),
        CLEAN.replace("step_size", "step-size") + "# Größe ±1\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(saved):
    Path("my löb").mkdir()
    Path("a b.toml").write_text(CLEAN)
    Path("my löb/a b.toml").write_bytes(saved.encode())
    assert load_experiment("my löb/a b.toml") == load_experiment("a b.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[task]\nstpes = 3", "task.stpes: no such key. Did you mean 'steps'?"),
        ("[task]\nsteps = 'many'", "task.steps = 'many': expected a whole number"),
        ("[task]\nsteps = 2.5", "task.steps = 2.5: expected a whole number"),
        ("[task]\nsteps = 0", "task.steps = 0: expected a whole number >= 1"),
        ("[task]\nsteps = 1e9", "<= 100000"),
        ("steps = 3", "It belongs in [task]"),
        ("[algorithm]\nname = 'celular-ea'", "Did you mean 'cellular-ea'?"),
        ("[algorithm]\nname = 'cellular-ea'\npopulation = 50", "use 49 or 64"),
        ("[algorithm]\nparents = 9", "cannot outnumber"),
        ("[algorithm]\npopulation = 1e7", "<= 100000"),
        ("[algorithm]\nstep_size = nan", "finite"),
        ("[algorithm]\nelites = 1", "a setting of ga, not of es"),
        (
            "[algorithm]\nname = 'cma'\n[controller]\nname = 'leaky'\nhidden = 200",
            "the limit is 2,000",
        ),
        ("[arena]\nstart = [300, 130, 0]", "inside a wall"),
        ("[arena]\nwalls = [[[0, 0]]]\nstart = [9, 9, 0]", "two different points"),
        ("[robot]\nprofile = 'khepera3'", "Did you mean 'khepera"),
        ("[robot]\nlag_ms = -1", "lag_ms must be from 0"),
        ("[controller]\nname = 'growing'", "go only together"),
        ("extends = 'bad.toml'", "extends itself"),
        ("[task\n", "not valid TOML"),
        ("seed =\u00a03", "'seed =\\xa03'"),
        ("", "is empty"),
        ("x = " + "[" * 5000, "nested too deeply"),
        ("#" * 9_000_000, "larger than the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_file_gets_one_message_that_names_the_cause(cli, text, words):
    Path("bad.toml").write_text(text)
    said = cli("evolve", "bad.toml", status=2)
    assert "bad.toml" in said.err and words in said.err and said.err.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["bad.toml"]


def test_other_encodings_are_named(cli):
    Path("wide.toml").write_text(CLEAN, "utf-16")
    assert "save it as UTF-8" in cli("evolve", "wide.toml", status=2).err


def test_limits_on_walls_and_extends(cli):
    for depth in range(20):
        Path(f"{depth}.toml").write_text(f"extends = '{depth + 1}.toml'")
    assert "at most 16 deep" in cli("evolve", "0.toml", status=2).err
    with pytest.raises(khevo.InputError, match="at most 20,000 walls"):
        experiment({"arena": {"walls": [[[x, 0] for x in range(20_002)]], "start": [0, 99, 0]}})


def test_a_missing_port_and_an_existing_file_lose_nothing(cli):
    assert "no such port" in cli("evolve", "--port", "nowhere", status=2).err
    assert not list(Path().iterdir())
    Path("mine").write_text("precious")
    for words in (["evolve"], ["calibrate", "--samples", "x"], ["twin", "--port", "x"]):
        assert "already exists" in cli(*words, "--out", "mine", status=2).err
    assert Path("mine").read_text() == "precious"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["phototaxis"], "only offline"),
        (["--set", "task.reset=teleport"], "cannot teleport"),
        (["--set", "more_arenas=[{name='box'}]"], "one arena"),
    ],
)
def test_what_a_robot_cannot_do_is_refused_before_the_port_opens(cli, words, cause):
    assert cause in cli("evolve", *words, "--port", "nowhere", status=2).err


def test_paths_are_relative_to_their_file():
    Path("lab/parts").mkdir(parents=True)
    Path("lab/parts/room.toml").write_text("walls = [[[0, 0], [9, 0]]]\nstart = [0, 99, 0]")
    Path("lab/parts/base.toml").write_text("arena.name = 'room.toml'")
    Path("lab/top.toml").write_text("extends = 'parts/base.toml'")
    assert load_experiment("lab/top.toml").arena.start == (0, 99, 0)


def test_later_choices_replace_what_only_earlier_ones_had():
    e = experiment({"algorithm.name": "ga", "stop.evaluations": 50})
    assert (e.algorithm.population, e.stop.generations, e.stop.evaluations) == (6, None, 50)


def test_trials_take_turns_among_arenas():
    blocked = {
        "name": "cell",
        "walls": [[[0, 0], [60, 0], [60, 60], [0, 60], [0, 0]]],
        "start": [30, 30, 0],
    }
    floor = {"name": "open", "walls": [], "start": [0, 0, 0]}
    forward = [[0.9] + [0] * 8]
    scores = [
        khevo.Simulator(
            "salomon-constrained", {"task.trials": 2, "arena": floor} | more, seed=1
        ).evaluate(forward)[0]
        for more in ({}, {"more_arenas": [blocked]})
    ]
    assert scores[1] == pytest.approx(scores[0] / 2, rel=0.03)


@pytest.mark.parametrize("name", EXPERIMENTS.names())
def test_init_prints_a_file_that_gives_the_same_run(cli, name):
    Path("mine.toml").write_text(cli("init", name).out)
    short = "--seed", 1, "--generations", 2, "--json"
    lines = json_lines(cli("evolve", "mine.toml", *short).out)
    assert lines == json_lines(cli("evolve", name, *short).out)
    assert [line["generation"] for line in lines] == [1, 2]
    assert name in cli("init", "--list").out


@pytest.mark.parametrize("name", ARENAS.names())
def test_an_arena_can_be_previewed(cli, name):
    assert f"{name}: " in cli("arena", name).out


KEYS = (
    "seed task task.steps task.name task.fitness stop stop.generations arena arena.walls arena.name"
)
KEYS += (
    " arena.start robot robot.profile robot.floor algorithm algorithm.name more_arenas start_from"
)
VALUES = st.recursive(
    st.sampled_from(
        ["1", "-1", "1e400", "0.5", "true", "'es'", "''", "1979-05-27", "9" * 30, "{}", "'a:b'"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]")
        | st.builds(
            "{{{}={}}}".format, st.sampled_from(["name", "walls", "start", "profile"]), inner
        )
    ),
)


@given(
    st.lists(
        st.builds("{}={}".format, st.sampled_from(KEYS.split()), VALUES | st.text()) | st.text(),
        max_size=3,
    )
)
def test_any_setting_is_taken_or_refused_in_words(assignments):
    with contextlib.suppress(khevo.InputError):
        assert load_experiment(
            "corridor", map(assignment_overlay, assignments)
        ).network.weight_count


def test_a_stock_profile_has_its_own_name_however_it_was_spelled():
    assert khevo.arena("corridor", {"robot.profile": "EPuck"}).robot.profile == "epuck"
