"""`geo::`, with `geo()`. A geo value is plain GeoJSON. Shapely is imported only for lines and polygons."""

import math
from typing import Any

from query.budget import Budget
from query.errors import LimitError
from query.functions.registry import function
from query.values import NUMBERS, Document, Value

EARTH_RADIUS_METRES = 6378137
MAX_GEOMETRY_POSITIONS = 100_000
"""Shapely cannot be interrupted, so what it is given is bounded."""

_NESTING = {"Point": 0, "MultiPoint": 1, "LineString": 1, "MultiLineString": 2, "Polygon": 2, "MultiPolygon": 3}


@function("geo", 1, needs=("budget",))
def geo(budget: Budget, value: Value) -> Document | None:
    geometry = _Reader(budget).geometry(value)
    if geometry is None or geometry["type"] == "Point":
        return geometry
    return None if _shapes(geometry) is None else geometry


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
    found = _related(budget, inner, outer, "covered_by")
    return None if found is None else all(found)


@function("geo::intersects", 2, needs=("budget",))
def intersects(budget: Budget, left: Value, right: Value) -> bool | None:
    found = _related(budget, left, right, "intersects")
    return None if found is None else any(found)


def _related(budget: Budget, left: Value, right: Value, relation: Any) -> list[bool] | None:
    """For each part of `left`, whether it has the relation to some part of `right`."""
    from shapely import STRtree

    parts, others = (_shapes(_Reader(budget).geometry(value)) for value in (left, right))
    if not parts or not others:
        return None
    tree = STRtree(others)
    found = []
    for part in parts:
        budget.tick()
        found.append(len(tree.query(part, relation)) > 0)
    return found


def _shapes(geometry: Document | None) -> list[Any] | None:
    """The single points, lines and polygons of a geometry; None if one is not valid, as a ring that crosses itself."""
    from shapely import LineString, Point, Polygon

    if geometry is None:
        return None
    kind = geometry["type"]
    if kind == "GeometryCollection":
        members = [_shapes(member) for member in geometry["geometries"]]
        return None if None in members else [shape for shapes in members for shape in shapes or ()]
    parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
    shapes: list[Any]
    if kind.endswith("Point"):
        return [Point(position[:2]) for position in parts]
    if kind.endswith("LineString"):
        shapes = [LineString(_flat(line)) for line in parts if len(line) >= 2]
    else:
        closed = [rings for rings in parts if all(len(ring) >= 4 and ring[0] == ring[-1] for ring in rings)]
        shapes = [Polygon(_flat(rings[0]), [_flat(hole) for hole in rings[1:]]) for rings in closed]
    return shapes if len(shapes) == len(parts) and all(shape.is_valid for shape in shapes) else None


def _flat(positions: list[list[float]]) -> list[list[float]]:
    return [position[:2] for position in positions]


class _Reader:
    """Checks the form of one geo value, and drops the members that GeoJSON does not define."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._positions = 0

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
        self._positions += positions
        if self._positions > MAX_GEOMETRY_POSITIONS:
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
