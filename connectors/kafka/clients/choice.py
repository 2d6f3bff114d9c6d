"""Which library to use."""

import importlib.util
import os
from typing import Any

from streamcore.runtime import ReadOptions
from streamcore.toolkit import require


def client_library(options: ReadOptions) -> Any:
    """The module with the `Consumer` and `Producer`. Only that library is loaded."""
    installed = "confluent" if importlib.util.find_spec("confluent_kafka") else "python"
    name = options.kafka_client or os.environ.get("STREAMCORE_KAFKA_CLIENT", installed)
    if name == "confluent":
        require("confluent_kafka")
        from . import confluent

        return confluent
    from . import pure

    return pure
