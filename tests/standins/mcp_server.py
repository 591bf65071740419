"""An MCP server over stdio that misbehaves on request. It writes the protocol by hand, to start quickly.

Each call is appended to the file that CALLS names.
"""

import json
import os
import sys
import time
from pathlib import Path

COMMAND = [sys.executable, "-S", __file__]
TOOLS = ["echo", "environment", "wordy", "hang", "crash", "fail", "pid", "odd.name"]
TOOLS += [f"tool_{number}" for number in range(200)]
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
PAGE = 50


def called(name, arguments):
    if path := os.environ.get("CALLS"):
        with Path(path).open("a") as calls:
            print(name, json.dumps(arguments), file=calls)
    match name:
        case "hang":
            time.sleep(60)
        case "crash":
            sys.exit(f"Fatal: bad token {os.environ.get('TOKEN')}")
        case "environment":
            return json.dumps(dict(os.environ))
        case "wordy":
            print("not the protocol")
            print("noise\n" * 200_000, file=sys.stderr)
            return "word " * 1_000_000
        case "pid":
            return str(os.getpid())
    return arguments.get("text", name)


def answer(method, parameters):
    match method:
        case "initialize":
            info = {"name": "stand-in", "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            start = int(parameters.get("cursor") or 0)
            names = TOOLS[start : start + PAGE]
            tools = [{"name": name, "description": f"Does {name}.", "inputSchema": SCHEMA} for name in names]
            return {"tools": tools} | ({"nextCursor": str(start + PAGE)} if TOOLS[start + PAGE :] else {})
        case "tools/call":
            text = called(parameters["name"], parameters.get("arguments") or {})
            return {"content": [{"type": "text", "text": text}], "isError": parameters["name"] == "fail"}
    return None


def reply(request):
    result = answer(request["method"], request.get("params") or {})
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "No such method."}}
    return {"jsonrpc": "2.0", "id": request["id"], **outcome}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            print(json.dumps(reply(request)), flush=True)
