import numpy as np
from deep_rl import dqn_loss, dqn_targets, policy_gradient, softmax

from grader import mistake
from irlc.models.network import Adam


@mistake(
    "dqn_target", replaces="dqn_targets", hint="Your target adds γ max Q(s', ·) after the episode has ended."
)
def past_the_end(r, q_next, terminated, gamma):
    return r + gamma * q_next.max(axis=1)


@mistake(
    "dqn_target",
    replaces="dqn_targets",
    hint="You take one maximum over the whole batch. Each transition has its own: that of its row.",
)
def one_maximum(r, q_next, terminated, gamma):
    return r + gamma * ~terminated * q_next.max()


@mistake(
    "dqn_target",
    replaces="dqn_targets",
    hint="Your target is 0 when the episode ends. The last reward still counts.",
)
def last_reward_lost(r, q_next, terminated, gamma):
    return ~terminated * (r + gamma * q_next.max(axis=1))


@mistake("dqn_loss", replaces="dqn_loss", hint="Your gradient has the wrong sign: raising q lowers y - q.")
def wrong_sign(q, a, y):
    loss, d_q = dqn_loss(q, a, y)
    return loss, -d_q


@mistake("dqn_loss", replaces="dqn_loss", hint="Your gradient lacks the factor 1/n of the mean.")
def gradient_of_the_sum(q, a, y):
    loss, d_q = dqn_loss(q, a, y)
    return loss, d_q * len(q)


@mistake(
    "dqn_loss",
    replaces="dqn_loss",
    hint="You compare the target with the best action's value. Use the action that was taken.",
)
def greedy_prediction(q, a, y):
    return dqn_loss(q, q.argmax(axis=1), y)


@mistake("replay", replaces="ReplayBuffer.add", hint="Your buffer never forgets: it grows past its capacity.")
def never_forgets(self, s, a, r, s_next, terminated):
    self.transitions.append((s, a, r, s_next, terminated))


@mistake(
    "replay",
    replaces="ReplayBuffer.add",
    hint="Once full, your buffer drops the newest transition, as `pop()` does. It should drop the oldest.",
)
def forgets_the_newest(self, s, a, r, s_next, terminated):
    self.transitions.append((s, a, r, s_next, terminated))
    if len(self.transitions) > self.capacity:
        self.transitions.pop()


@mistake(
    "replay",
    replaces="ReplayBuffer.sample",
    hint="You return a list of transitions. Return five arrays: all the states, all the actions, and so on.",
)
def list_of_transitions(self, n):
    return [self.transitions[k] for k in self.rng.integers(len(self), size=n)]


def store_and_update(agent, transition, valuer):
    agent.steps += 1
    agent.replay.add(*transition)
    if agent.steps % agent.update_every == 0 and len(agent.replay) >= agent.batch_size:
        s, a, r, s_next, terminated = agent.replay.sample(agent.batch_size)
        y = dqn_targets(r, valuer(s_next), terminated, agent.gamma)
        q, backward = agent.network.forward(s)
        agent.optimiser.descend(backward(dqn_loss(q, a, y)[1]))


@mistake(
    "target_network",
    replaces="DQNAgent.learn",
    hint="Your targets come from the network that is being trained. Take them from `self.target`.",
)
def online_targets(self, s, a, r, s_next, terminated, truncated):
    store_and_update(self, (s, a, r, s_next, terminated), self.network)
    if self.steps % self.target_every == 0:
        self.target = self.network.copy()


@mistake(
    "target_network",
    replaces="DQNAgent.learn",
    hint="Your two networks become one object, and move together. Use `self.network.copy()`.",
)
def shared_network(self, s, a, r, s_next, terminated, truncated):
    store_and_update(self, (s, a, r, s_next, terminated), self.target)
    if self.steps % self.target_every == 0:
        self.target = self.network


@mistake(
    "target_network",
    replaces="DQNAgent.learn",
    hint="You store a truncated step as terminated. A time limit does not make s' worthless.",
)
def truncated_as_terminated(self, s, a, r, s_next, terminated, truncated):
    store_and_update(self, (s, a, r, s_next, terminated or truncated), self.target)
    if self.steps % self.target_every == 0:
        self.target = self.network.copy()


@mistake(
    "target_network",
    replaces="DQNAgent.learn",
    hint="You copy only in steps that also update. The copy has a schedule of its own.",
)
def copies_only_after_updates(self, s, a, r, s_next, terminated, truncated):
    store_and_update(self, (s, a, r, s_next, terminated), self.target)
    updated = self.steps % self.update_every == 0 and len(self.replay) >= self.batch_size
    if updated and self.steps % self.target_every == 0:
        self.target = self.network.copy()


@mistake(
    "target_lag",
    replaces="predicted_q",
    hint="You are one copy behind. Before the first copy, the network has already learned the reward.",
)
def one_copy_behind(steps, target_every, gamma):
    return (1 - gamma ** (steps // target_every - 1)) / (1 - gamma)


@mistake(
    "target_lag",
    replaces="predicted_q",
    hint="That is the true value, which Q reaches only in the end. What is the target before the first copy?",
)
def true_value(steps, target_every, gamma):
    return 1 / (1 - gamma)


@mistake(
    "target_lag",
    replaces="predicted_q",
    hint="You let Q see one reward further at every step. Between two copies, its target does not change.",
)
def a_sweep_per_step(steps, target_every, gamma):
    return (1 - gamma**steps) / (1 - gamma)


@mistake(
    "target_lag",
    replaces="predicted_q",
    hint="You are one copy ahead. The network has had no time to learn from the copy at the last step.",
)
def one_copy_ahead(steps, target_every, gamma):
    return (1 - gamma ** (steps // target_every + 1)) / (1 - gamma)


@mistake(
    "policy",
    replaces="softmax",
    hint="Your exponentials overflow. Subtract each row's largest preference first: π stays the same.",
)
def overflows(h):
    return np.exp(h) / np.exp(h).sum(axis=-1, keepdims=True)


@mistake(
    "policy",
    replaces="softmax",
    hint="Your probabilities add up to 1 over the whole batch. Each row must add up to 1 by itself.",
)
def whole_batch(h):
    weights = np.exp(h - h.max())
    return weights / weights.sum()


@mistake(
    "policy",
    replaces="play_episode",
    hint="You record the state that each action led to. Record the state in which it was chosen.",
)
def next_states(env, policy, rng):
    steps, ended = [], False
    s, _ = env.reset()
    while not ended:
        pi = softmax(policy(s))
        a = int(rng.choice(len(pi), p=pi))
        s, r, terminated, truncated, _ = env.step(a)
        steps.append((s, a, r))
        ended = terminated or truncated
    return tuple(np.array(column) for column in zip(*steps, strict=True))


def returns(rewards, gamma):
    return np.array([sum(gamma**k * r for k, r in enumerate(rewards[t:])) for t in range(len(rewards))])


def weighted_scores(policy, states, actions, weights):
    h, backward = policy.forward(states)
    return backward(weights[:, None] * (np.eye(h.shape[1])[actions] - softmax(h)))


@mistake(
    "policy_gradient", replaces="policy_gradient", hint="You leave out the factor γᵗ in front of step t."
)
def no_gamma_t(policy, states, actions, rewards, gamma, b):
    return weighted_scores(policy, states, actions, returns(rewards, gamma) - b)


@mistake(
    "policy_gradient",
    replaces="policy_gradient",
    hint="You weigh each step by its own reward. Use G_t, the return from that step to the end.",
)
def reward_for_return(policy, states, actions, rewards, gamma, b):
    return weighted_scores(policy, states, actions, gamma ** np.arange(len(rewards)) * (rewards - b))


@mistake(
    "policy_gradient",
    replaces="policy_gradient",
    hint="Your gradient points downhill. The derivative of log π is the one-hot action minus π.",
)
def downhill(policy, states, actions, rewards, gamma, b):
    return -policy_gradient(policy, states, actions, rewards, gamma, b)


@mistake(
    "policy_gradient",
    replaces="policy_gradient",
    hint="You divide by the episode's length. The estimate is a sum over the steps, not a mean.",
)
def mean_over_steps(policy, states, actions, rewards, gamma, b):
    return policy_gradient(policy, states, actions, rewards, gamma, b) / len(rewards)


def learn(policy, play, episodes, gamma, alpha, sign=-1, baseline_first=False, baseline_gamma=None):
    optimiser, b, totals = Adam(policy, alpha), 0.0, []
    for _ in range(episodes):
        states, actions, rewards = play(policy)
        new_b = b + 0.1 * (returns(rewards, baseline_gamma or gamma)[0] - b)
        g = policy_gradient(policy, states, actions, rewards, gamma, new_b if baseline_first else b)
        optimiser.descend(sign * g)
        b = new_b
        totals.append(float(sum(rewards)))
    return policy, totals


@mistake(
    "reinforce",
    replaces="reinforce",
    hint="You make J smaller. `descend` goes against its argument: pass -g.",
)
def descends(policy, play, episodes, gamma, alpha):
    return learn(policy, play, episodes, gamma, alpha, sign=1)


@mistake(
    "reinforce",
    replaces="reinforce",
    hint="You move the baseline before you use it, so it depends on this episode and biases the gradient.",
)
def baseline_too_early(policy, play, episodes, gamma, alpha):
    return learn(policy, play, episodes, gamma, alpha, baseline_first=True)


@mistake(
    "reinforce",
    replaces="reinforce",
    hint="Your baseline follows the plain sum of the rewards. It should follow the discounted return G_0.",
)
def undiscounted_baseline(policy, play, episodes, gamma, alpha):
    return learn(policy, play, episodes, gamma, alpha, baseline_gamma=1.0)


@mistake(
    "baseline",
    replaces="baseline",
    hint="One number cannot fit both the first day and the last. G_t shrinks as the trip goes on.",
)
def mean_return(states, rewards, spots):
    return np.full((states.shape[1], spots), rewards.sum(axis=1).mean())


@mistake(
    "baseline",
    replaces="baseline",
    hint="Your baseline knows the day but not the spot. A boat in rich waters can expect more.",
)
def mean_return_of_the_day(states, rewards, spots):
    return np.outer(returns(rewards.mean(axis=0), 1), np.ones(spots))
