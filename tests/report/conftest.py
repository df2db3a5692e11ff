import numpy as np
import pytest

from bagwise import Bags, Dataset, evaluate
from bagwise.datasets import make_bags
from bagwise.evaluation import explain_table, fit_model


@pytest.fixture(scope="session")
def script():
    return "<script>document.title='ran'</script>"


@pytest.fixture(scope="session")
def slides(script):
    """Bags of 3 × 4 patches. The first has a script for a name, and the wrong label."""
    data = make_bags(24, bag_size=12, n_features=3, shift=9, random_state=0)
    y, x = np.divmod(np.arange(data.bags.n_instances) % 12, 4)
    metadata = {"x": 1000 + 256 * x, "y": 256 * y, "id": [f"<b>{n}</b>" for n in range(len(x))]}
    ids = [script, *(f"slide {number}" for number in range(1, 24))]
    labels = np.r_[1 - data.labels[0], data.labels[1:]]
    bags = Bags(data.bags.instances, data.bags.offsets, ids=ids, metadata=metadata)
    return Dataset(bags, np.array(["$\\no$ <i>", "腫瘍"])[labels])


@pytest.fixture(scope="session")
def results(slides):
    options = {"folds": 3, "pos_label": "腫瘍"}
    return [
        evaluate("bag-misvm", slides, params={"kernel": "linear"}, name="_<u>linear", **options),
        evaluate("bag-misvm", slides, **options),
    ]


@pytest.fixture(scope="session")
def explanation(slides):
    model = fit_model("bag-misvm", slides, params={"kernel": "linear"}, pos_label="腫瘍")
    return explain_table(model, slides)
