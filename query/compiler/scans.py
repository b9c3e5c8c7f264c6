"""Running `*` and the scans that the planner makes of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice

from query.budget import ARRAY_BYTES, ELEMENT_BYTES
from query.compiler.arrays import SUBQUERY_BATCH, discarding
from query.compiler.dispatch import Compiler, compiles
from query.compiler.frame import BATCH, Evaluator, Frame
from query.compiler.ordering import sorter
from query.planner.indexes import ValueIndex
from query.planner.lookups.base import Search
from query.planner.plan import Count, Given, Scan
from query.planner.routes import Route, Routes
from query.sorting import paced_sort
from query.syntax import Everything, Node, children
from query.values import Document, Value


@compiles(Everything)
@compiles(Scan)
def _scan(node: Everything | Scan, compile: Compiler) -> Evaluator:
    scanner = Scanner(node if isinstance(node, Scan) else Scan(), compile)

    def documents(row: Frame) -> list[Document]:
        found = list(scanner.documents(row))
        row.run.budget.spend(ARRAY_BYTES + ELEMENT_BYTES * len(found))
        return found

    return lambda frame: list(map(documents, frame.rows()))


@compiles(Count)
def _count(node: Count, compile: Compiler) -> Evaluator:
    scanner = Scanner(node.scan, compile)
    return discarding(lambda frame: list(map(scanner.count, frame.rows())))


class Scanner:
    """Each method takes the frame of one row, which is the scan's `^`.

    The plain conditions come first, unmetered, on whichever candidates the route gives. From there on nothing depends
    on the route, not even where a batch ends, so the memory that a query counts cannot tell of hidden documents.
    """

    def __init__(self, scan: Scan, compile: Compiler) -> None:
        self.routes = routes = Routes(scan)
        self._limit, self._distinct = scan.limit, scan.distinct
        self._given = [(id(node), compile(node.value)) for node in _givens(scan.conditions)]
        self._plain = [compile.test(condition) for condition in routes.plain]
        scans = compile.scans
        self._others = [discarding(compile.test(condition)) for condition in routes.others]
        self._largest_batch = SUBQUERY_BATCH if compile.scans > scans else BATCH
        self._sort = sorter(routes.order, compile) if routes.order else None
        compile.scans += 1

    def documents(self, row: Frame) -> Iterable[Document]:
        search = self.start(row)
        if self._distinct is not None and len(self.routes.plain) + len(self._others) == (search.type_name is not None):
            return _first_of_each(self._distinct, search)
        route = self.routes.choose(search)
        found = self._matching(route, row)
        if self._sort is None or not self.routes.needs_sorting(search):
            return found if self._limit is None else islice(found, self._limit)
        # Where a route may skip documents, the sort keys are plain too.
        frame = row if self.routes.limit is None else Frame(row.run.unmetered(), row.values)
        return self._sort(frame, list(found), self._limit)

    def count(self, row: Frame) -> int:
        route = self.routes.choose(self.start(row), ordered=bool(self._others))
        if self._others or route.sieves or len(route.answered) < len(self._plain) or row.run.dataset.narrows:
            return len(list(islice(self._matching(route, row), self._limit)))
        total = sum(map(len, route.groups))
        return total if self._limit is None else min(total, self._limit)

    def start(self, row: Frame) -> Search:
        """Works out the values that the conditions are given."""
        run = row.run
        run.budget.tick()
        for slot, evaluate in self._given:
            run.given[slot] = evaluate(row.enter([None]))[0]
        search = Search(run, None)
        if self.routes.type is not None and type(name := search.value(self.routes.type)) is str:
            search.type_name = name
        return search

    def _matching(self, route: Route, row: Frame) -> Iterator[Document]:
        batches = self._walked(route, row) if route.walks else self._tested(chain(*route.groups), route, row)
        found = chain.from_iterable(batches)
        return chain.from_iterable(self._tested_further(found, row)) if self._others else found

    def _tested(self, ids: Iterable[str], route: Route, row: Frame) -> Iterator[list[Document]]:
        run = row.run.unmetered()
        tests = [test for place, test in enumerate(self._plain) if place not in route.answered]
        narrows = run.dataset.narrows
        for batch in _growing_batches(ids, self._limit, BATCH):
            run.budget.tick()
            for sieve in route.sieves:
                batch = list(filter(sieve.__contains__, batch))
            documents: list[Value] = run.fetch(batch)
            if narrows:
                documents = [document for document in documents if document is not None]
            for test in tests:
                documents = documents and list(compress(documents, test(Frame(run, documents))))
            yield documents

    def _tested_further(self, found: Iterable[Document], row: Frame) -> Iterator[list[Document]]:
        for documents in _growing_batches(found, self._limit, self._largest_batch):
            for test in self._others:
                row.run.budget.tick()
                documents = documents and list(compress(documents, test(row.enter(documents))))
            yield documents

    def _walked(self, route: Route, row: Frame) -> Iterator[list[Document]]:
        """Enough documents, from the start of the order, to hold the first few whatever the later sort keys say."""
        missing = size = self._limit or 0
        groups = iter(route.groups)
        while missing > 0 and (stretch := _take_groups(groups, size)):
            for documents in self._tested(chain(*stretch), route, row):
                yield documents
                missing -= len(documents)
                if missing <= 0 and len(self.routes.order) == 1:
                    return
            size = min(2 * size, BATCH)


def _givens(nodes: Iterable[Node]) -> Iterator[Given]:
    for node in nodes:
        if type(node) is Given:
            yield node
        elif type(node) is not Scan:
            yield from _givens(children(node))


def _growing_batches(items: Iterable[Value], first: int | None, largest: int) -> Iterator[list[Value]]:
    """Under a limit the first batch may well be enough, so it is small."""
    remaining = iter(items)
    size = min(first or largest, largest)
    while batch := list(islice(remaining, size)):
        yield batch
        size = min(4 * size, largest)


def _take_groups(groups: Iterator[Sequence[str]], size: int) -> list[Sequence[str]]:
    """Whole groups, until they hold `size` ids."""
    taken = []
    for group in groups:
        taken.append(group)
        size -= len(group)
        if size <= 0:
            break
    return taken


def _first_of_each(key: Node, search: Search) -> Iterator[Document]:
    """The first document for each value of the key, and all those where it is an array or object."""
    fetch, budget = search.run.fetch, search.budget
    index = search.index(key, ValueIndex)
    firsts = list(index.get(None))
    for batch in budget.batches(ids for term, ids in index.postings.items() if term is not None):
        for ids, document in zip(batch, fetch([ids[0] for ids in batch]), strict=True):
            if document is not None:
                firsts.append(ids[0])
                continue
            for some in _growing_batches(budget.paced(ids), 4, BATCH):
                if visible := list(compress(some, fetch(some))):
                    firsts.append(visible[0])
                    break
    for batch in budget.batches(paced_sort(firsts, budget)):
        yield from (document for document in fetch(batch) if document is not None)
