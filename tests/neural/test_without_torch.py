import subprocess
import sys

import pytest

import bagwise.neural
from bagwise.catalog import ESTIMATORS, estimator_class

NETWORKS = [name for name, (module, _) in ESTIMATORS.items() if module == "neural"]


@pytest.mark.parametrize("name", NETWORKS)
def test_asking_for_a_network_gives_the_install_command(name, monkeypatch):
    assert ESTIMATORS[name][1] in bagwise.neural.__all__
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[neural\]"'):
        estimator_class(name)


def test_nothing_else_loads_torch(tmp_path):
    script = """
import sys, bagwise, bagwise.neural
bagwise.save(bagwise.APR().fit([[[0]], [[1]], [[5]], [[6]]], [0, 0, 1, 1]), sys.argv[1])
bagwise.load(sys.argv[1]).predict([[[5]]])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
