"""A student's process that runs their notebook down to each test cell in turn."""

from collections.abc import Callable

from grader.sandbox.boundary.conversation import Conversation
from grader.submissions.stepping import SteppedProgram
from grader.testing.collection import Test
from grader.testing.student_process import LOADING, StudentProcess


class SteppedProcess(StudentProcess):
    """The public tests and the hidden ones each get a run of the notebook to themselves."""

    program: SteppedProgram
    _hidden: bool | None = None
    _loaded = 0
    _earlier: list[Test]
    """The test cells above, less those that ended the process."""
    _done = 0
    """How many of them this process has run."""

    def in_order(self, tests: list[Test], wanted: set[str]) -> list[Test]:
        """The wanted tests and the test cells above them, as they come in the student's notebook."""
        ordered: list[Test] = []
        for is_hidden in (False, True):
            run = sorted((test for test in tests if test.case.hidden == is_hidden), key=self._place)
            last = max((index for index, test in enumerate(run) if test.case.id in wanted), default=-1)
            ordered += [test for test in run[: last + 1] if test.is_cell or test.case.id in wanted]
        return ordered

    def reach(self, test: Test, rerun: Callable[[Test], object]) -> None:
        """Run all that comes before it. A new process has the test cells above to catch up on, too."""
        if test.case.hidden != self._hidden:
            self.stop()
            self._hidden, self._earlier = test.case.hidden, []
            self.program.before_each_cell = getattr(test.item.module, "BEFORE_EACH_CELL", "")
        while True:
            if not self.is_running:
                self._done = self._loaded = 0
            is_due = self._done == len(self._earlier)
            following = test if is_due else self._earlier[self._done]
            self._load_to(self._place(following))
            if not self.is_running:
                continue
            if is_due:
                return
            rerun(following)
            if self.is_running:
                self._done += 1
            else:
                self._earlier.remove(following)

    def passed_by(self, test: Test) -> None:
        if self.is_running and test.is_cell:
            self._earlier.append(test)
            self._done += 1

    def converse(self, token: int) -> Conversation:
        """With one token throughout, the process forgets nothing from one test to the next."""
        conversation = super().converse(LOADING)
        conversation.outlives_threads = True  # such as a progress bar's
        return conversation

    def _place(self, test: Test) -> int:
        return self.program.place_of(test.case.question if test.is_cell else None)

    def _load_to(self, place: int) -> None:
        self.program.span = range(self._loaded, place)
        if not self.is_running:
            self._start_and_load()
        elif self.program.span:
            self._load()
        self._loaded = place
        self._functions = []  # a function is then the one that its name has now, whatever a cell rebinds
