"""Finds the tables on a PDF page, from their ruled lines or else from the gaps between their columns."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import shapely

from vitrine.search.knowledge.pdf.lines import Line, lines_of
from vitrine.search.knowledge.pdf.page import Letter

_TOLERANCE = 1.5  # points, within which two rules touch


@dataclass(eq=False)
class Cell:
    columns: int = 1
    rows: int = 1
    letters: list[Letter] = field(default_factory=list)


@dataclass(eq=False)
class Table:
    rows: list[list[Cell]]


def lines_and_tables(letters: list[Letter], rules: list[shapely.LineString]) -> Iterator[Line | Table]:
    """In reading order. A table stands where its first letter does."""
    owners = _ruled_tables(letters, rules)
    seen: set[Table] = set()
    for table, indexes in groupby(range(len(letters)), owners.get):
        if table is None:
            yield from _with_unruled_tables(lines_of([letters[index] for index in indexes]))
        elif table not in seen:
            seen.add(table)
            yield table


def _ruled_tables(letters: list[Letter], rules: list[shapely.LineString]) -> dict[int, Table]:
    """The table that each letter is in, by its index. Rules that touch make one shape, whose holes are the cells."""
    owners: dict[int, Table] = {}
    if not letters or not rules:
        return owners
    points = shapely.STRtree(shapely.points([letter.middle for letter in letters]))
    grids = shapely.get_parts(shapely.union_all(shapely.buffer(rules, _TOLERANCE, cap_style="square")))
    for grid in sorted(grids, key=lambda grid: grid.envelope.area):  # A table may stand in a frame.
        boxes = [hole.bounds for hole in grid.interiors]
        lefts, tops = _distinct(box[0] for box in boxes), _distinct(-box[3] for box in boxes)
        if len(lefts) < 2 or len(tops) < 2:
            continue
        table = Table([])
        places: dict[tuple[int, int], Cell | None] = {}
        for left, bottom, right, top in boxes:
            row, column = bisect_right(tops, -top) - 1, bisect_right(lefts, left) - 1
            cell = Cell(bisect_right(lefts, right) - column, bisect_right(tops, -bottom) - row)
            for down in range(cell.rows):
                for across in range(cell.columns):
                    places.setdefault((row + down, column + across), None)
            cell = places[row, column] = places[row, column] or cell
            for index in sorted(points.query(shapely.box(left, bottom, right, top).buffer(_TOLERANCE))):
                if index not in owners:
                    owners[index] = table
                    cell.letters.append(letters[index])
        for row in range(len(tops)):
            cells = ((column, places.get((row, column), Cell())) for column in range(len(lefts)))
            table.rows.append([part for column, cell in cells if cell for part in _split(cell, lefts[column:])])
    return owners


def _split(cell: Cell, lefts: list[float]) -> list[Cell]:
    """A cell that looks merged, but has wide gaps in its text, is several with no rules between them."""
    lines = list(lines_of(cell.letters)) if cell.columns > 1 else []
    if not any(map(_has_columns, lines)):
        return [cell]
    cells = [Cell(1, cell.rows) for _ in range(cell.columns)]
    for part in (part for line in lines for part in line.columns):
        first, last = sorted(bisect_right(lefts, part.letters[end].middle[0], 1, cell.columns) - 1 for end in (0, -1))
        for covered in cells[first : last + 1]:
            covered.letters += part.letters
    return cells


def _distinct(positions: Iterable[float]) -> list[float]:
    """Ascending, without those that are within the tolerance of the one before."""
    ascending = [-float("inf"), *sorted(positions)]
    return [position for before, position in pairwise(ascending) if position - before > _TOLERANCE]


def _with_unruled_tables(lines: Iterable[Line]) -> Iterator[Line | Table]:
    """Lines with wide gaps that follow each other are a table, whose columns are where their parts overlap."""
    for has_columns, group in groupby(lines, _has_columns):
        rows = list(group)
        if not has_columns or len(rows) < 2:
            yield from rows
            continue
        extents = sorted(_extent(part) for line in rows for part in line.columns)
        lefts, reached = [], -float("inf")
        for left, right in extents:
            if left > reached:
                lefts.append(left)
            reached = max(reached, right)
        table = Table([[Cell() for _ in lefts] for _ in rows])
        for cells, line in zip(table.rows, rows, strict=True):
            for part in line.columns:
                cells[bisect_right(lefts, _extent(part)[0]) - 1].letters += part.letters
        yield from [table] if len(lefts) > 1 else rows


def _has_columns(line: Line) -> bool:
    """The gap after a bullet or a list's number does not count."""
    first, *others = line.columns
    is_marker = len(first.letters) <= 4 and not first.letters[-1].text.isalnum()
    return len(others) > is_marker


def _extent(line: Line) -> tuple[float, float]:
    return min(letter.left for letter in line.letters), max(letter.right for letter in line.letters)
