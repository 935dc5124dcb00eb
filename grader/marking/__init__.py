"""The marking app: `grader serve`."""
