"""How long lookups by id take while two runaway queries burn their limit on the same process.

python -m tests.benchmarks.runaways [--documents 50000]
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from tests.benchmarks.corpus import movies
from tests.benchmarks.exports import TARGET_P99_MILLISECONDS, look_up
from tests.serving import Site

RUNAWAYS = {
    "nested scans": 'count(*[count(*[^._id + _id == "x"]) > 0])',
    "sorting": "count(*[(* | order(_updatedAt + ^._id + _id))[5000]._id == _id])",
    "text": 'count(*[count(*[(overview + ^._id) match "*a*e*zz"]) > 0])',
    "array functions": "count(*[count(array::unique(*._id + [@._id])) == 0])",
    "memory": '*{"all": *{..., "outer": ^._id}}',
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--documents", type=int, default=50_000)
    corpus, met = movies(parser.parse_args().documents), True
    settings = {"sources": {"content": {"file": corpus}}, "limits": {"querySeconds": 5, "callsPerMinute": 10**6}}
    with TemporaryDirectory() as folder, Site(folder, **settings).serve() as server, ThreadPoolExecutor(2) as threads:
        ids = server.agent.query('*[_type == "movie"][0...500]._id')
        print(f"Target: p99 within {TARGET_P99_MILLISECONDS} ms")
        print(f"{'runaway':18}{'lookups':>8}{'median':>8}{'p99':>8}{'max':>8}")
        for name, query in RUNAWAYS.items():
            calls = [threads.submit(server.agent.call, "groq_query", {"query": query}) for _ in range(2)]
            times = []
            while len(times) < 2 or not all(call.done() for call in calls):
                times.append(look_up(server.agent, ids))
            text, failed = calls[0].result()
            assert failed, f"{name} was no runaway"
            p99 = quantiles(times, n=100, method="inclusive")[-1]
            met &= p99 <= TARGET_P99_MILLISECONDS
            print(f"{name:18}{len(times):8}{median(times):8.1f}{p99:8.1f}{max(times):8.1f}   {text[:50]}", flush=True)
    sys.exit(not met)


if __name__ == "__main__":
    main()
