import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy import sparse

from bagwise.datasets import NAMES, download, fetch

PUBLISHED = {
    "musk1": (92, 47, 476, 166),
    "musk2": (102, 39, 6598, 166),
    "elephant": (200, 100, 1391, 230),
    "fox": (200, 100, 1320, 230),
    "tiger": (200, 100, 1220, 230),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_dense_sets_have_their_published_sizes(benchmark_folder, name):
    data = fetch(name)
    assert (len(data.bags), data.labels.sum(), *data.bags.instances.shape) == PUBLISHED[name]
    assert set(data.labels) == {0, 1}
    assert isinstance(data.bags.instances, np.ndarray)


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("tst")])
def test_text_sets_are_sparse(benchmark_folder, name):
    data = fetch(name)
    assert np.bincount(data.labels).tolist() == [200, 200]
    assert isinstance(data.bags.instances, sparse.csr_array)


def test_corel_classes_follow_the_bag_ids(benchmark_folder):
    data = fetch("corel2000")
    assert data.bags.ids.tolist() == list(range(1, 2001))
    assert np.unique(data.labels, return_counts=True)[1].tolist() == [100] * 20
    assert data.labels[[99, 100, 1999]].tolist() == ["africa", "beach", "desserts"]


def test_each_labelled_sound_is_of_a_bird_heard_in_its_recording(benchmark_folder):
    data = fetch("birds")
    assert (data.labels.shape, data.bags.instances.shape) == ((548, 13), (10232, 38))
    assert data.label_names[data.labels[0] == 1].tolist() == ["BRCR", "PSFL"]
    assert set(np.concatenate(data.instance_labels)) == set(range(-1, 13))
    for heard, sounds in zip(data.labels, data.instance_labels, strict=True):
        assert heard[sounds[sounds >= 0]].all()


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="choose from digits, musk1"):
        fetch("musk3")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local server that stands in for the home of "musk1", and an empty cache."""
    content = b"a,a1,1,2,1.\nb,b1,3,4,0.\n"
    (tmp_path / "served").write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as own:
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        source = {
            "url": f"http://127.0.0.1:{own.server_port}/served",
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        monkeypatch.setitem(download.SOURCES, "musk1", {"musk1.data": source})
        monkeypatch.setenv("BAGWISE_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield own
        own.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(server, tmp_path):
    assert fetch("musk1").labels.tolist() == [1, 0]
    (tmp_path / "cache" / "musk1.data").write_text("damaged")
    assert fetch("musk1").labels.tolist() == [1, 0]
    (tmp_path / "served").unlink()
    last_written = (tmp_path / "cache").stat().st_mtime_ns
    assert fetch("musk1").labels.tolist() == [1, 0]
    assert (tmp_path / "cache").stat().st_mtime_ns == last_written


def test_a_download_with_another_hash_is_not_kept(server, tmp_path):
    (tmp_path / "served").write_text("changed")
    with pytest.raises(OSError, match="expected hash"):
        fetch("musk1")
    assert not list((tmp_path / "cache").iterdir())


def test_a_failed_download_says_what_to_save_where(server, tmp_path):
    (tmp_path / "served").unlink()
    with pytest.raises(OSError, match=r"musk1\.data.*download failed.*/served.*BAGWISE_DATA"):
        fetch("musk1")
