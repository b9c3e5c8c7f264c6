"""`geo::`, with `geo()`. A geo value is plain GeoJSON. Shapely is imported only for lines and polygons."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

from vitrine_groq.budget import Budget
from vitrine_groq.errors import LimitError
from vitrine_groq.functions.registry import function
from vitrine_groq.threads import preload
from vitrine_groq.values import NUMBERS, Document, Value

if TYPE_CHECKING:
    from vitrine_groq.functions.geo_shapes import GeoShape

EARTH_RADIUS_METRES = 6378137
MAX_GEOMETRY_POSITIONS = 100_000

_NESTING = {"Point": 0, "MultiPoint": 1, "LineString": 1, "MultiLineString": 2, "Polygon": 2, "MultiPolygon": 3}


@function("geo", 1, needs=("budget",))
def geo(budget: Budget, value: Value) -> Document | None:
    if point := _point(value):
        return point
    geo_shape = _geo_shape(budget, value)
    return geo_shape.geometry if geo_shape else None


@function("geo::latLng", 2)
def lat_lng(latitude: Value, longitude: Value) -> Document | None:
    return {"type": "Point", "coordinates": [longitude, latitude]} if _is_position([longitude, latitude]) else None


@function("geo::distance", 2)
def distance(start: Value, end: Value) -> float | None:
    """In metres, by the haversine formula."""
    start, end = _point(start), _point(end)
    if start is None or end is None:
        return None
    lng1, lat1, lng2, lat2 = map(math.radians, start["coordinates"][:2] + end["coordinates"][:2])
    haversine = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lng2 - lng1) / 2) ** 2
    return 2 * EARTH_RADIUS_METRES * math.asin(min(1, math.sqrt(haversine))) or 0


@function("geo::contains", 2, needs=("budget",))
def contains(budget: Budget, outer: Value, inner: Value) -> bool | None:
    """Each part of `inner` must lie within one part of `outer`, whose edge counts as inside."""
    around, within = _geo_shape(budget, outer), _geo_shape(budget, inner)
    if around is None or within is None:
        return None
    return all(around.covers(part, budget) for part in within.parts)


@function("geo::intersects", 2, needs=("budget",))
def intersects(budget: Budget, left: Value, right: Value) -> bool | None:
    one, other = _geo_shape(budget, left), _geo_shape(budget, right)
    if one is None or other is None:
        return None
    small, large = sorted((one, other), key=lambda geo_shape: geo_shape.positions)
    return any(large.intersects(part, budget) for part in small.parts)


class _Same:
    """Keys a cache by a value's identity, and keeps the value alive so that no other can take that identity."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _geo_shape(budget: Budget, value: Value) -> "GeoShape | None":
    return _recent_geo_shape(budget, _Same(value)) if type(value) is dict else None


@lru_cache(8)
def _recent_geo_shape(budget: Budget, same: _Same) -> "GeoShape | None":
    """Cached, since a filter tests one region against every document. The budget in the key keeps queries apart."""
    reader = _Reader(budget)
    geometry = reader.geometry(same.value)
    if geometry is None:
        return None
    preload("vitrine_groq.functions.geo_shapes", budget)
    from vitrine_groq.functions.geo_shapes import GeoShape

    return GeoShape.of(geometry, reader.positions, budget)


class _Reader:
    """Checks the form of one geo value, and drops the members that GeoJSON does not define."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.positions = 0

    def geometry(self, value: Value) -> Document | None:
        if type(value) is not dict:
            return None
        kind = value.get("type")
        if kind == "GeometryCollection" and type(value.get("geometries")) is list:
            self._count(len(value["geometries"]))
            members = [self.geometry(member) for member in value["geometries"]]
            return {"type": kind, "geometries": members} if members and all(members) else None
        if type(kind) is str and _NESTING.get(kind) and self._nests(value.get("coordinates"), _NESTING[kind]):
            return {"type": kind, "coordinates": value["coordinates"]}
        return _point(value)

    def _nests(self, coordinates: Value, levels: int) -> bool:
        if type(coordinates) is not list or not coordinates:
            return False
        if levels > 1:
            return all(self._nests(inner, levels - 1) for inner in coordinates)
        self._count(len(coordinates))
        return all(map(_is_position, self._budget.paced(coordinates)))

    def _count(self, positions: int) -> None:
        self.positions += positions
        if self.positions > MAX_GEOMETRY_POSITIONS:
            raise LimitError(f"A geo value may have {MAX_GEOMETRY_POSITIONS:,} positions. Simplify the shape.")


def _point(value: Value) -> Document | None:
    if type(value) is not dict:
        return None
    if value.get("type") == "Point" and _is_position(value.get("coordinates")):
        return {"type": "Point", "coordinates": value["coordinates"]}
    if ("lng" in value) == ("lon" in value):
        return None
    return lat_lng(value.get("lat"), value.get("lng", value.get("lon")))


def _is_position(value: Value) -> bool:
    if type(value) is not list or not 2 <= len(value) <= 3 or not NUMBERS.issuperset(map(type, value)):
        return False
    return bool(-180 <= value[0] <= 180 and -90 <= value[1] <= 90)
