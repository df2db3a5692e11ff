import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from bagwise import SingleInstanceSVM, instance_scores
from bagwise.datasets import make_bags

DATA = make_bags(30, n_features=4, n_witnesses=4, random_state=0)
NEW = make_bags(10, n_features=4, random_state=1).bags


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_is_an_ordinary_svm_on_instances_with_their_bags_labels(kernel):
    settings = {"C": 2, "kernel": kernel, "coef0": 1, "tol": 1e-5, "class_weight": {0: 3, 1: 1}}
    model = SingleInstanceSVM(**settings).fit(DATA.bags, DATA.labels)
    oracle = SVC(**settings).fit(DATA.bags.instances, DATA.labels.repeat(DATA.bags.sizes))
    scores = np.concatenate(instance_scores(model, NEW))
    assert_allclose(scores, oracle.decision_function(NEW.instances), atol=5e-3)
