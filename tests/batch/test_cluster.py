import os
import socket
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ray = pytest.importorskip("ray")

from ray.cluster_utils import Cluster  # noqa: E402

from facepin.batch.cluster import self_contained  # noqa: E402
from facepin.batch.stage import FindFaces  # noqa: E402

QUICK_TO_MISS_A_NODE = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}


@pytest.fixture
def cluster(trap, monkeypatch):
    """Two nodes of one core each, on loopback."""
    # Ray's socket paths must be short, so pytest's folders will not do.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, self_contained():
        monkeypatch.setenv("HOME", folder)
        monkeypatch.setenv("PYTHONPATH", trap.python_path)
        monkeypatch.setenv("RAY_TMPDIR", folder)
        Path(folder, "ray").mkdir()  # `Cluster` writes its address there, whatever `temp_dir` is
        head = {"include_dashboard": False, "no_monitor": True, "temp_dir": folder}
        nodes = Cluster(True, head_node_args=head | {"_system_config": QUICK_TO_MISS_A_NODE})
        try:
            nodes.add_node()
            trap.environment = dict(os.environ)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def test_an_address_where_nothing_listens_is_refused(run, archive):
    with socket.socket() as ours, self_contained():
        ours.bind(("127.0.0.1", 0))
        result = run("find", "in", "--ray", f"127.0.0.1:{ours.getsockname()[1]}")
    assert (result.code, "no Ray cluster answers" in result.err) == (1, True)


def test_losing_a_node_mid_run_changes_nothing(cluster, trap, here, archive, put):
    assert cluster.address.startswith("127.0.0.1:")
    names = [*archive, "in/deadly.jpg", *(f"in/{i:02}.jpg" for i in range(60))]
    put(*names[len(archive) :])
    pq.write_table(pa.table({"path": names}), "list.parquet")
    listing, parts = (here / "list.parquet").as_uri(), (here / "parts").as_uri()
    trap.hold("all")
    process = trap.start("find", listing, "-o", parts, "--ray", cluster.address)
    try:
        trap.wait_until(lambda: len(set(trap.reads().values())) == 2 or process.poll())
        assert process.poll() is None, process.communicate()[1]
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        trap.release("all")
        message = process.communicate(timeout=300)[1]
    finally:
        process.kill()
    assert (process.returncode, "65 files" in message, "2 failed" in message) == (1, True, True)
    trap.start("find", "list.parquet", "-o", "local.parquet").communicate()
    local = pq.read_table("local.parquet")
    assert sum(map(len, local["faces"].to_pylist())) == 63
    assert pq.read_table("parts").equals(local)

    ray.init(cluster.address, log_to_driver=False)
    images = ray.data.from_items(
        [{"bytes": Path(n).read_bytes()} for n in archive], override_num_blocks=1
    )
    rows = images.map_batches(FindFaces()).take_all()
    assert [len(row["faces"]) for row in rows] == [1, 0, 0, 2]
