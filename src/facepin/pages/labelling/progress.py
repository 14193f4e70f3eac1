"""How far the labelling of a folder has come."""

from facepin.datasets import LabelledImage
from facepin.pages.folder import Photo


class Progress:
    """A view of one state of the photos and their labels. Photos go by key, the latest first.

    Args:
        photos: as `PhotoFolder.photos`.
        images: as `Store.images` gives them.
    """

    def __init__(self, photos: dict[str, Photo], images: dict[str, LabelledImage]) -> None:
        self.photos, self.images = photos, images
        stored = ((key, images.get(photo.location)) for key, photo in photos.items())
        touched = [(key, image) for key, image in stored if image and _is_touched(image)]
        touched.sort(key=lambda item: str(item[1].extra.get("modified", "")), reverse=True)
        self.touched = dict(touched)
        """The photos that someone has worked on."""
        self.done = {key: image for key, image in touched if _is_done(image)}
        self.confirmed_faces = sum(
            not face.model_labelled for _, image in touched for face in image.faces
        )


def is_confirmed_empty(image: LabelledImage) -> bool:
    return not image.faces and image.extra.get("confirmed") is True


def _is_touched(image: LabelledImage) -> bool:
    """Labels from elsewhere have no `modified`."""
    if "modified" in image.extra or is_confirmed_empty(image):
        return True
    return any(not face.model_labelled for face in image.faces)


def _is_done(image: LabelledImage) -> bool:
    if image.extra.get("skipped") or is_confirmed_empty(image):
        return True
    return bool(image.faces) and not any(face.model_labelled for face in image.faces)
