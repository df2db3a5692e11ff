"""Files that are damaged, claim too much, or would run code."""

import gzip
import tracemalloc
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from bagwise import read
from bagwise.formats import limits

N_BYTES = 2**24


def zeros():
    return np.zeros((N_BYTES // 64, 8))


def save_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(N_BYTES))


def save_h5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("features", (10**6, 10**6), "f4", chunks=(10, 10))


def save_torch(path):
    torch = pytest.importorskip("torch")
    torch.save(torch.zeros(1, 1).expand(10**6, 10**6), path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv.gz", lambda path: path.write_bytes(gzip.compress(b"0" * N_BYTES))),
        ("t.arff.gz", lambda path: path.write_bytes(gzip.compress(b"%" * N_BYTES))),
        ("t.xlsx", save_zip),
        ("t.npz", lambda path: np.savez_compressed(path, zeros())),
        ("t.mat", lambda path: savemat(path, {"X": zeros()}, do_compression=True)),
        ("t.parquet", lambda path: pd.DataFrame({"f": zeros().ravel()}).to_parquet(path)),
        ("t.pq", lambda path: pd.DataFrame({"a": ["x" * 2**14] * 2**10}).to_parquet(path)),
        ("t.h5", save_h5),
        ("t.pt", save_torch),
    ],
)
def test_expansion_is_refused_before_it_is_allocated(tmp_path, monkeypatch, name, save):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    save(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"^{name} expands to more than"):
            read(tmp_path / name, require_labels=False)
        assert tracemalloc.get_traced_memory()[1] < 0.75 * N_BYTES
    finally:
        tracemalloc.stop()


def test_an_absurd_sparse_index_is_refused(tmp_path):
    (tmp_path / "t.svm").write_text("1:1:1 1:1\n2:2:-1 99999999999999999999:1\n")
    with pytest.raises(ValueError, match=r"row 2 of t\.svm is past the limit"):
        read(tmp_path / "t.svm")
    tall = sparse.csc_array((2**31 - 2, 1))
    savemat(tmp_path / "t.mat", {"features": tall, "bag_ids": [1], "labels": [1]})
    with pytest.raises(ValueError, match="1 bag ids for"):
        read(tmp_path / "t.mat")


def test_a_sparse_index_out_of_bounds_is_refused(tmp_path):
    matrix = sparse.csc_array(np.eye(2))
    matrix.indices[1] = 10**6
    savemat(tmp_path / "t.mat", {"features": matrix, "bag_ids": [1, 2], "labels": [0, 1]})
    with pytest.raises(ValueError, match=r"t\.mat is damaged"):
        read(tmp_path / "t.mat")


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet", "mat", "h5", "npy", "npz", "csv"])
@pytest.mark.parametrize("content", [b"", gzip.compress(bytes(range(256)) * 9)[:150]])
def test_a_damaged_file_is_named(tmp_path, suffix, content):
    (tmp_path / f"t.{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match=rf"^t\.{suffix} "):
        read(tmp_path / f"t.{suffix}", require_labels=False)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("npy", lambda path, value: np.save(path, np.array([[value]]))),
        ("npz", lambda path, value: np.savez(path, np.array([[value]]))),
        ("pt", lambda path, value: pytest.importorskip("torch").save(value, path)),
        ("pkl", lambda path, value: pd.to_pickle(value, path)),
    ],
)
def test_reading_runs_no_code(tmp_path, suffix, save):
    save(tmp_path / f"t.{suffix}", Touch(tmp_path / "ran"))
    with pytest.raises(ValueError, match=rf"^t\.{suffix} "):
        read(tmp_path / f"t.{suffix}", require_labels=False)
    assert not (tmp_path / "ran").exists()
