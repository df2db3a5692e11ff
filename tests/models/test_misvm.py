"""mi-SVM and MI-SVM: against SVC and the paper's definitions, and the faults of `misvm`."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

from bagwise import BagMISVM, Bags, InstanceMISVM, instance_scores, witnesses
from bagwise.datasets import make_bags
from bagwise.solvers import svm

both = pytest.mark.parametrize("method", [BagMISVM, InstanceMISVM])
kernels = pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])


def planted(seed=0, n_bags=40, bag_size=(2, 8), **options):
    data = make_bags(n_bags, bag_size=bag_size, random_state=seed, **{"n_features": 5} | options)
    return data.bags, data.labels


def papers_objective(model, bags, labels):
    vectors, coef = model.support_vectors_, model.dual_coef_[0]
    settings = {name: getattr(model.kernel_, name) for name in ("gamma", "degree", "coef0")}
    K = pairwise_kernels(vectors, metric=model.kernel, filter_params=True, **settings)
    slack = 0
    for scores, label in zip(instance_scores(model, bags), labels, strict=True):
        if isinstance(model, BagMISVM):
            margins = scores.max(keepdims=True) * (1 if label else -1)
        elif label:
            margins = np.abs(scores)
            margins[scores.argmax()] = scores.max()
        else:
            margins = -scores
        slack += np.maximum(1 - margins, 0).sum()
    return coef @ K @ coef / 2 + model.C * slack


@both
@kernels
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 1: 0.5}])
@pytest.mark.parametrize("C", [0.2, 3])
def test_one_instance_per_bag_equals_svc(method, kernel, class_weight, C):
    bags, labels = planted(n_bags=60, bag_size=1, shift=1.5, positive_share=0.35)
    settings = {"C": C, "kernel": kernel, "coef0": 1, "class_weight": class_weight, "tol": 1e-7}
    ours = method(**settings).fit(bags, labels).decision_function(bags)
    oracle = SVC(**settings).fit(bags.instances, labels).decision_function(bags.instances)
    np.testing.assert_allclose(ours, oracle, atol=1e-4)


@both
@kernels
@pytest.mark.parametrize("n_bags", [30, 150])
def test_objective_is_the_papers_primal(method, kernel, n_bags):
    bags, labels = planted(n_bags=n_bags, shift=2.5)
    model = method(C=2, kernel=kernel).fit(bags, labels)
    assert model.objective_ == pytest.approx(papers_objective(model, bags, labels), rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_instance_misvm_follows_the_papers_loop(seed, kernel):
    bags, labels = planted(seed, shift=3)
    in_positive_bag = np.repeat(labels, bags.sizes) == 1
    imputed, previous = in_positive_bag, None
    while not np.array_equal(imputed, previous):
        outputs = SVC(kernel=kernel, tol=1e-5, max_iter=10**6).fit(bags.instances, imputed)
        outputs = outputs.decision_function(bags.instances)
        previous, imputed = imputed, in_positive_bag & (outputs > 0)
        for first, stop in zip(bags.offsets[:-1], bags.offsets[1:], strict=True):
            imputed[first + outputs[first:stop].argmax()] = in_positive_bag[first]
    model = InstanceMISVM(kernel=kernel, init="paper", tol=1e-5).fit(bags, labels)
    np.testing.assert_allclose(np.concatenate(instance_scores(model, bags)), outputs, atol=1e-3)


def test_a_negative_bag_has_one_slack():
    """Copies of a negative instance add nothing to its bag's loss."""
    bags, labels = planted(n_bags=12, bag_size=3, shift=1)
    copied = [bag if y else np.tile(bag, (4, 1)) for bag, y in zip(bags, labels, strict=True)]
    plain, padded = (
        BagMISVM(kernel="linear", C=0.5, search="exact").fit(each, labels)
        for each in (bags, copied)
    )
    assert padded.objective_ == pytest.approx(plain.objective_, rel=1e-5)


@pytest.mark.parametrize("init", ["auto", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_no_start_collapses_on_large_bags_with_one_witness(init, seed):
    data = make_bags(60, bag_size=40, n_features=5, shift=7, random_state=seed)
    model = BagMISVM(kernel="linear", init=init).fit(data.bags, data.labels)
    found = witnesses(model, data.bags)
    is_right = np.array([truth[at] for truth, at in zip(data.instance_labels, found, strict=True)])
    assert is_right[data.labels == 1].all()


@both
@pytest.mark.parametrize("words", [("inactive", "active"), ("no", "yes"), ("normal", "tumour")])
def test_words_give_the_same_model_as_numbers(method, words):
    bags, labels = planted()
    numeric, worded = method().fit(bags, labels), method().fit(bags, np.array(words)[labels])
    np.testing.assert_array_equal(worded.dual_coef_, numeric.dual_coef_)
    np.testing.assert_array_equal(worded.predict(bags), np.array(words)[numeric.predict(bags)])
    np.testing.assert_array_equal(witnesses(worded, bags), witnesses(numeric, bags))
    favoured = worded.classes_[(worded.decision_function(bags) > 0) * 1]
    np.testing.assert_array_equal(favoured, worded.predict(bags))


@both
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_each_class_is_fitted_against_the_rest(method, kernel):
    rng = np.random.default_rng(0)
    labels = np.arange(45) % 3
    bags = rng.normal(size=(45, 4, 3))
    bags[np.arange(45), rng.integers(4, size=45), labels] += 5
    model = method(kernel=kernel, tol=1e-6).fit(bags, labels)
    for label in range(3):
        alone = method(kernel=kernel, tol=1e-6).fit(bags, labels == label)
        assert model.objective_[label] == pytest.approx(alone.objective_, rel=1e-4)


@both
@kernels
@pytest.mark.parametrize("storage", [np.float32, sparse.csr_array])
def test_storage_does_not_change_the_model(method, kernel, storage):
    bags, labels = planted()
    stored = bags.with_instances(storage(bags.instances))
    expected = method(kernel=kernel, tol=1e-5).fit(bags, labels).decision_function(bags)
    model = method(kernel=kernel, tol=1e-5).fit(stored, labels)
    for form in (stored, bags):
        np.testing.assert_allclose(model.decision_function(form), expected, atol=1e-3)


@both
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_number_of_blas_threads_changes_nothing(method, kernel):
    bags, labels = planted(n_bags=200, bag_size=12, n_features=40, shift=3)
    fits = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            before = threadpool_info()
            fits.append(method(kernel=kernel, C=0.1).fit(bags, labels))
            assert threadpool_info() == before
    np.testing.assert_array_equal(fits[0].dual_coef_, fits[1].dual_coef_)


@both
def test_identical_instances_give_a_constant_model(method):
    model = method(kernel="linear").fit(np.zeros((6, 3, 2)), [0, 0, 0, 0, 1, 1])
    assert model.predict(np.ones((2, 1, 2))).tolist() == [0, 0]


def test_running_out_of_rounds_warns():
    bags, labels = planted()
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = InstanceMISVM(init="paper", max_iter=1).fit(bags, labels)
    assert model.n_iter_ == 1
    assert model.objective_ == pytest.approx(papers_objective(model, bags, labels), rel=1e-6)


@both
@pytest.mark.parametrize(
    "bad",
    [
        *({"C": value} for value in (0, -1, np.nan, np.inf, "1", True)),
        {"kernel": "quadratic"},
        {"gamma": "wide"},
        {"gamma": -1},
        {"degree": 2.5},
        {"init": "random"},
        {"search": "best"},
        {"n_init": 0},
        {"max_iter": 0},
        {"max_changes": 0},
        {"tol": 0},
        {"time_limit": -1},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(method, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        method(**bad).fit(*planted())


def peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@both
class TestFaultsOfMisvm:
    def test_a_solver_error_is_raised(self, method, monkeypatch):
        def fail(*arguments):
            raise ArithmeticError

        monkeypatch.setattr(svm, "optimise", fail)
        bags, labels = planted()
        model = method()
        with pytest.raises(ArithmeticError):
            model.fit(bags, labels)
        with pytest.raises(NotFittedError):
            model.predict(bags)

    def test_a_solver_that_gives_up_warns(self, method, monkeypatch):
        monkeypatch.setattr(svm, "MAX_STEPS", 1)
        with pytest.warns(ConvergenceWarning, match="scale the features"):
            method(kernel="poly", degree=1, C=1e9).fit(*planted(shift=0.1, n_features=2))

    @pytest.mark.parametrize("C", [10, np.int64(10), np.float32(10), np.float64(10)], ids=repr)
    def test_the_type_of_c_does_not_matter(self, method, C):
        data = planted()
        assert method(C=C).fit(*data).objective_ == method(C=10.0).fit(*data).objective_

    @pytest.mark.parametrize("C", [0.01, 0.3])
    def test_no_other_intercept_has_a_lower_objective(self, method, C):
        bags, labels = planted(shift=2, positive_share=0.4)
        model = method(C=C, kernel="linear").fit(bags, labels)
        fitted = model.intercept_.copy()
        for change in (-1e-3, 1e-3):
            model.intercept_ = fitted + change
            assert papers_objective(model, bags, labels) >= model.objective_ * (1 - 1e-7)

    def test_restarts_keep_the_best(self, method):
        data = planted(shift=1.5)
        objectives = [
            method(C=10, init="paper", n_init=n, random_state=0).fit(*data).objective_
            for n in range(1, 9)
        ]
        assert objectives == sorted(objectives, reverse=True)
        assert objectives[-1] < objectives[0]

    def test_predict_gives_labels(self, method):
        bags, labels = planted()
        assert set(method().fit(bags, 3 + 4 * labels).predict(bags)) == {3, 7}

    @pytest.mark.parametrize("count", [39, 41])
    def test_labels_and_bags_must_match_in_number(self, method, count):
        with pytest.raises(ValueError, match=f"{count} labels for 40 bags"):
            method().fit(planted()[0], np.arange(count) % 2)

    @kernels
    def test_sparse_input_stays_sparse(self, method, kernel):
        instances = sparse.random_array((400, 10**6), density=1e-5, format="csr", rng=0)
        bags, labels = Bags(instances, np.arange(0, 401, 5)), np.arange(80) % 2
        model = method(kernel=kernel).fit(bags, labels)
        assert peak_bytes(lambda: model.fit(bags, labels).predict(bags)) < 100e6  # Dense: 3.2 GB.
        assert sparse.issparse(model.support_vectors_)

    @pytest.mark.parametrize("kernel", ["linear", "rbf"])
    def test_no_full_kernel_matrix_is_formed(self, method, kernel):
        bags, labels = planted(n_bags=600, bag_size=20, shift=8)
        model = method(kernel=kernel, cache_size=16).fit(bags[:40], labels[:40])
        assert peak_bytes(model.fit, bags, labels) < 100e6  # The matrix: 576 MB in float32.


@both
@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_default_width_makes_units_irrelevant(method, unit):
    bags, labels = planted()
    expected = method().fit(bags, labels).objective_
    rescaled = bags.with_instances(bags.instances * unit)
    assert method().fit(rescaled, labels).objective_ == pytest.approx(expected, rel=1e-3)


@both
def test_a_large_c_does_not_magnify_the_tolerance_into_the_objective(method):
    model = method(C=1000, kernel="linear").fit(*planted(shift=12))
    assert model.objective_ == pytest.approx(np.square(model.coef_).sum() / 2, rel=0.05)


@both
def test_gamma_factor_multiplies_gamma(method):
    data = planted()
    scaled, named = method(gamma=0.25, gamma_factor=2).fit(*data), method(gamma=0.5).fit(*data)
    assert scaled.objective_ == named.objective_


def test_the_default_start_counts_its_rounds():
    data = planted(shift=1.5)
    assert BagMISVM().fit(*data).n_iter_ > 1
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        BagMISVM(max_iter=1).fit(*data)
