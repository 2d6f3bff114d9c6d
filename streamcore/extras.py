"""Libraries that only some users need."""

import importlib
from types import ModuleType

from .errors import StreamcoreError

_PACKAGES = {"sklearn": "scikit-learn", "confluent_kafka": "confluent-kafka",
             "prometheus_client": "prometheus-client", "grpc_tools": "grpcio-tools",
             "google": "protobuf googleapis-common-protos", "opentelemetry": "opentelemetry-proto"}  # fmt: skip


class MissingLibraryError(StreamcoreError, ImportError):
    """An optional library is not installed."""


def require(module: str, *others: str) -> ModuleType:
    """Import `module`, or say in one line what to install: it and the `others` that go with it."""
    try:
        for name in others:
            importlib.import_module(name)
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        roots = [name.partition(".")[0] for name in (module, *others)]
        packages = " ".join(_PACKAGES.get(root, root) for root in roots)
        raise MissingLibraryError(
            f"this needs {error.name or roots[0]}, which is not installed: pip install {packages}"
        ) from None
