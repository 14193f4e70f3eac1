"""Run every benchmark in turn; each rewrites its tables in docs/. Keep the machine idle."""

import subprocess
import sys
from pathlib import Path

from common import arguments

BENCHMARKS = (
    "accuracy",
    "mesh",
    "speed",
    "multiply_adds",
    "floors",
    "tracking",
    "masks",
    "review",
    "video",
    "closures",
    "archives",
    "rowley",
    "keypoints",
    "labels",
    "tuning_detector",
    "tuning",  # takes longer than all the rest
)

if __name__ == "__main__":
    arguments(__doc__).parse_args()
    for name in BENCHMARKS:
        script = Path(__file__).with_name(f"{name}.py")
        subprocess.run([sys.executable, script, *sys.argv[1:]], check=True)
