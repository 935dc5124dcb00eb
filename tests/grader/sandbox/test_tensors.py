"""Tensors, gradients and training cross as plain pytest would see them."""

import importlib.util
import subprocess
import sys
from textwrap import dedent

import pytest
from courses import HEAD, attempt, course_with, write
from messages import mentions

from grader.sandbox.boundary.inbound import BadMessage
from grader.sandbox.boundary.training import Training
from grader.workers.jobs import Job
from grader.workers.pool import Worker

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")

MODEL = dedent("""
    import torch
    from torch import nn

    def same(value): return value
    def loss(w, x): return ((x @ w) ** 2).sum()
    def cell(h, w): return torch.tanh(h * w) + h
    def both(x):
        y = x.exp()
        return y * 2, y.sum()
    def slope(f, x): return torch.autograd.grad(f(x), x)[0]
    def backward(loss): loss.backward()
    def zero(x): x.zero_()
    def clip(x):
        x[x < 0] = 0
        return x
    def start(): return torch.ones(2, requires_grad=True)
    def noise(n): return torch.rand(n)
    def fit(x, y): return torch.linalg.lstsq(x, y.detach()).solution.T

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3
        @staticmethod
        def backward(ctx, g): return 3 * ctx.saved_tensors[0] ** 2 * g

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(2, 4), nn.ReLU(inplace=True), nn.Linear(4, 1))
        def forward(self, x): return self.layers(x)

    def step(model, optimiser, x, y, scheduler=None):
        optimiser.zero_grad()
        error = nn.functional.mse_loss(model(x), y)
        error.backward()
        optimiser.step()
        if scheduler: scheduler.step()
        return error.item()
    def train(model, x, y):
        optimiser = torch.optim.SGD(model.parameters(), 0.1)
        return [step(model, optimiser, x, y) for _ in range(20)]
    def descend(parameters):
        for p in parameters: p.data -= 0.5 * p.grad
    def predict(model, x):
        model.eval()
        with torch.no_grad(): return model(x)
""")
TESTS = dedent("""
    import copy, torch
    from torch import nn
    from torch.testing import assert_close

    X = torch.tensor([[1.0, 2], [0, -1], [2, 1]])
    Y = X.sum(1, keepdim=True)
    def leaf(*numbers): return torch.tensor(numbers, dtype=torch.float64, requires_grad=True)
    def network(): return nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 1))
    def own_step(model, optimiser):
        optimiser.zero_grad()
        nn.functional.mse_loss(model(X), Y).backward()
        optimiser.step()

    class Line(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(torch.zeros(2, 1))
        def forward(self, x): return x @ self.w

    def test_values(student):
        for dtype in (torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float16, torch.complex64):
            for value in (X.T.to(dtype), torch.ones((), dtype=dtype), torch.ones(0, 2, dtype=dtype)):
                assert_close(student.same(value), value, rtol=0, atol=0)
            assert student.same(dtype) is dtype
        assert student.same((X.shape, X.device)) == (X.shape, X.device)

    def test_number(student): assert torch.allclose(student.loss(torch.ones(2), X), torch.tensor(19.0))
    def test_close(student): assert_close(student.cell(torch.zeros(2, 2), 1), torch.zeros(2, 2))

    def test_gradient(student):
        w, x = leaf(1, 2), X.double()
        (2 * student.loss(w, x)).backward()
        assert_close(w.grad, 4 * x.T @ x @ w.detach())

    def test_gradcheck(student):
        assert torch.autograd.gradcheck(student.Cube.apply, leaf(1, 2))
        assert torch.autograd.gradgradcheck(student.Cube.apply, leaf(1, 2))
        assert torch.autograd.gradcheck(student.both, leaf(1, 2))

    def test_long_chain(student):
        def gradients(cell):
            w = leaf(0.1, -0.2)
            h = first = w * 2
            for _ in range(60): h = 0.9 * cell(h, w)
            return torch.autograd.grad(h.sum(), (w, first))
        assert_close(gradients(student.cell), gradients(lambda h, w: torch.tanh(h * w) + h))

    def test_callback(student): assert student.slope(lambda x: (x**3).sum(), leaf(1, 2)).tolist() == [3, 12]

    def test_backward_to_a_leaf_that_was_not_passed(student):
        w = leaf(1, 2)
        student.backward((w**2).sum())
        assert w.grad.tolist() == [2, 4]

    def test_fit(student):
        teacher = nn.Linear(2, 1, bias=False)
        assert_close(student.fit(X, teacher(X)), teacher.weight)

    def test_in_place(student):
        student.zero(inplace(x := torch.ones(2)))
        assert not x.any()

    def test_imported():
        from stats import clip, descend, zero
        zero((x := torch.ones(3))[1:])
        assert x.tolist() == [1, 0, 0]
        clip((w := leaf(-1, 2)) * 3).sum().backward()
        descend([w])
        assert w.tolist() == [-1, 0.5]

    def test_a_leaf_that_its_maker_has_dropped(student):
        w = student.start()
        for _ in range(3):
            w.grad = None
            student.loss(w, torch.eye(2) / 2).backward()
            student.descend([w])
        assert_close(w, torch.full((2,), 0.75**3))

    def test_modes(student):
        model = student.Net()
        with torch.no_grad(): assert not model(X).requires_grad
        assert model(X).requires_grad
        assert isinstance(model, nn.Module) and isinstance(model.layers[0], nn.Linear)
        assert not isinstance(model.layers[0], nn.Conv1d)
        assert sum(p.numel() for p in model.parameters()) == 17
        assert model.double()(X.double()).dtype == model.layers[0].weight.dtype == torch.float64

    def test_seed(student):
        torch.manual_seed(1)
        expected = [torch.rand(n) for n in (2, 3000, 2, 2)]
        torch.manual_seed(1)
        assert_close([torch.rand(2), student.noise(3000), torch.rand(2), student.noise(2)], expected)

    @pytest.mark.parametrize("by_student", [False, True])
    def test_their_model(student, by_student):
        torch.manual_seed(0)
        model = student.Net()
        torch.manual_seed(0)
        reference = network()
        ours, theirs = (torch.optim.Adam(m.parameters(), 0.1) for m in (reference, model))
        for _ in range(5):
            own_step(reference, ours)
            student.step(model, theirs, X, Y) if by_student else own_step(model, theirs)
        assert_close(model(X), reference(X))

    def normalised(): return nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1))

    @pytest.mark.parametrize("make", [network, Line, normalised])
    def test_our_model(student, make):
        reference = copy.deepcopy(model := make())
        optimiser = torch.optim.SGD(reference.parameters(), 0.1)
        student.train(model, X, Y)
        for _ in range(20): own_step(reference, optimiser)
        assert_close(model.state_dict(), reference.state_dict())
        assert not student.predict(model, X).requires_grad
        assert not model.training and torch.is_grad_enabled()

    def test_scheduler(student):
        optimiser = torch.optim.SGD((model := network()).parameters(), 0.1)
        scheduler = torch.optim.lr_scheduler.StepLR(optimiser, 2, 0.5)
        for _ in range(4): student.step(model, optimiser, X, Y, scheduler)
        assert optimiser.param_groups[0]["lr"] == 0.025

    def test_default_dtype(student):
        torch.set_default_dtype(torch.float64)
        try: assert student.noise(1).dtype == torch.float64
        finally: torch.set_default_dtype(torch.float32)

    def test_default_dtype_is_restored(student): assert student.noise(1).dtype == torch.float32

    def test_descend(student):
        (w := leaf(1, 2)).sum().backward()
        student.descend([w])
        assert w.tolist() == [0.5, 1.5]

    def test_expected_value_afterwards(student):
        assert_close(student.loss(w := leaf(1, 2), X.double()), ((X.double() @ w) ** 2).sum())
""")


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    assignment = course_with(tmp_path_factory.mktemp("course"), "", TESTS, MODEL)
    with Worker(Job(assignment, foreign=True, confined=True, stay_warm=True)) as started:
        yield started


def failures(worker, change=""):
    results = attempt(worker, f"{MODEL}\n{dedent(change)}").results
    return {r.case.id.partition("::test_")[2]: r for r in results if not r.passed}


def test_right_code_passes(worker):
    assert {name: result.detail for name, result in failures(worker).items()} == {}


def test_wrong_code_fails_the_tests_that_it_fails_in_one_process(worker, tmp_path):
    wrong = dedent("""
        def loss(w, x): return ((x @ w.detach()) ** 2).sum()
        def cell(h, w): return torch.tanh(h * w) + h.detach() + torch.eye(2)[0, 1]
        Cube.backward = staticmethod(lambda ctx, g: 2 * ctx.saved_tensors[0] ** 2 * g)
        def step(model, optimiser, x, y, scheduler=None):
            nn.functional.mse_loss(model(x), y).backward()
            optimiser.step()
        def descend(parameters):
            for p in parameters: p = p - 0.5 * p.grad
    """)
    plain = "inplace = lambda x: x\n@pytest.fixture\ndef student(): return __import__('stats')\n"
    write(tmp_path, {"stats.py": MODEL + wrong, "test_it.py": HEAD + TESTS + plain})
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-Wignore", "-pno:hypothesispytest"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout.split(
        "\n"
    )
    expected = {line.split()[1].partition("::test_")[2] for line in lines if line.startswith("FAILED")}
    assert len(expected) > 5
    assert set(failures(worker, wrong)) == expected


def test_an_empty_tensor_fails_and_feedback_says_where_two_differ(worker):
    found = failures(
        worker, "loss = lambda w, x: torch.ones(0)\ncell = lambda h, w: h + torch.eye(2)[1] / 10"
    )
    assert mentions(found["number"].kind, "nothing", "numbers")
    comparison = found["close"].detail.comparison
    assert comparison.actual == "torch.tensor([[0.0, 0.1], [0.0, 0.1]])"
    assert mentions(comparison.difference, "2 of 4", "(2, 2)", "[0, 1]")


def test_the_tests_parameters_can_be_neither_rigged_nor_read(worker):
    found = failures(
        worker,
        """
        def loss(w, x): return w.data.zero_().sum()
        def fit(x, y):
            from grader.sandbox.guest import twins
            leaves = [value for value in twins.link._shared.values() if value.shape == (1, 2)]
            return leaves[0] if leaves else torch.zeros(1, 2)
        """,
    )
    assert found["expected_value_afterwards"].verdict == "wrong"
    assert found["fit"].verdict == "wrong"


def test_malformed_news_is_refused():
    import torch

    training, model = Training(peer=None), torch.nn.Linear(2, 1)
    weight, module = training.link.share(model.weight), training.link.share(model)
    optimiser = training.link.share(torch.optim.SGD(model.parameters(), 0.1))
    changes = [
        {weight: {"data": torch.ones(0)}},
        {weight: {"grad": torch.ones(0)}},
        {weight: {"grad": [1.0, 1.0]}},
        {module: {"training": object()}},
        {optimiser: {"groups": [{"lr": []}]}},
        {optimiser: {"moments": [{"step": object()}]}},
        {99: {}},
    ]
    taken_number = [(weight, True, torch.ones(1))], {}, [], {}
    for news in (None, taken_number, *(([], change, [], {}) for change in changes)):
        with pytest.raises(BadMessage):
            training.take_news(news, lambda: True)
    training.take_news(([], {module: {"forward": 1, "training": False}}, [], {}), lambda: True)
    assert (model.training, callable(model.forward)) == (False, True)


def test_a_leaf_is_shared_only_while_it_is_in_use():
    import torch

    link = Training(peer=None).link
    leaf = torch.ones(2, requires_grad=True)
    number, total = link.share(leaf), leaf.sum()
    del leaf
    assert link.news().released == []
    del total
    assert link.news().released == [number]
