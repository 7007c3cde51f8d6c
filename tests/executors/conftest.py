import pytest


@pytest.fixture
def cluster():
    """Without workers at first. They are threads of this process."""
    distributed = pytest.importorskip("distributed")
    addresses = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        **addresses,
    ) as made:
        yield made


@pytest.fixture
def pool(request):
    """The options for one worker of the executor that the test is parametrised with."""
    if request.param != "dask":
        return {"executor": request.param, "workers": 1}
    cluster = request.getfixturevalue("cluster")
    cluster.scale(1)
    return {"scheduler": cluster.scheduler_address}
