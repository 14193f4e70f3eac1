"""What rebuilds each shipped model."""

import facepin  # noqa: F401  (it turns off ONNX Runtime's telemetry before that loads)
