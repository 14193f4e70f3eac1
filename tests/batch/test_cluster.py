import os
import re
import socket
import tempfile
from pathlib import Path

import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ray = pytest.importorskip("ray")

from ray.cluster_utils import Cluster  # noqa: E402

from facepin import FacepinError, batch  # noqa: E402
from facepin.batch.cluster import self_contained  # noqa: E402
from facepin.batch.stage import FindFaces  # noqa: E402

QUICK_TO_MISS_A_NODE = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
ROOM = {"object_store_memory": 2**31}  # with less, older releases start one block at a time


@pytest.fixture
def cluster(trap, monkeypatch):
    """Two nodes of one core each, on loopback. The head claims to have a GPU."""
    # Ray's socket paths must be short, so pytest's folders will not do.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, self_contained():
        monkeypatch.setenv("HOME", folder)
        monkeypatch.setenv("PYTHONPATH", trap.python_path)
        monkeypatch.setenv("RAY_TMPDIR", folder)
        Path(folder, "ray").mkdir()  # `Cluster` writes its address there, whatever `temp_dir` is
        head = {"include_dashboard": False, "no_monitor": True, "temp_dir": folder, "num_gpus": 1}
        nodes = Cluster(True, head_node_args=head | ROOM | {"_system_config": QUICK_TO_MISS_A_NODE})
        try:
            nodes.add_node(**ROOM)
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


def test_a_cluster_does_what_one_machine_does(cluster, trap, here, archive, put, mesh):
    """One test, since starting a cluster takes longer than all its parts."""
    assert cluster.address.startswith("127.0.0.1:")
    check_that_losing_a_node_changes_nothing(cluster, trap, here, archive, put)
    ray.init(cluster.address, log_to_driver=False)
    check_that_cuda_reaches_the_node(cluster)
    check_that_a_mesh_resumes(cluster, mesh)
    assert ray.is_initialized()
    check_the_step(archive, mesh)


def check_that_cuda_reaches_the_node(cluster):
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        with pytest.raises(FacepinError, match=r"^device 'cuda' is absent from this ONNX"):
            batch.find("in", ray=cluster.address, device="cuda")


def check_that_losing_a_node_changes_nothing(cluster, trap, here, archive, put):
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
    assert re.search(r"^65 files .* 2 failed$", message, re.MULTILINE), message
    assert process.returncode == 1
    trap.start("find", "list.parquet", "-o", "local.parquet").communicate()
    local = pq.read_table("local.parquet")
    assert sum(map(len, local["faces"].to_pylist())) == 63
    assert pq.read_table("parts").equals(local)


def check_that_a_mesh_resumes(cluster, mesh):
    batch.find("in/a.jpg", "ray.csv", landmarker=mesh)
    batch.find(["in/a.jpg", "in/d"], "ray.csv", landmarker=mesh, resume=True, ray=cluster.address)
    batch.find(["in/a.jpg", "in/d"], "local.csv", landmarker=mesh)
    assert Path("ray.csv").read_text() == Path("local.csv").read_text()


def check_the_step(archive, mesh):
    images = ray.data.from_items(
        [{"bytes": Path(n).read_bytes()} for n in archive], override_num_blocks=1
    )
    rows = images.map_batches(FindFaces(landmarker=mesh)).take_all()
    assert [len(row["faces"]) for row in rows] == [1, 0, 0, 2]
    assert rows[0]["faces"][0]["expressions"] == {"jawOpen": 0.25, "eyeBlinkLeft": None}
