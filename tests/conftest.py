import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def benchmark_folder():
    """The filled download cache. Any test that calls `fetch` on a real set asks for this."""
    folder = os.environ.get("BAGWISE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the benchmark files: set BAGWISE_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session")
def sample_folder(benchmark_folder):
    """Find a folder of real samples, such as "formats", beside the download cache."""

    def find(name):
        folder = benchmark_folder.resolve().parent / name
        if not folder.is_dir():
            pytest.skip(f"needs the sample folder {name!r} beside BAGWISE_DATA")
        return folder

    return find
