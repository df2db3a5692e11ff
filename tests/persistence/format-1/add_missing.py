"""Write a small model file for each case that has none. Files that exist are never replaced."""

import json
from pathlib import Path

from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from bagwise import BagMISVM, InstanceWise, save
from bagwise.catalog import ESTIMATORS, estimator_class
from bagwise.datasets import make_bags

FOLDER = Path(__file__).parent
SMALL = {"hidden_layer_sizes": (4, 3), "attention_size": 2, "random_state": 0}


def cases(data):
    for name in ESTIMATORS:
        model = estimator_class(name)()
        yield name, model.set_params(**{key: SMALL[key] for key in SMALL.keys() & vars(model)})
    scalers = [StandardScaler(), MinMaxScaler(), MaxAbsScaler(), RobustScaler(), Normalizer()]
    reducers = [VarianceThreshold(), Nystroem(n_components=5), PCA(4), TruncatedSVD(3)]
    steps = make_pipeline(SimpleImputer(add_indicator=True), *scalers, *reducers)
    yield "transformers", make_pipeline(InstanceWise(steps), BagMISVM())
    grid = {"C": [1, 10]}
    searches = {
        "sigmoid": GridSearchCV(BagMISVM(), grid, cv=2),
        "isotonic": RandomizedSearchCV(BagMISVM(), grid, n_iter=2, cv=2),
    }
    for method, search in searches.items():
        yield method, CalibratedClassifierCV(search, method=method, cv=2)
    frozen = FrozenEstimator(BagMISVM().fit(data.bags, data.labels))
    yield "threshold", FixedThresholdClassifier(frozen, threshold=0.5)


if __name__ == "__main__":
    data = make_bags(16, bag_size=2, n_features=3, random_state=0)
    record = FOLDER / "expected.json"
    expected = {"bags": [bag.round(2).tolist() for bag in data.bags[:4]], "outputs": {}}
    if record.exists():
        expected = json.loads(record.read_text())
    for name, model in cases(data):
        if not (path := FOLDER / f"{name}.zip").exists():
            save(model.fit(data.bags, data.labels), path)
            score = getattr(model, "decision_function", None) or model.predict_proba
            expected["outputs"][name] = score(expected["bags"]).tolist()
            record.write_text(json.dumps(expected) + "\n")
