"""`grader import`: an assignment from the master notebook of nbgrader or otter."""
