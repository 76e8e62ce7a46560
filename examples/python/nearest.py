"""A heuristic for select-composable: serve the largest query first, each from the best pieces so far."""
import json
import math
import sys

compiled, feeds = json.load(open(sys.argv[1], encoding="utf-8")), []
for stream in compiled["streams"]:
    served, sizes = list(stream["holders"]), [part["bandwidth"] for part in stream["parts"]]
    for query in sorted(stream["queries"], key=lambda query: -query["bandwidth"]):
        wanted, missing = set(query["parts"]), set(query["parts"])

        def price(provider: dict) -> float:
            piece = sum(sizes[part] for part in wanted.intersection(provider["parts"]))
            distance = compiled["distance"][provider["at"]].get(query["at"])
            gain = len(missing.intersection(provider["parts"]))
            return piece * distance / gain if gain and distance is not None else math.inf

        while missing:
            best = min(served, key=price)
            feeds.append({"query": query["id"], "from": best["name"]})
            missing -= set(best["parts"])
        served.append(query)
json.dump({"problem": compiled["problem"], "feeds": feeds}, open(sys.argv[2], "w", encoding="utf-8"))
