"""Has a language model answer twenty readers' questions through the tools alone, and counts its calls and bytes.

python -m tests.benchmarks.readers serve RUN [--vitrine EXECUTABLE]   serves the content until it is stopped
RUN/client                                                            is all that the model is given
python -m tests.benchmarks.readers score RUN
"""

import argparse
import json
import re
import shutil
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.readers.questions import SETS, ndjson, questions
from tests.serving import TOKEN, VITRINE, Site

MAX_ANSWER_CHARACTERS = 300  # so that quoting a whole passage does not count as an answer
NUMBER_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


def serve(run, program):
    """The content and the right answers stay out of the run's folder."""
    run.mkdir(parents=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with TemporaryDirectory() as folder:
        sources = {name: {"file": f"{name}.ndjson"} for name in SETS}
        site = Site(folder, endpoint={"sources": ["magazine"]}, sources=sources)
        for name in SETS:
            (site.folder / f"{name}.ndjson").write_text(ndjson(name))
            site.write_endpoint(name, sources=[name], privateIds=["*"])
        with site.serve(program=program) as server:
            asked = {number: {"set": name, "text": text} for number, (name, text, _) in enumerate(questions(), 1)}
            settings = {"url": server.url, "token": TOKEN, "sets": SETS, "questions": asked}
            (run / "run.json").write_text(json.dumps(settings))
            Path(shutil.copy(Path(__file__).with_name("client.py"), run / "client")).chmod(0o755)
            print(f"Serving. Give the model {run / 'client'}", flush=True)
            server.process.wait()


def is_right(answer, expected):
    def plain(text):
        text = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)\.0\b", "", str(text).casefold())
        return " ".join(str(NUMBER_WORDS.index(word)) if word in NUMBER_WORDS else word for word in text.split())

    found = (re.search(rf"(?<![\w.]){re.escape(plain(part))}(?!\w|\.\d)", plain(answer)) for part in expected)
    return len(answer) <= MAX_ANSWER_CHARACTERS and all(found)


def score(run):
    """Every call counts, `initial_context` and failed ones too. Bytes are those of the replies' text."""
    log = [json.loads(line) for line in (run / "log.ndjson").read_text().splitlines()]
    answers = {each["question"]: each["answer"] for each in log if "answer" in each}
    calls = [each for each in log if "tool" in each]
    right = 0
    for number, (name, _, expected) in enumerate(asked := questions(), 1):
        own = [each for each in calls if each["question"] == number]
        right += (passed := is_right(answers.get(number, ""), expected))
        verdict = "right" if passed else f"WRONG: {answers.get(number)!r} lacks {expected}"
        tools = ", ".join(each["tool"] for each in own)
        print(f"{number:>2} {name:<9}{sum(each['bytes'] for each in own):>7} bytes  {verdict}  ({tools})")
    size = sum(each["bytes"] for each in calls)
    print(
        f"{right} of {len(asked)} right; {len(calls)} calls, {len(calls) / len(asked):.2f} a question; {size:,} bytes"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["serve", "score"])
    parser.add_argument("run", type=Path, help="the run's folder, which `serve` makes")
    parser.add_argument("--vitrine", type=Path, help="another installation's `vitrine` command")
    options = parser.parse_args()
    if options.command == "serve":
        serve(options.run, [options.vitrine.absolute()] if options.vitrine else VITRINE)
    else:
        score(options.run)
