"""One ONNX file with facepin's metadata, ready to run."""

import json
import os
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from facepin.cores import usable_cores
from facepin.errors import ModelError

FORMAT_VERSION = 2
METADATA_KEY = "facepin"
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_MAX_DEFAULT_THREADS = 4  # the networks are too small to gain from more

# A forked child lacks its parent's threads, and freeing their session would wait for them.
_retired_sessions: list[Any] = []
_single_threaded = False


def use_one_thread() -> None:
    """From now on, run every network of this process on one thread. It is for pool workers."""
    global _single_threaded
    _single_threaded = True


class ModelFile:
    """An ONNX Runtime session that may be shared by threads, pickled, and used after a fork.

    Args:
        path: the file.
        threads: None takes up to four cores.
        device: "cpu" or "cuda".
        one_size: inputs differ in number only, so their memory can be planned.
        content: the model's bytes, if it is held inside the file at `path`.

    Raises:
        ModelError: the file is damaged, foreign or too new, or the device is absent.
    """

    def __init__(
        self,
        path: Path,
        threads: int | None = None,
        device: str = "cpu",
        one_size: bool = False,
        content: bytes | None = None,
    ) -> None:
        if device not in _PROVIDERS:
            raise ModelError(f"unknown device {device!r}: use 'cpu' or 'cuda'")
        if _PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise ModelError(
                "device 'cuda' is absent from this ONNX Runtime: replace the onnxruntime "
                "package by onnxruntime-gpu, or use device 'cpu'"
            )
        self.path, self.threads, self.device = path.absolute(), threads, device
        self._one_size, self._content = one_size, content
        self._open()
        self.metadata = self._read_metadata()
        self._input = self._session.get_inputs()[0].name
        self.output_names = [output.name for output in self._session.get_outputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelFile, (self.path, self.threads, self.device, self._one_size, self._content)

    def run(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        """The network's outputs for its one input."""
        if self._opened_in != (os.getpid(), _single_threaded):
            _retired_sessions.append(self._session)
            self._open()
        outputs: list[NDArray[Any]] = self._session.run(None, {self._input: batch})
        return outputs

    def attachment(self, key: str) -> str:
        """The text under another key of the file's ONNX metadata."""
        text: str | None = self._session.get_modelmeta().custom_metadata_map.get(key)
        if text is None:
            raise ModelError(
                f"{self.path} lacks the metadata {key!r}: give a model made by `facepin train`"
            )
        return text

    def _open(self) -> None:
        options = onnxruntime.SessionOptions()
        threads = self.threads or min(_MAX_DEFAULT_THREADS, usable_cores())
        options.intra_op_num_threads = 1 if _single_threaded else threads
        options.enable_mem_pattern = self._one_size  # it keeps a plan for each input size seen
        options.log_severity_level = 4
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                self._content or self.path.read_bytes(), options, [_PROVIDERS[self.device]]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(
                f"{self.path} is not a whole ONNX model: copy or train it again ({error})"
            ) from error
        if _PROVIDERS[self.device] not in self._session.get_providers():
            raise ModelError("device 'cuda' did not start: check the GPU's driver, or use 'cpu'")
        self._opened_in = os.getpid(), _single_threaded

    def _read_metadata(self) -> dict[str, Any]:
        try:
            metadata: dict[str, Any] = json.loads(self.attachment(METADATA_KEY))
            newer = metadata["format"] > FORMAT_VERSION
        except (KeyError, TypeError, ValueError):
            raise ModelError(
                f"{self.path} has faulty metadata: give a model made by `facepin train`"
            ) from None
        if newer:
            raise ModelError(f"{self.path} has model format {metadata['format']}: upgrade facepin")
        return metadata
