import json
import sys

from shop.oracle import Checkout

for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = {"output": Checkout()._postage(**request["input"])}
    except Exception as error:
        reply = {"error": type(error).__name__}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
