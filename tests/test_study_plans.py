"""A study runs what its file and its labels say, or is refused."""

from pathlib import Path

import pytest

from khevo import InputError, study
from khevo.host.experiments import assignment_overlay
from khevo.host.studies import STUDIES, load_plan
from khevo.host.studies.study_file import Group, StudyFile
from khevo.host.studies.work import run_condition

SALOMON = 'experiment = "salomon-constrained"\n'
BUDGETS = "budgets.generations = [2]\n"


def plan_of(text, *assignments):
    Path("s.toml").write_text(text)
    return load_plan("s.toml", [assignment_overlay(each) for each in assignments]).conditions


def group(label, *lines):
    return "\n".join(["", "[[groups]]", f'label = "{label}"', *lines])


@pytest.mark.parametrize("name", STUDIES.names())
def test_the_built_in_studies_load(name):
    assert load_plan(name).run_count >= 100


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("seed = 3", "", "Did you mean 'seeds'?"),
        ("vary.algorithm.populaton = [4]", "", "Did you mean 'population'?"),
        ("vary.task.steps = 4", "", "expected a list"),
        ("vary.task.steps = [4, 4]", "", "comes twice"),
        (f"vary.task = {{steps = {[*range(1, 99)]}, trials = {[*range(1, 99)]}}}", "", "is 2,000"),
        ("vary.seed = [1, 2]", "", "first_seed"),
        ("set.seed = 7", "", "first_seed"),
        (BUDGETS, "--set seed=7", "first_seed"),
        ("vary.algorithm.population = [6, 12]", "--set algorithm.population=10", "varies"),
        ("vary.task = [{ steps = 6 }, { steps = 9 }]", "--set Task.Steps=10", "varies"),
        ("vary.stop.generations = [2, 3]", "--set stop.evaluations=10", "varies"),
        ("vary.task.steps = [6, 9]" + group("a", "set.task.steps = 7"), "", "varies"),
        (SALOMON + "vary.algorithm.parents = [1, 2]", "--set algorithm.name=cma", "not of cma"),
        ("vary.task.steps = [6, 9]\nset.task.steps = 7", "", "reach no run"),
        (SALOMON + 'set.algorithm.parents = 2\nvary.algorithm.name = ["cma"]', "", "reach no run"),
        (BUDGETS + "vary.stop.generations = [5, 50]", "", "beside `budgets`"),
        (BUDGETS, "--set stop.generations=5", "beside `budgets`"),
        (BUDGETS + "set.stop.generations = 5", "", "reach no run"),
        (BUDGETS + group("a", "budgets.generations = [3]"), "", "every group has its own"),
        ('budgets.robot_minutes = [1]\nset.task.name = "function"', "", "stop.robot_minutes"),
        (group("short", "set.task.steps = 30") + group("long"), "--set task.steps=50", "untrue"),
        (
            'vary.experiment = ["salomon-constrained", "salomon-unconstrained"]',
            "--set controller.symmetric=true --set algorithm.population=8 --set algorithm.parents=2"
            " --set stop.generations=2",
            "the same experiment",
        ),
        ('vary.experiment = ["lamp"]' + group("a", SALOMON), "", "keep one"),
        (group("a", "calibrate = false"), "", "without twin"),
        (group("a", 'twin = "twin"', BUDGETS), "", "tested once"),
        (
            group("a", 'experiment = "lamp"', 'twin = "lamp"') + group("b", 'twin = "lamp"'),
            "",
            "twin",
        ),
        (group("a", 'after = "phototaxis"'), "", "cannot become"),
        (group("a", 'after = "salomon-unconstrained"'), "", "symmetric"),
        ("set = { rivals.robots = 1, task.trials = 2 }", "", "one opponent"),
        ("", "--baud 9600", "--port"),
        ("", "--threads 2 --scheduler tcp://127.0.0.1:1", "--threads"),
    ],
)
def test_a_wrong_study_is_refused_before_it_starts(cli, text, options, words):
    Path("s.toml").write_text(text)
    said = cli("study", "s.toml", *options.split(), status=2)
    assert words in said.err and not Path("s.study").exists()


def test_a_function_of_this_process_is_refused():
    with pytest.raises(InputError, match="load code from files"):
        study({"seeds": 1}, {"task.fitness": lambda trace: trace.steps})


def test_naming_a_profile_or_an_arena_loses_none_of_the_studys_other_keys():
    text = 'set.robot.lag_ms = 77\nvary.robot.profile = ["paper", "khepera2"]\n'
    conditions = plan_of(text + "vary.arena.start_spread_deg = [3]", "arena.name=box")
    assert [
        (e.robot.profile, e.robot.lag_ms, e.arena.name, e.arena.start_spread_deg)
        for e in (condition.experiment for condition in conditions)
    ] == [("paper", 77, "box", 3), ("khepera2", 77, "box", 3)]


def test_changes_reach_every_stage_that_can_take_them():
    text = SALOMON + "set.algorithm.parents = 2\nvary.task.steps = [30]"
    text += group("a", 'after = "salomon-constrained"', 'twin = "twin"', "set.task.trials = 3")
    [condition] = plan_of(text, "task.top_speed=20")
    assert {
        key: (e.task.steps, e.task.trials, e.task.top_speed, getattr(e.algorithm, "parents", None))
        for key, e in condition.stages.items()
    } == {"experiment": (30, 3, 20, 2), "after": (30, 3, 20, 2), "twin": (30, 3, 20, None)}


@pytest.mark.parametrize(
    "stage", [{"twin": "twin", "calibrate": False}, {"after": "salomon-constrained"}]
)
def test_a_users_fitness_steers_the_twin_and_the_first_stage(stage):
    Path("f.py").write_text("def back(t):\n    return -t.speed.mean(axis=2).sum(axis=1) / 40")
    changes = {"task.fitness": "f.py:back", "task.steps": 10, "stop.generations": 12}
    table = {"experiment": "salomon-constrained", "seeds": 2, "set": changes, "groups": [stage]}
    with study(table, threads=1) as finished:
        first_scores = [history[0].mean for history in finished.histories(0)]
    assert min(first_scores) > 1  # Salomon's formula would have had it drive forward


OWN_KEYS = {
    "experiment": "salomon-ga",
    "budgets": {"generations": [1]},
    "set": {"task.trials": 2},
    "vary": {"task.trials": [2]},
    "seeds": 2,
    "first_seed": 5,
    "robot_tolerance": 1,
    "groups": [{"set": {"task.trials": 2}}],
    "after": "salomon-constrained",
    "twin": "salomon-constrained",
    "calibrate": False,
}
LABELS = {"description", "label", "section"}


def outcome(table):
    plan = load_plan(table, [assignment_overlay("task.steps=9")])
    seeds = range(plan.first_seed, plan.first_seed + plan.seeds)
    return [run_condition(c, seed, {}).history for c in plan.conditions for seed in seeds]


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        (kind, key)
        for kind in (StudyFile, Group)
        for key in kind.__struct_fields__
        if key not in LABELS
    ],
)
def test_each_of_a_studys_own_keys_alters_its_runs(kind, key):
    Path("base.toml").write_text('extends = "salomon-constrained"\nstop.generations = 2')
    usual = {"experiment": "base.toml", "seeds": 1}
    if key == "calibrate":
        usual["groups"] = [{"twin": "base.toml"}]
    change = {key: OWN_KEYS[key]}
    if kind is Group:
        change = {"groups": [usual.get("groups", [{}])[0] | change]}
    assert outcome(usual | change) != outcome(usual)
