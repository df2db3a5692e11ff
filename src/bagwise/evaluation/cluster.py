"""Running joblib's tasks on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib import parallel_config

from bagwise.extras import require

PATIENCE = 3
"""Seconds to wait for the scheduler, and then for a first worker."""


@contextmanager
def on_cluster(scheduler: Any, shared: list[Any]) -> Iterator[None]:
    """Within this, joblib uses the cluster, and each worker holds one copy of what is `shared`.

    `scheduler` is an address, or a `distributed.Client`, which is left open.
    """
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        if isinstance(scheduler, distributed.Client):
            client = scheduler
        else:
            client = stack.enter_context(_connect(distributed, scheduler))
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            address = client.scheduler.address
            raise ConnectionError(
                f"The Dask scheduler has no workers; start one with: dask worker {address}"
            ) from error
        stack.enter_context(parallel_config("dask", client=client, scatter=shared, n_jobs=-1))
        yield


def _connect(distributed: Any, address: Any) -> Any:
    advice = "give one such as tcp://127.0.0.1:8786, which `dask scheduler` prints"
    # Without an address, a client would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise ValueError(f"{address!r} is not a scheduler's address; {advice}.")
    try:
        return distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except ValueError as error:
        raise ValueError(f"{address!r} is not a scheduler's address; {advice}.") from error
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {PATIENCE} seconds; "
            "check the address, or start one with: dask scheduler"
        ) from error
