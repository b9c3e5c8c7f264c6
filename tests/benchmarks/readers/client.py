#!/usr/bin/env python3
"""Answer readers' questions through an MCP server's tools. Use nothing but this command.

client questions                 the questions, and the set of content that each is about
client tools SET                 the server's instructions and tools
client call N TOOL [ARGUMENTS]   calls a tool for question N, on its set. ARGUMENTS is a JSON object
client answer N TEXT             records your answer: one short sentence, with numbers in digits
"""

import json
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

FOLDER = Path(__file__).parent  # `serve` copies this file into the folder of a run


def request(run, name, method, params):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {"Authorization": f"Bearer {run['token']}", "Content-Type": "application/json"}
    try:
        response = build_opener(ProxyHandler({})).open(Request(f"{run['url']}/mcp/{name}", body, headers), timeout=120)
    except HTTPError as refusal:
        response = refusal
    reply = json.load(response)
    return reply.get("result") or {"content": [{"text": reply["error"]["message"]}], "isError": True}


def log(**record):
    with (FOLDER / "log.ndjson").open("a") as file:
        file.write(json.dumps(record, ensure_ascii=False) + "\n")


def call(run, number, tool, arguments="{}"):
    name = run["questions"][number]["set"]
    result = request(run, name, "tools/call", {"name": tool, "arguments": json.loads(arguments)})
    text = "\n".join(part["text"] for part in result["content"])
    log(question=int(number), tool=tool, arguments=arguments, bytes=len(text.encode()))
    return ("Error: " if result.get("isError") else "") + text


def main(arguments):
    run = json.loads((FOLDER / "run.json").read_text())
    match arguments:
        case ["questions"]:
            about = [f"{name}: {text}" for name, text in run["sets"].items()]
            return "\n".join(about + [f"{n}. [{each['set']}] {each['text']}" for n, each in run["questions"].items()])
        case ["tools", name] if name in run["sets"]:
            instructions = request(run, name, "initialize", {}).get("instructions", "")
            tools = request(run, name, "tools/list", {})["tools"]
            return "\n".join([instructions, *(json.dumps(tool, separators=(",", ":")) for tool in tools)]).strip()
        case ["call", number, tool, *given] if number in run["questions"] and len(given) <= 1:
            return call(run, number, tool, *given)
        case ["answer", number, text] if number in run["questions"]:
            log(question=int(number), answer=text)
            return "Recorded."
    return __doc__


if __name__ == "__main__":
    try:
        print(main(sys.argv[1:]))
    except json.JSONDecodeError as error:
        sys.exit(f"ARGUMENTS is not JSON, so no call was made: {error}")
