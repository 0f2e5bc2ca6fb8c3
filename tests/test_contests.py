"""Two teams that evolve against each other."""

import json
from pathlib import Path

import numpy as np
import pytest

import khevo
from khevo import InputError, Simulator
from khevo.host.tasks.driving.crowds import CrowdSimulation
from support import experiment

SMALL = {"task.steps": 80, "task.trials": 4, "algorithm.population": 8, "retest_trials": 16}
NEAR = {"rivals.start": [1300, 1500, 180]}  # so that even random teams meet
UNLIKE = {
    "rivals.robots": 2,
    "rivals.top_speed": 1,
    "rivals.start_region": [500, 1000, 1500, 2000],
    "rivals.robot": {"profile": "gauci"},
    "rivals.controller": {"name": "leaky", "hidden": 2},
}


def contest(generations, changes=None, **options):
    changes = SMALL | NEAR | {"stop.generations": generations} | (changes or {})
    return khevo.evolve("predator-prey", changes, seed=3, progress=False, **options)


def test_both_teams_improve():
    with khevo.evolve("predator-prey", seed=1, progress=False) as run:
        caught = run.tournament().progress("caught")
    assert caught.against_early_rivals > max(0.5, caught.both_early)
    assert caught.against_late_rivals < min(0.5, caught.both_early)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        UNLIKE | {"algorithm.name": "cma", "rotate": True},
        {"algorithm.name": "ga"},
        {"algorithm.name": "growing-es", "controller.name": "growing"},
    ],
    ids=["openai-es", "cma", "ga", "growing-es"],
)
def test_a_contest_resumes_to_the_same_bits(changes):
    whole, cut = contest(20, changes, threads=3), contest(17, changes, threads=1)
    resumed = khevo.resume(cut, {"stop.generations": 20}, progress=False)
    assert list(resumed.history()) == list(whole.history())
    assert len({row.rivals_mean for row in whole.history()}) > 3
    assert resumed.retests() == whole.retests()
    np.testing.assert_equal(resumed.state(), whole.state())


def test_each_team_meets_the_others_present_champion_and_past_ones(monkeypatch):
    meet, met = CrowdSimulation.meet, []

    def noting(simulation, opponents, team):
        if len(opponents) > 1:  # not a re-test
            met.append((team, opponents))
        meet(simulation, opponents, team)

    monkeypatch.setattr(CrowdSimulation, "meet", noting)
    run = contest(16, {"algorithm.name": "es"} | UNLIKE)
    assert [team for team, _ in met] == [0, 1] * 16
    for other, (_, opponents) in zip(("rivals", "first"), met[-2:], strict=True):
        past = [run.controller(number, team=other).weights.tolist() for number in range(1, 16)]
        present, *earlier = (past.index(row) + 1 for row in opponents.tolist())
        assert present == 15 and [(number - 1) // 5 for number in earlier] == [0, 1, 2]


def test_an_earlier_generation_has_its_own_rivals_whether_kept_or_not():
    long = contest(22)
    for generation in (18, 19):
        assert (generation in long.kept_generations()) == (generation == 18)
        for team in ("first", "rivals"):
            np.testing.assert_array_equal(
                long.controller(generation, team=team).weights,
                contest(generation).controller(team=team).weights,
            )


def test_the_rivals_controller_scores_replays_and_exports(cli):
    run = contest(3, UNLIKE)
    ours, theirs = khevo.score(run, trials=16), khevo.score(run, trials=16, team="rivals")
    assert ours == run.retests()[-1] and ours.mean == -theirs.mean > 0
    assert theirs.caught == ours.caught and "contacts" not in theirs.measures

    predator, prey = (khevo.replay(run, team=team).scene for team in ("first", "rivals"))
    np.testing.assert_array_equal(prey.poses, predator.bodies[0].poses)
    assert [(body.kind, body.radius) for body in prey.bodies] == [("robot", 37), ("rival", 85)]

    cli("export", run.path, "--team", "rivals", "--format", "json", "--out", "prey.json")
    assert khevo.score("prey.json", trials=16) == theirs
    assert khevo.score("prey.json", trials=16, team="rivals") == ours
    with pytest.raises(InputError, match="no measure 'luck'"):
        khevo.score("prey.json", {"task.reward": {"luck": 1}})
    assert json.loads(cli("score", run.path, "--team", "rivals", "--json").out)["mean"] < 0
    exported, trace = {}, khevo.replay(run, team="rivals").trace
    exec(cli("export", run.path, "--team", "rivals", "--format", "python").out, exported)
    controller = exported["Controller"]()
    commands = [controller.think(seen) for seen in trace["sight"][0].tolist()]
    np.testing.assert_allclose(commands, trace.command[0], atol=1e-4)


def test_the_tournament_is_each_pairs_score(cli):
    run = contest(4)
    tournament = run.tournament()
    assert tournament.generations.tolist() == [1, 2, 3, 4]
    for ours, theirs in (1, 4), (4, 2):
        rivals = {"rivals.weights": run.controller(theirs, team="rivals").weights.tolist()}
        score = khevo.score(run, rivals, generation=ours, trials=16)
        assert tournament.fitness[ours - 1, theirs - 1] == score.mean
    assert tournament.progress() == tuple(tournament.fitness[[0, 3, 0, 3], [0, 0, 3, 3]])
    shown = cli("show", run.path).out
    assert "Tournament of 4 generations' champions" in shown and "opponents that change" in shown
    assert (khevo.report(run, progress=False).parent / "tournament.svg").exists()


def test_a_users_fitness_counts_against_the_rivals():
    def nearness(trace):
        return -np.abs(trace.pose[:, 5, 0, 0] - trace["rival_pose"][:, 5, 0, 0])

    run = contest(2, fitness=nearness)
    assert run.latest().best < 0 < run.latest().rivals_mean
    assert (run.tournament().fitness < -100).all()


class Linear(khevo.Policy):
    genes = 2

    def act(self, inputs):
        return 1 + self.genomes * inputs[:, -1:]


def test_a_policy_evolves_against_the_experiments_own_network():
    run = contest(2, policy=Linear)
    assert run.experiment.rivals.controller == experiment({}, "predator-prey").controller
    assert run.champion.shape == (2,) and run.tournament().fitness.any()


def test_a_fixed_opponent_serves_runs_studies_and_simulators():
    run = contest(2)
    assert Simulator(run).retest(run.champion, 16) == run.retests()[-1]
    khevo.export(run, "json", "prey.json", team="rivals")
    fixed = contest(2, {"rivals.weights": "prey.json"})
    assert fixed.experiment.rivals == run.controller().experiment.rivals
    assert fixed.tournament() is None and "rivals_best" not in fixed.latest().measures

    plan = {"experiment": "predator-prey", "seeds": 1, "set": SMALL | {"stop.generations": 1}}
    with pytest.raises(InputError, match="no two could be compared"):
        khevo.study(plan, progress=False)
    plan["set"]["rivals.weights"] = "prey.json"
    khevo.study(plan, threads=1, progress=False).close()
    with pytest.raises(InputError, match=r"set rivals\.weights"):
        Simulator("predator-prey").evaluate([run.champion])
    with pytest.raises(InputError, match=r"prey\.json holds a .* layers of 6 tanh"):
        contest(1, {"rivals.weights": "prey.json", "rivals.controller": {"activation": "relu"}})


def test_rivals_are_like_the_first_team_unless_told_otherwise(cli):
    alike = experiment({"controller.layers": [3], "robot.lag_ms": 9}, "predator-prey")
    assert (alike.rivals.controller, alike.rivals.robot) == (alike.controller, alike.robot)
    assert alike.rivals.inputs == alike.task.inputs
    Path("mine.toml").write_text(
        "[robot]\ndiameter_mm = 60\n[task]\ntrials = 2\n[rivals.robot]\nprofile = 'gauci'\n"
    )
    unlike = experiment({}, "mine.toml")
    assert (unlike.rivals.robot.diameter_mm, unlike.rivals.top_speed) == (74, 1)
    Path("again.toml").write_text(cli("init", "mine.toml").out)
    assert experiment({}, "again.toml").rivals == unlike.rivals


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"algorithm": {"name": "es", "plus": True}}, "algorithm.plus keeps old scores"),
        ({"algorithm.name": "simple-ea"}, "keeps old scores"),
        ({"task.trials": 1}, "2 or more"),
        ({"task.trials": 10_000, "controller.layers": [128, 128]}, "opponents of all trials"),
        ({"rivals.controller": {"name": "growing"}}, "cannot evolve with this"),
        ({"algorithm.name": "cma", "rivals.controller": {"layers": [60, 60]}}, "limit is 2,000"),
        ({"rivals.controller": {"name": "policy"}}, "only built-in controllers"),
        ({"rivals.controller": 3}, "rivals.controller"),
        ({"rivals.robot": [1]}, "rivals.robot"),
        ({"rivals.robot": {"spread": 1}}, "has no spread"),
        ({"rivals.weights": [1, 2]}, "rivals.weights: their controller has"),
        ({"rivals.weights": "some.khevo"}, r"\.json file"),
        ({"rivals.inputs": ["floor"]}, "no floor sensors"),
        ({"rivals.top_speed": 128}, "rivals.top_speed"),
        ({"rivals.start": [1100, 1500, 0]}, "too near"),
        ({"arena.start_region": [0, 0, 3000, 3000]}, "too near"),
        ({"rivals.start": [10, 10, 0]}, "inside a wall"),
        ({"rivals.start": [4000, 1500, 0]}, "outside the walls"),
        ({"rivals.start_region": [0, 0, 500, 500]}, "has no effect"),
        ({"rivals.swapped": True}, "with a fixed opponent"),
        ({"task.end_on_catch": False}, "no measure 'catch_speed'"),
    ],
)
def test_what_would_not_take_effect_is_refused(changes, said):
    with pytest.raises(InputError, match=said):
        experiment(changes, "predator-prey")
