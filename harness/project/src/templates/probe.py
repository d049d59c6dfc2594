"""Answers pinproof's cases. It runs on a scratch copy of each side, whose modules it can import."""

import json
import sys
from typing import Any


def answer(case: Any) -> Any:
    """Call your code here, and return what should be compared."""
    return case


for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = {"output": answer(request["input"])}
    except Exception as error:
        reply = {"error": type(error).__name__}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
