import json
import subprocess
import sys

from tests.app.mcp.stub import message, older
from tests.needs import ROOT
from vitrine.mcp.messages import MAX_MESSAGE_BYTES


def converse(*lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    command = [sys.executable, "-m", "tests.app.mcp.stub"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT, timeout=60, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_both_eras_are_answered_and_nothing_else_is_written():
    answers = converse(
        older("initialize", {"protocolVersion": "2025-06-18"}, id=1),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        "",
        message("tools/call", {"name": "echo", "arguments": {"text": "two\nlines"}}, id=2),
    )
    assert [answer["id"] for answer in answers] == [1, 2]
    assert answers[1]["result"]["content"][0]["text"] == "two\nlines"


def test_bad_lines_are_answered_and_the_rest_go_on():
    answers = converse("x" * (3 * MAX_MESSAGE_BYTES), "{", older("ping"))
    assert [answer.get("error", {}).get("code") for answer in answers] == [-32600, -32700, None]


def test_a_waiting_call_blocks_no_other_and_has_no_answer_once_cancelled():
    answers = converse(
        message("tools/call", {"name": "wait"}, id="slow"),
        message("tools/call", {"name": "count"}, id="quick", meta={"progressToken": "p"}),
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}},
    )
    assert [answer.get("id") or answer["params"]["progress"] for answer in answers] == [1, 2, "quick"]
