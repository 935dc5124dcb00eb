from club.members import greet  # noqa: F401
