"""Times the engine beside groq-js, checks that their results agree, and prints each figure beside its target.

python -m tests.benchmarks.engine [--documents 5000 50000 500000]

Every timed run parses, plans and compiles its query, as groq-js's does; indexes are warm. groq-js runs at up to
50,000 documents. Each size has a process of its own, so that memory can be told apart.
"""

import argparse
import gc
import json
import math
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from os import getpid
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from time import perf_counter

from tests.benchmarks.corpus import movies
from tests.needs import node_packages, shared
from vitrine.content.perspectives import Perspectives
from vitrine.sources.files import read_documents
from vitrine_groq import parse
from vitrine_groq.executor import program

FURTHER = Path(__file__).with_name("further_queries.ndjson")
LOOKUP = '*[_id == "movie-318"][0]{title}'
# They exclude nothing that the queries ask for, so the answers can still be checked against groq-js's.
FILTER = '_type in ["movie", "person", "genre", "asset", "collection", "company"] && !(_id in path("drafts.**"))'
HIDDEN = {"*": ["internalNotes"], "movie": ["cast.character"]}
SCANS = [
    "agent/scan-nested",
    "agent/scan-projection",
    "agent/scan-arithmetic",
    "agent/distinct-values",
    "further/full-scan-inequality",
    "further/array-filter-exists",
]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def milliseconds(work):
    started = perf_counter()
    work()
    return (perf_counter() - started) * 1000


def typical(work, before=lambda: None):
    """The median of up to 200 runs or 300 ms, and of at least three."""
    times = []
    while len(times) < 3 or (len(times) < 200 and sum(times) < 300):
        before()
        times.append(milliseconds(work))
    return median(times)


def resident_megabytes():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(getpid())])) / 1024


def endpoint(root, number=0):
    return root.where(f'{FILTER} && _id != "none-{number}"', trusted=True).without(HIDDEN)


def measure(documents, queries, with_results):
    parse("*")  # a new checkout compiles the grammar once, which is no query's cost
    started = perf_counter()
    root = Perspectives(read_documents(movies(documents))).dataset("published")
    figures = {"load": (perf_counter() - started) * 1000, "queries": {}}
    for name, text in queries.items():
        figures["queries"][name] = {
            "first": milliseconds(lambda text=text: root.query(text)),
            "ours": typical(lambda text=text: root.query(text), program.cache.clear),
            "cached": typical(lambda text=text: root.query(text)),
        }
        if not name.startswith("further/"):
            figures["memory after the shared queries"] = resident_megabytes()
    for name, text in queries.items():
        endpoint(root).query(text)
        figures["queries"][name]["endpoint"] = typical(
            lambda text=text: endpoint(root).query(text), program.cache.clear
        )
        if with_results:
            figures["queries"][name]["results"] = root.query(text), endpoint(root).query(text)
    figures["lookup"] = typical(lambda: root.query(LOOKUP), program.cache.clear)
    figures["memory"] = resident_megabytes()
    figures["change"] = one_change(root)
    return figures


def one_change(root):
    """A query through an endpoint: its steady time, and its time together with applying a change to one document."""
    text, movie = '*[_type == "movie" && vote_average > 8] | order(title)[0...10]{title}', root.get("movie-318")
    endpoint(root).query(text)

    def change():
        nonlocal root
        root = root.apply([{**movie, "title": f"Take {perf_counter()}"}], [])
        endpoint(root).query(text)

    return typical(lambda: endpoint(root).query(text)), typical(change)


def many_endpoints(documents, queries, count=200):
    """Resident memory with one endpoint in use, and with `count`. Each reads every film and runs one more query."""
    root = Perspectives(read_documents(movies(documents))).dataset("published")
    texts = list(queries.values())
    for text in texts:
        root.query(text)
    gc.collect()
    before = resident_megabytes()
    for number in range(count):
        endpoint(root, number).query('count(*[_type == "movie"])')
        endpoint(root, number).query(texts[number % len(texts)])
    return before, resident_megabytes()


def apart(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def groq_js(documents, queries, cap):
    with TemporaryDirectory() as folder:
        path = Path(folder, "queries.ndjson")
        path.write_text("".join(json.dumps({"name": name, "query": text}) + "\n" for name, text in queries.items()))
        command = ["node", shared("bench/groq_js.mjs"), movies(documents), path, str(cap)]
        output = subprocess.check_output(command, cwd=node_packages(), text=True)
    return {row["name"]: row for row in map(json.loads, output.splitlines())}


def agree(ours, theirs, ignored=None):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        names = (ours.keys() | theirs.keys()) - {ignored}
        return all(name in ours and name in theirs and agree(ours[name], theirs[name], ignored) for name in names)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(agree(*pair, ignored) for pair in zip(ours, theirs, strict=True))
    if {type(ours), type(theirs)} <= {int, float}:
        return math.isclose(ours, theirs, rel_tol=1e-9)
    return type(ours) is type(theirs) and ours == theirs


def verdict(label, figure, target="", met=True):
    print(f"  {label:64}{figure:>12}   {target}{'' if met else '   MISSED'}")
    return met


def compare(documents, figures, reference):
    """Prints the table of queries, and gives whether each target is met."""
    columns = ["first", "ours", "cached", "endpoint"] + ["groq-js", "ratio", "endpoint"] * bool(reference)
    print(f"{'ms':36}" + "".join(f"{column:>10}" for column in columns))
    ratios, wrong = {}, []
    for name, ours in figures["queries"].items():
        times = "".join(f"{ours[column]:10.2f}" for column in ("first", "ours", "cached", "endpoint"))
        if not (theirs := reference.get(name)):
            print(f"{name:36}{times}")
            continue
        ratios[name] = theirs["ms"] / ours["ours"], theirs["ms"] / ours["endpoint"]
        bound = ">" if theirs.get("capped") else " "
        print(f"{name:36}{times} {bound}{theirs['ms']:8.2f}{ratios[name][0]:10.1f}{ratios[name][1]:10.1f}")
        if not theirs.get("capped"):
            direct, through = ours["results"]
            if not (agree(direct, theirs["result"]) and agree(through, theirs["result"], "character")):
                wrong.append(name)
    first = max(each["first"] for each in figures["queries"].values())
    label = f"slowest first run, against loading the file ({figures['load']:.0f} ms)"
    met = [verdict(label, f"{first / figures['load']:.2f}x", "at most 1x", first <= figures["load"])]
    steady, changed = figures["change"]
    label = f"a change and a query, against the query alone ({steady:.2f} ms)"
    met.append(verdict(label, f"{changed / steady:.1f}x", "at most 5x", changed <= 5 * steady))
    if reference:
        finished = sum(not row.get("capped") for row in reference.values())
        met.append(
            verdict(f"results that differ, of the {finished} that groq-js finished", len(wrong), wrong or "", not wrong)
        )
        met += speeds(documents, ratios)
    return met


def speeds(documents, ratios):
    least = 3 if documents >= 50_000 else 2
    met = []
    for column, route in enumerate(["directly", "through an endpoint"]):
        main = [pair[column] for name, pair in ratios.items() if not name.startswith("further/")]
        further = [pair[column] for name, pair in ratios.items() if name.startswith("further/")]
        met.append(verdict(f"lowest ratio, {route}", f"{min(main):.1f}x", f"at least {least}x", min(main) >= least))
        mean, has_target = geometric_mean(main), documents >= 50_000 and not column
        met.append(
            verdict(f"geometric mean, {route}", f"{mean:.1f}x", "at least 50x" * has_target, mean >= 50 * has_target)
        )
        verdict(
            f"further queries, {route}: lowest, geometric mean", f"{min(further):.1f}x {geometric_mean(further):.1f}x"
        )
    return met


def growth(small, large, megabytes):
    """From 50,000 documents to 500,000."""
    pairs = {"loading": (small["load"], large["load"])}
    pairs |= {name: (small["queries"][name]["ours"], large["queries"][name]["ours"]) for name in SCANS}
    met = [verdict(f"growth of {name}", f"{b / a:.1f}x", "at most 15x", b <= 15 * a) for name, (a, b) in pairs.items()]
    lookup, memory = large["lookup"] / small["lookup"], large["memory"] / megabytes
    met.append(verdict("growth of a lookup by id", f"{lookup:.2f}x", "none, within 20% of noise", lookup <= 1.2))
    early = large["memory after the shared queries"] / megabytes
    met.append(
        verdict("resident memory after the shared queries, against the file", f"{early:.1f}x", "at most 8x", early <= 8)
    )
    label = f"the same after the further queries and the endpoint ({large['memory']:.0f} MB)"
    return [*met, verdict(label, f"{memory:.1f}x", "at most 8x", memory <= 8)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="+", default=[5000, 50_000, 500_000])
    parser.add_argument("--cap", type=float, default=5, help="seconds after which groq-js is stopped")
    options = parser.parse_args()
    queries = {row["name"]: row["query"] for row in read_lines(shared("bench/queries.ndjson")) + read_lines(FURTHER)}
    measured, met = {}, []
    for documents in options.documents:
        megabytes = movies(documents).stat().st_size / 2**20
        print(f"\n{documents:,} documents, {megabytes:.0f} MB", flush=True)
        reference = groq_js(documents, queries, options.cap) if documents <= 50_000 else {}
        measured[documents] = apart(measure, documents, queries, bool(reference))
        met += compare(documents, measured[documents], reference)
        if documents == 50_000:
            before, after = apart(many_endpoints, documents, queries)
            label = f"memory added by 200 endpoints, to {before:.0f} MB"
            met.append(verdict(label, f"{after / before - 1:.0%}", "under 50%", after < 1.5 * before))
        if documents == 500_000 and 50_000 in measured:
            met += growth(measured[50_000], measured[documents], megabytes)
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
