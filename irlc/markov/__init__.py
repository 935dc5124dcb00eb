"""What DP and RL share over an endless horizon: evaluating a policy, and policy iteration.

Read `process`, `chains` and `policy_iteration` first. Modules that start with an underscore only save time.
"""
