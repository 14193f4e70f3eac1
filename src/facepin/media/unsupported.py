"""The picture and video formats that cannot be read, so that they are named and not ignored."""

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


def unsupported_kind(name: str) -> str | None:
    """The format that a file's name stands for, if it is a picture or video that cannot be read.

    Example:
        >>> unsupported_kind("IMG_0001.CR3"), unsupported_kind("notes.txt")
        ('camera RAW', None)
    """
    return _KINDS.get(name[name.rfind(".") :].lower())
