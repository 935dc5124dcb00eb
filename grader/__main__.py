"""The `grader` command."""

import sys


def main() -> None:
    match sys.argv[1:]:
        case ["grade", name, *_] if not name.startswith("-"):
            # A student waits for this one, and reading the command takes as long as starting its worker.
            from grader.workers.spawning import start_early

            start_early()
    from grader import cli

    cli.main()


if __name__ == "__main__":
    main()
