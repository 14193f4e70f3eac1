"""Running one job over many files: here on every core, or on Ray.

`find`, `measure`, `align` and `anonymize` are the commands of those names. Each sets up a
`run.Run`, which takes `inputs` through a `jobs.Job` and hands the records to `results.Results`.

A run over one photo is mostly start-up, so what only larger runs need is imported where it is used.
"""

from typing import TYPE_CHECKING

from facepin.lazy import import_name

_MODULES = {
    "Summary": "summary",
    "align": "aligning",
    "anonymize": "anonymizing",
    "find": "finding",
    "measure": "measuring",
}

if TYPE_CHECKING:
    from facepin.batch.aligning import align as align
    from facepin.batch.anonymizing import anonymize as anonymize
    from facepin.batch.finding import find as find
    from facepin.batch.measuring import measure as measure
    from facepin.batch.summary import Summary as Summary
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        return import_name(__name__, _MODULES, name)

    def __dir__() -> list[str]:
        return __all__
