"""`facepin align`: a crop of every face in many photos."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

from facepin import tables
from facepin.batch.destination import Destination
from facepin.batch.formats import JsonLines
from facepin.batch.inputs import Inputs, Paths
from facepin.batch.jobs import Attempt, Job
from facepin.batch.models import Models
from facepin.batch.notes import Note, Policy
from facepin.batch.results import Journal
from facepin.batch.run import Run
from facepin.batch.summary import Summary
from facepin.batch.tasks import Record, Task
from facepin.edit.align import cut_crops
from facepin.edit.framing import Framing, SizeLike
from facepin.edit.templates import Size, Template
from facepin.engine.protocols import Detector, Landmarker
from facepin.files import StrPath, file_identity
from facepin.geometry import similarity_matrix
from facepin.measuring.filters import FaceFilter
from facepin.media import images

_CROP_LIST = "crops.jsonl"
_CROP_SUFFIXES = frozenset({".jpg", ".jpeg", ".png"})


def align(
    paths: Paths,
    output: StrPath,
    *,
    template: Template = "arcface",
    size: SizeLike | None = None,
    margin: float | None = None,
    head_height: float | None = None,
    eye_line: float | None = None,
    rotate: bool = True,
    inside: bool = False,
    min_size: float | None = None,
    min_sharpness: float | None = None,
    max_turn: float | None = None,
    min_eye_open: float | None = None,
    max_cut_off: float | None = None,
    max_covered: float | None = None,
    largest: bool = False,
    detector: StrPath | Detector = "fast",
    landmarker: StrPath | Landmarker | None = "fast",
    min_face: float = 20,
    threshold: float = 0.5,
    device: str = "cpu",
    jobs: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    ray: str | None = None,
    progress: bool = False,
) -> Summary:
    """Write an upright crop of every face in many photos, as `facepin align` does.

    Its other arguments, its result and its errors are those of `batch.find`.

    Args:
        output: the folder for the crops, and for `crops.jsonl`, which lists them.
        template: as for `facepin.align`, like the settings that follow it, up to `inside`.
        min_size: as for `facepin.FaceFilter`, like the limits that follow it, up to `largest`.

    Example:
        >>> from facepin import batch
        >>> batch.align("photos", "crops", template="plain", size=64).faces
        2
    """
    folder = Path(output)
    framing = Framing.checked(template, size, margin, head_height, eye_line, rotate, inside)
    keep = FaceFilter(
        min_size=min_size,
        min_sharpness=min_sharpness,
        max_turn=max_turn,
        min_eye_open=min_eye_open,
        max_cut_off=max_cut_off,
        max_covered=max_covered,
        largest=largest,
    )
    inputs, policy = Inputs(paths, images.SUFFIXES, folder), Policy(resume, overwrite)
    models = Models(detector, landmarker, min_face, threshold, device)
    run = Run(inputs, models, policy, jobs, ray, progress)
    if run.no_faces.scheme.five is None:
        run = Run(inputs, replace(models, landmarker=None), policy, jobs, ray, progress)
        _ = run.no_faces.five_points  # raises if the detector has none either
        run.progress.say(f"{landmarker} lacks the five points to align by: using the detector's")
    crops = Destination.checked(folder, inputs, overwrite)
    crops.refuse_foreign_files(inputs, folder / _CROP_LIST)
    settings = run.models.fingerprint() | framing.fingerprint() | {"root": str(inputs.root)}
    settings |= keep.limits
    mesh = replace(models, landmarker="mesh") if keep.needs_mesh else None
    if mesh:
        settings["mesh"] = mesh.fingerprint()["landmarker"]
    note = Note(settings, tables.extra_fields(run.no_faces))
    results = Journal(folder / _CROP_LIST, JsonLines(), note, policy, lists_outputs=True)
    return run.execute(Align(crops, framing, keep, mesh), results)


@dataclass(frozen=True)
class Align(Job):
    """A file for each face, and a record that says how each maps back to its photo."""

    crops: Destination
    framing: Framing
    keep: FaceFilter
    mesh: Models | None
    """What measures the faces, if `keep` needs that."""

    def destination(self) -> Destination:
        return self.crops

    def outputs(self, task: Task, faces: int) -> list[Path]:
        """With any crops that follow on from those, which only an earlier run can have left."""
        paths = self._crop_paths(task)
        return [*(next(paths) for _ in range(faces)), *takewhile(file_identity, paths)]

    def records(self, attempt: Attempt) -> Iterator[Record]:
        picture = attempt.finder.load(attempt.task.source())
        mesh = self.mesh.finder if self.mesh else None
        faces = self.keep.apply(picture, attempt.finder.find(picture), mesh=mesh)
        transforms = self.framing.transforms(faces, Size(picture.width, picture.height))
        crops, extras = cut_crops(picture, transforms, self.framing.size), []
        for i, (crop, target) in enumerate(
            zip(crops, self._crop_paths(attempt.task), strict=False)
        ):
            with attempt.output_file(target) as path:
                images.save(path, crop)
            matrix = similarity_matrix(complex(transforms.axes[i]), complex(transforms.centres[i]))
            name = target.relative_to(self.crops.folder).as_posix()
            extras.append({"crop": name, "to_image": matrix.round(6).tolist()})
        if self.framing.template == "group":
            extras *= len(faces)
        yield Record(faces, picture.width, picture.height, face_extras=extras)

    def _crop_paths(self, task: Task) -> Iterator[Path]:
        path = self.crops.target(task.name, _CROP_SUFFIXES, ".png")
        return (path.with_stem(f"{path.stem}_{index}") for index in count())
