import itertools
import signal
import threading
from time import monotonic

import numpy as np
import pytest
from scipy.special import entr

from bagwise import BagMISVM, InstanceMISVM, instance_scores
from bagwise.datasets import make_bags
from bagwise.kernels.instance import InstanceKernel
from bagwise.segments import segment_max, segment_sum
from bagwise.solvers.grams import MatrixGram
from bagwise.solvers.mixed import exact
from bagwise.solvers.mixed.label_problem import LabelProblem
from bagwise.solvers.mixed.problem import hinge
from bagwise.solvers.mixed.witness_problem import WitnessProblem
from bagwise.solvers.svm import Dual, solve

both = pytest.mark.parametrize("method", [BagMISVM, InstanceMISVM])
both_problems = pytest.mark.parametrize("kind", [WitnessProblem, LabelProblem])


def small(seed, n_bags=6, bag_size=(1, 3)):
    data = make_bags(n_bags, bag_size=bag_size, n_features=2, shift=1, random_state=seed)
    return data.bags, data.labels


def as_problem(kind, bags, labels, C=3.0):
    K = InstanceKernel("rbf", 0.5)(bags.instances, bags.instances)
    return kind(MatrixGram(K), bags.offsets, labels == 1, np.full(len(bags), C), 1e-9)


def enumerated_optimum(method, bags, labels, kernel, C):
    """The lowest SVM objective over every witness, or every labelling, of the positive bags."""
    K = InstanceKernel(kernel, 0.5)(bags.instances, bags.instances)
    rows = np.split(np.arange(bags.n_instances), bags.offsets[1:-1])
    positives = [each for each, label in zip(rows, labels, strict=True) if label]
    negatives = [each for each, label in zip(rows, labels, strict=True) if not label]
    if method is BagMISVM:
        offsets = np.cumsum([0] + [1] * len(positives) + [len(each) for each in negatives])
        signs = np.where(np.arange(offsets[-1]) < len(positives), 1, -1)
        duals = [
            Dual(np.concatenate([chosen, *negatives]), signs, np.full(len(bags), C), offsets)
            for chosen in itertools.product(*positives)
        ]
    else:
        options = [list(itertools.product([-1, 1], repeat=len(each)))[1:] for each in positives]
        points, rest = np.concatenate(positives + negatives), [-1] * sum(map(len, negatives))
        duals = [
            Dual(points, np.concatenate([*chosen, rest]), np.full(len(K), C))
            for chosen in itertools.product(*options)
        ]
    return min(solve(MatrixGram(K), dual, 1e-7).dual_objective for dual in duals)


@both
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_exact_search_equals_enumeration(method, kernel, monkeypatch):
    n_improved = 0
    for seed in range(18):
        bags, labels = small(seed, *((8, (1, 4)) if method is BagMISVM else ()))
        settings = {"kernel": kernel, "gamma": 0.5, "C": [0.5, 3, 20][seed % 3]}
        optimum = enumerated_optimum(method, bags, labels, kernel, settings["C"])
        model = method(search="exact", **settings).fit(bags, labels)
        assert model.objective_ == pytest.approx(optimum, rel=2e-5)
        assert model.lower_bound_ == pytest.approx(optimum, rel=2e-5)
        assert 0 <= model.gap_ < 2e-5
        n_improved += method(**settings).fit(bags, labels).objective_ > optimum * 1.001

        for n_nodes in (1, 3, 10):
            with monkeypatch.context() as patch:
                ticks = itertools.chain([-np.inf] * n_nodes, itertools.repeat(np.inf))
                patch.setattr(exact, "monotonic", ticks.__next__)
                stopped = method(search="exact", **settings).fit(bags, labels)
            assert stopped.lower_bound_ <= optimum * (1 + 1e-6) <= stopped.objective_ * (1 + 1e-5)
            assert stopped.gap_ == pytest.approx(1 - stopped.lower_bound_ / stopped.objective_)
    assert n_improved > 0


@both
def test_a_full_frontier_goes_depth_first_to_the_same_optimum(method, monkeypatch):
    data = small(0, n_bags=12, bag_size=3)
    roomy = method(search="exact", C=10).fit(*data)
    monkeypatch.setattr(exact, "FRONTIER_BYTES", 2000)
    cramped = method(search="exact", C=10).fit(*data)
    assert cramped.objective_ == pytest.approx(roomy.objective_, rel=1e-5)
    assert cramped.gap_ < 1e-5


@both
def test_the_time_limit_leaves_a_model_and_a_gap(method):
    data = small(0, n_bags=100, bag_size=8)
    model = method(search="exact", time_limit=0.2).fit(*data)
    assert model.gap_ > 0.01
    assert model.objective_ <= method().fit(*data).objective_


def test_an_interrupt_stops_the_exact_search(monkeypatch):
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])

    def start_timer_once():
        if timer.ident is None:
            timer.start()
        return monotonic()

    monkeypatch.setattr(exact, "monotonic", start_timer_once)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            BagMISVM(search="exact").fit(*small(0, n_bags=100, bag_size=8))
    finally:
        signal.signal(signal.SIGINT, handler)


@both_problems
@pytest.mark.parametrize("temperature", [10, 1, 0.1])
def test_neither_annealing_step_raises_the_free_energy(kind, temperature):
    problem = as_problem(kind, *small(1, n_bags=20, bag_size=(1, 6)))

    def free_energy(solution, beliefs):
        outputs, costs = solution.outputs, problem.candidate_costs
        loss, entropy = costs @ (beliefs * hinge(outputs[problem.candidates])), entr(beliefs).sum()
        negative_losses = hinge(-outputs[problem.negatives])
        if kind is LabelProblem:
            loss += costs @ ((1 - beliefs) * hinge(-outputs[problem.candidates]))
            entropy += entr(1 - beliefs).sum()
        else:
            negative_losses = segment_max(negative_losses, problem.negative_offsets)
        return solution.squared_norm / 2 + loss + 3 * negative_losses.sum() - temperature * entropy

    beliefs, energies = problem.beliefs(np.zeros(problem.n_instances), temperature), []
    for _ in range(4):
        solution = problem.solve(problem.expected_dual(beliefs))
        energies.append(free_energy(solution, beliefs))
        beliefs = problem.beliefs(solution.outputs, temperature)
        energies.append(free_energy(solution, beliefs))
        assert (segment_sum(beliefs, problem.candidate_offsets) > 1 - 1e-9).all()
    assert np.diff(energies).max() < 1e-2
    assert energies[-1] < energies[0]


def test_the_expected_share_steers_how_many_instances_are_positive():
    bags, labels = small(2, n_bags=40, bag_size=10)

    def share(expected):
        model = InstanceMISVM(search="anneal", C=10, gamma=5, positive_share=expected)
        scores = instance_scores(model.fit(bags, labels), bags[labels == 1])
        return (np.concatenate(scores) > 0).mean()

    assert share(0.1) + 0.2 < share(0.9)


@both
def test_annealing_beats_the_papers_heuristic_on_average(method):
    ratios = []
    for seed in range(8):
        data = small(seed, n_bags=30, bag_size=6)
        annealed, plain = method(C=10, search="anneal"), method(C=10, init="paper")
        ratios.append(annealed.fit(*data).objective_ / plain.fit(*data).objective_)
    assert np.mean(ratios) < 0.99


@both
@pytest.mark.parametrize(("kernel", "cache_size"), [("linear", 512), ("rbf", 512), ("rbf", 0.3)])
def test_starts_do_not_depend_on_n_jobs(method, kernel, cache_size):
    data = small(3, n_bags=60, bag_size=8)
    one, two = (
        method(kernel=kernel, cache_size=cache_size, n_init=7, n_jobs=n, random_state=0).fit(*data)
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one.dual_coef_, two.dual_coef_)


@both_problems
def test_limited_changes_are_few_feasible_and_descend(kind):
    bags, labels = small(4, n_bags=30, bag_size=5)
    problem = as_problem(kind, bags, labels)
    selection = problem.best_selection(np.random.default_rng(0).normal(size=bags.n_instances))
    objectives = []
    for _ in range(6):
        solution = problem.solve(problem.dual(selection))
        objectives.append(solution.primal_objective)
        earlier, selection = selection, problem.improve(selection, solution.outputs, 1)
        assert 1 <= (earlier != selection).sum() <= (1 if kind is WitnessProblem else 2)
        if kind is LabelProblem:
            assert (segment_max(selection, problem.candidate_offsets) == 1).all()
    assert (np.diff(objectives) < 1e-9).all()


@both
def test_limited_changes_take_more_rounds(method):
    data = small(4, n_bags=40, bag_size=5)
    few, every = (method(init="paper", max_changes=n).fit(*data) for n in (1, None))
    assert few.n_iter_ > every.n_iter_


@both
@pytest.mark.parametrize("seed", range(4))
def test_annealing_leaves_w_equal_to_zero(method, seed):
    """Even beliefs give w = 0 here, and w = 0 gives even beliefs."""
    data = make_bags(40, bag_size=5, n_features=5, shift=4, random_state=seed)
    annealed, plain = (
        method(kernel="linear", search=search).fit(data.bags, data.labels)
        for search in ("anneal", "alternate")
    )
    assert annealed.objective_ < 1.05 * plain.objective_
