from dynamic_programming import (
    OVER,
    QuizLake,
    dynamic_programming,
    expected_cost,
    pacman_row,
    quiz,
    reachable_states,
)

from grader import mistake
from irlc.problems.lake import SMALL_LAKE, FrozenLake
from irlc.problems.pacman import THREE_GHOSTS, Pacman


@mistake(
    "backup",
    replaces="expected_cost",
    hint="You give every disturbance the same weight, not its probability.",
)
def plain_mean(model, x, u, k, J_next):
    costs = [model.g(x, u, w, k) + J_next[model.f(x, u, w, k)] for w in model.P(x, u, k)]
    return sum(costs) / len(costs)


@mistake(
    "backup", replaces="expected_cost", hint="The probability multiplies only g. It must multiply J_next too."
)
def missing_brackets(model, x, u, k, J_next):
    return sum(p * model.g(x, u, w, k) + J_next[model.f(x, u, w, k)] for w, p in model.P(x, u, k).items())


@mistake("backup", replaces="expected_cost", hint="You leave out the stage cost g.")
def no_stage_cost(model, x, u, k, J_next):
    return sum(p * J_next[model.f(x, u, w, k)] for w, p in model.P(x, u, k).items())


def solve_with(model, terminal_cost, choose):
    J, mu = [{x: terminal_cost(x) for x in model.S(model.N)}], []
    for k in reversed(range(model.N)):
        Q = {x: {u: expected_cost(model, x, u, k, J[0]) for u in model.A(x, k)} for x in model.S(k)}
        mu.insert(0, {x: choose(Q[x], key=Q[x].get) for x in Q})
        J.insert(0, {x: Q[x][mu[0][x]] for x in Q})
    return J, mu


@mistake("algorithm", replaces="dynamic_programming", hint="You take the greatest cost. Costs are minimised.")
def maximises(model):
    return solve_with(model, model.gN, max)


@mistake(
    "algorithm",
    replaces="dynamic_programming",
    hint="Your J_N is zero. It is the terminal cost, model.gN(x).",
)
def no_terminal_cost(model):
    return solve_with(model, lambda x: 0.0, min)


@mistake(
    "algorithm",
    replaces="dynamic_programming",
    hint="Your stages share one dictionary: `[{}] * n` does not make n of them.",
)
def shared_dictionary(model):
    J, mu = [{}] * (model.N + 1), [{}] * model.N
    for x in model.S(model.N):
        J[model.N][x] = model.gN(x)
    for k in reversed(range(model.N)):
        for x in model.S(k):
            Q = {u: expected_cost(model, x, u, k, J[k + 1]) for u in model.A(x, k)}
            J[k][x], mu[k][x] = min(Q.values()), min(Q, key=Q.get)
    return J, mu


@mistake(
    "algorithm",
    replaces="dynamic_programming",
    hint="Your stages share one policy: `mu = [{}] * N` is one dictionary, N times over.",
)
def shared_policy(model):
    J, mu = dynamic_programming(model)
    return J, [{x: u for mu_k in reversed(mu) for x, u in mu_k.items()}] * model.N


@mistake(
    "algorithm",
    replaces="dynamic_programming",
    hint="Your loop stops before stage 0, so J[0] and mu[0] stay empty.",
)
def skips_stage_zero(model):
    J, mu = dynamic_programming(model)
    return ([{}, *J[1:]], [{}, *mu[1:]]) if model.N else (J, mu)


@mistake(
    "algorithm",
    replaces="dynamic_programming",
    hint="Your lists run from the last stage to the first. J[0] and mu[0] belong to stage 0.",
)
def reversed_lists(model):
    J, mu = dynamic_programming(model)
    return J[::-1], mu[::-1]


@mistake("inventory", replaces="Shop.g", hint="You charge the delivery fee even when nothing is ordered.")
def fee_every_day(self, x, u, w, k):
    return self.fee + self.price * u + self.holding * max(0, x + u - w) + self.shortage * max(0, w - x - u)


@mistake(
    "inventory", replaces="Shop.g", hint="You pay to hold the morning's stock. Only the evening's counts."
)
def holds_the_morning_stock(self, x, u, w, k):
    return self.fee * (u > 0) + self.price * u + self.holding * (x + u) + self.shortage * max(0, w - x - u)


@mistake(
    "inventory",
    replaces="Shop.gN",
    hint="You pay for the leftovers. Money that you receive is a negative cost.",
)
def salvage_as_cost(self, x):
    return self.salvage * x


@mistake(
    "lake",
    replaces="QuizLake.g",
    hint="Your goal pays on the step that enters it. Here it pays on the step that leaves.",
)
def pays_on_entry(self, x, u, w, k):
    if x == OVER or self.letters[x] in "HG":
        return 0.0
    return self.step_cost - (self.letters[self.f(x, u, w, k)] == "G")


@mistake(
    "lake",
    replaces="QuizLake.g",
    hint="OVER costs what the last square costs: letters[-1] is the last letter.",
)
def over_is_the_last_square(self, x, u, w, k):
    return {"H": 0.0, "G": -1.0}.get(self.letters[x], self.step_cost)


@mistake(
    "lake",
    replaces="QuizLake.f",
    hint="Your holes and goals hold the agent, as those of FrozenLake do. Here they lead to OVER.",
)
def never_over(self, x, u, w, k):
    return OVER if x == OVER else FrozenLake.f(self, x, u, w, k)


@mistake(
    "quiz",
    replaces="quiz",
    hint="You read k as the number of steps left. It is the stage: N - k steps are left.",
)
def steps_to_go(square=14, k=35, N=40, tiles=SMALL_LAKE, step_cost=0.0001):
    return quiz(square, 0, max(k, 1), tiles, step_cost)


@mistake("quiz", replaces="quiz", hint="You do not pass step_cost on, so your lake always uses the default.")
def default_step_cost(square=14, k=35, N=40, tiles=SMALL_LAKE, step_cost=0.0001):
    J, mu = dynamic_programming(QuizLake(N, tiles))
    return J[k][square], mu[k][square]


@mistake(
    "reachable",
    replaces="reachable_states",
    hint="Your sets keep the states of earlier stages. S_k is after exactly k stages.",
)
def running_total(model, x0):
    S = reachable_states(model, x0)
    return [set().union(*S[: k + 1]) for k in range(len(S))]


@mistake("reachable", replaces="reachable_states", hint="You follow disturbances whose probability is 0.")
def impossible_disturbances(model, x0):
    S = [{x0}]
    for k in range(model.N):
        S.append({model.f(x, u, w, k) for x in S[k] for u in model.A(x, k) for w in model.P(x, u, k)})
    return S


@mistake(
    "pacman",
    replaces="pacman_row",
    hint="You return the cost J_0. A win costs -1, so the probability is -J_0.",
)
def cost_for_probability(N, board=THREE_GHOSTS):
    win, states = pacman_row(N, board)
    return -win, states


@mistake("pacman", replaces="pacman_row", hint="You count the states of all stages together. Count only S_N.")
def counts_every_stage(N, board=THREE_GHOSTS):
    game = Pacman(N, board)
    return pacman_row(N, board)[0], sum(map(len, reachable_states(game, game.start)))


@mistake(
    "repricing", replaces="repriced", hint="You charge the toll once. It is due at every stage that is left."
)
def one_toll(cost, k, N, scale, toll):
    return scale * cost + toll, True


@mistake("repricing", replaces="repriced", hint="You charge N tolls, but J_k leaves out the stages before k.")
def tolls_of_the_past(cost, k, N, scale, toll):
    return scale * cost + toll * N, True


@mistake(
    "repricing",
    replaces="repriced",
    hint="You expect the policy to hurry. But this toll is due in every state: can hurrying avoid it?",
)
def toll_makes_haste(cost, k, N, scale, toll):
    return scale * cost + toll * (N - k), toll == 0


@mistake(
    "crossing",
    replaces="crossing_costs",
    hint="A hole costs no more than ice, and ends all costs. So your robot jumps into the nearest one.",
)
def jumps_in(k, N):
    return 1, 1


@mistake(
    "crossing",
    replaces="crossing_costs",
    hint="Only holes cost anything, so your robot has no reason to cross. It stays where it is safe.",
)
def stays_at_home(k, N):
    return 0, 1


@mistake(
    "crossing",
    replaces="crossing_costs",
    hint="With few steps, waiting is cheaper than risking your hole. Charge for running out of time too.",
)
def waits_for_the_end(k, N):
    return 1, 100
