import numpy as np
import pytest


@pytest.fixture
def planted():
    """Pictures of a noisy grey field with a patch, red in every other one and else blue."""

    def make(n, height=40, width=56):
        rng = np.random.default_rng(0)
        pictures, boxes = [], []
        for index in range(n):
            picture = rng.integers(100, 110, (height, width, 3), dtype=np.uint8)
            top, left = 4 * rng.integers(1, 5, size=2)
            picture[top : top + 16, left : left + 20] = (
                (220, 20, 20) if index % 2 else (20, 20, 220)
            )
            pictures.append(picture)
            boxes.append([left, top, left + 20, top + 16])
        return pictures, np.arange(n) % 2, np.array(boxes)

    return make


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BAGWISE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
