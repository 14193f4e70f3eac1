"""What every benchmark shares: its arguments, side-by-side timing, and its table in the docs."""

import argparse
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from facepin.files import atomic

DOCS = Path(__file__).parent.parent / "docs"


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--peers", type=Path, required=True, help="the folder of peers' models")
    parser.add_argument("--mediapipe-python", type=Path, help="a Python with mediapipe 0.10.14")
    parser.add_argument("--deface", type=Path, help="an environment with deface and onnxruntime")
    return parser


def side_by_side(
    calls: Mapping[str, Callable], inputs: Sequence, rounds: int = 3
) -> dict[str, float]:
    """Mean milliseconds an input, in the median round. Turns alternate, so drift hits all alike."""
    times = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            call(inputs[0])
            started = time.perf_counter()
            for item in inputs:
                call(item)
            times[name].append((time.perf_counter() - started) * 1000 / len(inputs))
    return {name: statistics.median(values) for name, values in times.items()}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return platform.processor()
    fields = dict(re.findall(r"^(model name|cpu family)\s*: (.*)$", info.read_text(), re.M))
    return ", family ".join(fields[key] for key in ("model name", "cpu family") if key in fields)


def processor_kind() -> str:
    """`vnni` or `avx2`: int8 is several times quicker on the first."""
    return "vnni" if "_vnni" in Path("/proc/cpuinfo").read_text() else "avx2"


def publish(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence]) -> None:
    """Print a table, and put it in docs/`page` between `<!-- name -->` and `<!-- /name -->`."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    print(table, end="\n\n", flush=True)
    before, rest = (DOCS / page).read_text().split(f"<!-- {name} -->")
    after = rest.split(f"<!-- /{name} -->")[1]
    with atomic(DOCS / page) as draft:
        draft.write_text(f"{before}<!-- {name} -->\n{table}\n<!-- /{name} -->{after}")
