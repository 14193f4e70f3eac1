"""Running one job over many files: here on every core, or on Ray.

`find`, `measure`, `align` and `anonymize` are the commands of those names. Each sets up a
`run.Run`, which takes `inputs` through a `jobs.Job` and hands the records to `results.Results`.

A run over one photo is mostly start-up, so what only larger runs need is imported where it is used.
"""

from typing import TYPE_CHECKING

from facepin.batch.aligning import align
from facepin.batch.anonymizing import anonymize
from facepin.batch.finding import find
from facepin.batch.summary import Summary

__all__ = ["Summary", "align", "anonymize", "find", "measure"]

if TYPE_CHECKING:
    from facepin.batch.measuring import measure
else:

    def __getattr__(name: str) -> object:
        if name != "measure":
            raise AttributeError(f"module 'facepin.batch' has no attribute {name!r}")
        from facepin.batch.measuring import measure

        return measure
