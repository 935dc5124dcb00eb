import ast
from pathlib import Path

import numpy as np
import pytest

from irlc.models.training import train
from irlc.problems.classics import CLIFF_TILES, cliff_walking
from irlc.problems.cliffs import Cliffs, greedy, three_chasms
from irlc.problems.table_env import TableEnv
from irlc.rl import QLearning

SMALL = ["....", ".CC.", "S..G", ".CC."]


def test_the_classic_map_steps_as_gymnasiums_does():
    world, P = Cliffs(CLIFF_TILES, 100), cliff_walking().P
    for s, a in np.ndindex(37, 4):
        assert P[s][a][0][1:3] == (world.successors[s, a], -world.costs[s, a])


@pytest.mark.parametrize(("toll", "steps"), [(0, 3), (1.9, 3), (2.1, 7)])
def test_the_route_is_the_one_that_q_learning_finds(toll, steps):
    world, tolls = Cliffs(SMALL, 20), np.zeros((4, 4))
    tolls[2, 1:3] = toll
    P = {s: {} for s in range(16)}
    for (s, a), s_next in np.ndenumerate(world.successors):
        P[s][a] = [(1.0, s_next, -world.costs[s, a] - tolls.flat[s], s_next == world.goal)]
    env = TableEnv(P, np.arange(16) == world.start)
    train(env, agent := QLearning(env, alpha=1, seed=0), episodes=100, seed=0)
    actions = world.cheapest_actions(tolls)
    route = world.walk(actions, 0, np.random.default_rng(0), 50)
    assert len(route) == steps + 1
    assert [agent.greedy(s) for s in route[:-1]] == actions[route[:-1]].tolist()


def test_the_expected_cost_has_its_closed_form():
    # Each try costs 1, unless it falls, and reaches the goal unless it slips in one of three directions.
    world, epsilon = Cliffs(["SG", "CC"], 30), 0.2
    expected = (1 + 29 * epsilon / 4) / (1 - 3 * epsilon / 4)
    assert world.expected_cost(world.cheapest_actions(np.zeros((2, 2))), epsilon) == pytest.approx(expected)


def test_the_public_tests_state_the_best_costs():
    folder = Path(__file__).parents[3] / "solutions" / "model_free_control"
    body = ast.parse((folder / "test_public.py").read_text(encoding="utf-8")).body
    (table,) = (statement.value for statement in body if ast.unparse(statement).startswith("BEST_COSTS"))
    for seed, cases in ast.literal_eval(table).items():
        for epsilon, fall, best in cases:
            world = Cliffs(three_chasms(seed), fall)
            V = np.zeros(len(world.costs))
            for _ in range(300):
                Q = world.costs + V[world.successors]
                V = (1 - epsilon) * Q.min(axis=1) + epsilon * Q.mean(axis=1)
                V[world.goal] = 0
            assert world.expected_cost(Q.argmin(axis=1), epsilon) == pytest.approx(best, abs=0.006)


@pytest.mark.parametrize(
    ("tiles", "tolls", "cause"),
    [
        (["S."], [[0, 0]], "one G"),
        (["SCG"], [[0, 0, 0]], "No route"),
        (["SG"], [0, 0], "shape"),
        (["SG"], "high", "array of numbers"),
        (["SG"], [[0, -1]], "one is -1"),
        (["SG"], [[np.nan, 0]], "one is nan"),
    ],
)
def test_bad_input_is_refused(tiles, tolls, cause):
    with pytest.raises(ValueError, match=cause):
        Cliffs(tiles, 10).cheapest_actions(tolls)


def test_greedy_takes_the_first_best_action():
    assert greedy([-3, -1, -1, -2]) == 1
