"""Each route's parameters, from its question's options."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from ..questions.changes.options import BandOptions, ChangeOptions
from ..questions.clusters.options import ClusterOptions, FitOptions
from ..questions.counts.options import CountOptions
from ..questions.incidents.options import IncidentOptions
from ..questions.options import Option, declared
from ..questions.patterns.options import PatternOptions
from ..questions.quantiles.options import QuantileOptions

# A server answers many callers, so it allows each less than a command does.
_MOST = {"examples": 20, "oddest": 1000, "tree": 256}
_LONGEST = {"EXPR": 10_000, "TEXT": 1000}


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=100)

    moment: str | None = Field(None, description="Asks of a moment that is held, and not of now")

    def options(self, declaration: type) -> Any:
        return self.model_dump(include=set(declared(declaration)))


def _parameter(name: str, option: Option) -> Any:
    kind: Any = str
    limits: dict[str, Any] = {}
    if option.form == "N":
        kind, limits = int, {"ge": option.bounds[0], "le": _MOST.get(name)}
    elif option.form in ("RATE", "SWITCH"):
        kind = float if option.form == "RATE" else bool
    elif option.form in _LONGEST:
        limits = {"max_length": _LONGEST[option.form]}
    elif option.form.islower():
        kind = Literal[tuple(option.form.split("|"))]
    described = Field(option.default, description=option.meaning, **limits)
    return kind | None if option.default is None else kind, described


def _parameters_of(declaration: type) -> type:
    fields = {name: _parameter(name, option) for name, option in declared(declaration).items()}
    return create_model(declaration.__name__, __base__=Parameters, **fields)


if TYPE_CHECKING:
    FitParameters = Parameters
    IncidentParameters = Parameters
    BandParameters = Parameters
    _Changes = Parameters
    _Clusters = Parameters
    _Counts = Parameters
    _Patterns = Parameters
    _Quantiles = Parameters
else:
    FitParameters, _Changes, _Clusters, _Counts, _Patterns = map(
        _parameters_of, (FitOptions, ChangeOptions, ClusterOptions, CountOptions, PatternOptions)
    )
    _Quantiles, IncidentParameters, BandParameters = map(
        _parameters_of, (QuantileOptions, IncidentOptions, BandOptions)
    )

_CHANGES = Field(False, description="Adds the `changes` since the range before")


class ChangeParameters(_Changes):
    against: str = Field("previous", description=declared(ChangeOptions)["against"].meaning)


class CountParameters(_Counts):
    changes: bool = _CHANGES


class PatternParameters(_Patterns):
    changes: bool = _CHANGES


class QuantileParameters(_Quantiles):
    field: str = Field(max_length=_LONGEST["TEXT"], description="A feature, or a kept number")


class ClusterParameters(_Clusters):
    examples: int = Field(1, ge=0, le=_MOST["examples"])
    points: int = Field(
        0, ge=0, le=10_000, description="Adds about this many points on a plane, and the table"
    )


class AssignParameters(FitParameters):
    anomaly: bool = Field(True, description="Adds anomaly_score and anomaly_reason")
