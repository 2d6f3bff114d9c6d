"""A shard's standing in a state file of version 3. Its structs are the format."""

from typing import Annotated, Any

import msgspec

from ..state.shards import Standing
from .v1 import Count

Numbered = tuple[Count, Annotated[int, msgspec.Meta(ge=1)]]


class SavedCourse(msgspec.Struct):
    reached: int
    complete_to: int | None
    #: Each one's serial number, time and ends, and when those were first seen.
    sightings: list[tuple[Count, int | None, list[int], int]]
    looked_at: int


class SavedStanding(msgspec.Struct):
    shard: Numbered
    turn: Count
    team: str
    joined_at: int
    is_running: bool
    begun_after: int | None
    floor: int | None
    #: Each one's name, origin and events.
    forebears: list[tuple[str, str, Count]]
    courses: dict[str, SavedCourse]
    #: Each one's turn, shard, starts and positions.
    stints: list[tuple[Count, Numbered, dict[str, Any], dict[str, Any]]]

    @classmethod
    def of(cls, standing: Standing) -> "SavedStanding":
        return msgspec.convert(standing, cls, from_attributes=True)

    def migrated(self) -> Standing:
        number, among = self.shard
        ends = (each[2] for course in self.courses.values() for each in course.sightings)
        if number >= among or any(len(each) != among for each in ends):
            raise ValueError("its shard does not agree with itself")
        return msgspec.convert(self, Standing, from_attributes=True)
