"""Where a topic is."""

import re
from dataclasses import dataclass

from streamcore import UsageError


@dataclass(frozen=True)
class Address:
    servers: str
    topic: str

    @classmethod
    def parse(cls, location: str) -> "Address":
        if "@" in location:
            raise UsageError(
                "a kafka:// address takes no credentials: put them in a --kafka-config file"
            )
        host = r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?"
        match = re.fullmatch(rf"kafka://({host}(?:,{host})*)/([A-Za-z0-9._-]{{1,249}})/?", location)
        if match is None:
            raise UsageError(
                "a Kafka address looks like kafka://host:9092/topic or kafka://a:9092,b:9092/topic"
            )
        return cls(match[1], match[2])
