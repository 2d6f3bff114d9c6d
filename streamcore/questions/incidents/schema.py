"""The JSON of incidents."""

from typing_extensions import TypedDict

from ..changes.schema import AnyChange, Cause


class Incident(TypedDict):
    id: str
    since: str
    #: These two are null while it is open.
    until: str | None
    recovered: bool | None
    summary: str
    changes: list[AnyChange]
    causes: list[Cause]


class Incidents(TypedDict):
    incidents: list[Incident]
    #: The periods that were judged.
    every: str
    since: str
    until: str
    warnings: list[str]
