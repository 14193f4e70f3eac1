"""Print pip constraints that hold each dependency at the lowest version that facepin declares."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        if not requirement.startswith("facepin"):
            name, lowest = re.match(r"([\w-]+)[^>]*>=([\d.]+)", requirement).groups()
            print(f"{name}=={lowest}.*" if name.startswith("opencv") else f"{name}=={lowest}")
