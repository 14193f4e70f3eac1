"""The picture and video formats that cannot be read, so that they are named and not ignored."""

import re

from facepin.errors import ImageError

CAMERA_RAW = "camera RAW"

_SUFFIXES = {
    CAMERA_RAW: ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .gpr .iiq .kdc .mef .mos .mrw .nef"
    " .nrw .orf .pef .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f",
    "RAW video": ".ari .braw .crm .nev .r3d",
    "JPEG XL": ".jxl",
    "JPEG XR": ".jxr .wdp",
    "Photoshop": ".psb .psd",
    "GIMP": ".xcf",
    "OpenEXR": ".exr",
    "Radiance HDR": ".hdr",
    "DICOM": ".dcm",
    "DPX": ".dpx",
    "PCX": ".pcx",
    "QOI": ".qoi",
    "Targa": ".tga",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# RAW formats that are built on TIFF are told by their tags instead.
_SIGNATURES = {
    CAMERA_RAW: rb"....ftypcrx |FUJIFILMCCD|IIR[OS]|MMOR|IIU\0|II....HEAPCCDR|\0MRM|FOVb",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc",
    "Photoshop": rb"8BPS",
    "OpenEXR": rb"v/1\x01",
    "DICOM": rb".{128}DICM",
    "PDF": rb"%PDF",
}


def unsupported_kind(name: str) -> str | None:
    """The format that a file's name stands for, if it is a picture or video that cannot be read.

    Example:
        >>> unsupported_kind("IMG_0001.CR3"), unsupported_kind("notes.txt")
        ('camera RAW', None)
    """
    return _KINDS.get(name[name.rfind(".") :].lower())


def unsupported_content(start: bytes) -> str | None:
    """As `unsupported_kind`, from a file's first bytes."""
    matches = (kind for kind, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL))
    return next(matches, None)


def refusal(kind: str) -> ImageError:
    """The error for a file of this kind."""
    return ImageError(f"{kind} is unsupported: export it in a common format, such as JPEG or MP4")
