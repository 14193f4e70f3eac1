"""One ONNX file with facepin's metadata, ready to run."""

import json
import os
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from facepin.cores import usable_cores
from facepin.errors import ModelError

FORMAT_VERSION = 1
METADATA_KEY = "facepin"
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_MOST_THREADS = 4  # the networks are too small to gain from more

# A forked child lacks its parent's threads, and freeing their session would wait for them.
_inherited_sessions: list[Any] = []


class ModelFile:
    """Safe to share between threads, to pickle, and to use after a fork."""

    def __init__(
        self, path: Path, threads: int | None = None, device: str = "cpu", one_size: bool = False
    ) -> None:
        """`one_size` says that inputs differ in number only, so their memory can be planned."""
        if device not in _PROVIDERS:
            raise ModelError(f"unknown device {device!r}: use 'cpu' or 'cuda'")
        if _PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise ModelError(
                "device 'cuda' is absent from this ONNX Runtime: replace the onnxruntime "
                "package by onnxruntime-gpu, or use device 'cpu'"
            )
        self.path, self.threads, self.device = path.absolute(), threads, device
        self.one_size = one_size
        self._open()
        self.metadata = self._read_metadata()
        self._input = self._session.get_inputs()[0].name

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelFile, (self.path, self.threads, self.device, self.one_size)

    def run(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        if self._process != os.getpid():
            _inherited_sessions.append(self._session)
            self._open()
        outputs: list[NDArray[Any]] = self._session.run(None, {self._input: batch})
        return outputs

    def _open(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads or min(_MOST_THREADS, usable_cores())
        options.enable_mem_pattern = self.one_size  # it keeps a plan for every input size ever seen
        options.log_severity_level = 4
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                self.path.read_bytes(), options, providers=[_PROVIDERS[self.device]]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(
                f"{self.path} is not a whole ONNX model: copy or train it again ({error})"
            ) from error
        if _PROVIDERS[self.device] not in self._session.get_providers():
            raise ModelError("device 'cuda' did not start: check the GPU's driver, or use 'cpu'")
        self._process = os.getpid()

    def _read_metadata(self) -> dict[str, Any]:
        try:
            text = self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            metadata: dict[str, Any] = json.loads(text)
            newer = metadata["format"] > FORMAT_VERSION
        except (KeyError, TypeError, ValueError):
            raise ModelError(
                f"{self.path} lacks facepin's metadata: give a model made by `facepin train`"
            ) from None
        if newer:
            raise ModelError(f"{self.path} has model format {metadata['format']}: upgrade facepin")
        return metadata
