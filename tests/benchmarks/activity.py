"""How long the Activity page takes when the audit log holds 29 days of calls, of which a tenth are misses.

python -m tests.benchmarks.activity [--records 1000000] [--database URL]
"""

import argparse
import json
import random
import time
from itertools import islice
from tempfile import TemporaryDirectory

from tests.app.console.editing import editing, shop
from tests.serving import ADMIN_TOKEN
from vitrine.database.database import Database
from vitrine.database.tables import audit_records

QUERY = '*[_type == "product" && title match $q][0...10]{title, price, "url": slug.current}'
SPAN_MS = 29 * 86_400_000


def records(count):
    choose, first = random.Random(1), int(time.time() * 1000) - SPAN_MS
    for number in range(count):
        missed, words = choose.random() < 0.1, f"words {int(choose.paretovariate(0.4))}"
        yield {
            "at": first + number * SPAN_MS // count,
            "caller": f"stored:agent-{choose.randrange(20)}",
            "endpoint": "default" if choose.random() < 0.8 else "other",
            "endpoint_version": "1",
            "tool": "groq_query",
            "query": QUERY,
            "arguments": json.dumps({"params": {"q": words}, "query": QUERY}) if missed else None,
            "microseconds": int(choose.lognormvariate(8, 1)),
            "outcome": "empty" if missed else "ok",
        }


def measure(count, url):
    with TemporaryDirectory() as folder:
        url = url or f"sqlite:///{folder}/audit.db"
        with Database(url).transaction() as connection:
            rows = records(count)
            while batch := list(islice(rows, 10_000)):
                connection.execute(audit_records.insert(), batch)
        with editing(shop(folder, database=url), ADMIN_TOKEN) as (admin, _):
            for query in ("period=hour", "period=day", "period=month", "period=month&outcome=ok"):
                wall, cpu = time.perf_counter(), time.process_time()
                calls = admin.open(f"/activity?{query}").text("calls")
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                print(f"{query:26}{calls:>10} calls {wall:6.2f} s, with {cpu:.2f} s of this process's CPU")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--records", type=int, default=1_000_000)
    options.add_argument("--database", help="an empty PostgreSQL database, in place of SQLite")
    arguments = options.parse_args()
    measure(arguments.records, arguments.database)
