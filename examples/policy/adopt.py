"""A policy for the noncomposable problems: a query without a provider takes the nearest one that contains it, and
then the switches that save most are made, as many as the limit allows.

Usage: adopt.py INSTANCE COMPILED PLAN
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def cheapest_feeds(stream: Json, distance: Json, running: dict[str, str]) -> list[tuple[float, str, str]]:
    """For each query: what its best provider saves, which is without end if it has none now; its id; that provider."""
    providers = {provider["name"]: provider for provider in stream["holders"] + stream["queries"]}
    feeds = []
    for query in stream["queries"]:
        parts = set(query["parts"])
        # Equal queries could feed each other in a circle, so only a larger one may serve.
        larger = [other for other in stream["queries"] if parts < set(other["parts"])]
        holders = [holder for holder in stream["holders"] if parts <= set(holder["parts"])]
        cost = {
            provider["name"]: query["bandwidth"] * distance[provider["at"]].get(query["at"], math.inf)
            for provider in providers.values()
        }
        best = min((provider["name"] for provider in holders + larger), key=cost.__getitem__)
        feeds.append((cost.get(running.get(query["id"]), math.inf) - cost[best], query["id"], best))
    return feeds


def main() -> None:
    instance, compiled = (json.loads(Path(path).read_text(encoding="utf-8")) for path in sys.argv[1:3])
    running = {feed["query"]: feed["from"] for feed in instance["migration"]["plan"]["feeds"]}
    changes_left = instance.get("limits", {}).get("changes", math.inf)
    offers = [feed for stream in compiled["streams"] for feed in cheapest_feeds(stream, compiled["distance"], running)]
    feeds = []
    for saving, query, best in sorted(offers, reverse=True):
        is_switch = 0 < saving < math.inf and changes_left > 0
        changes_left -= is_switch
        feeds.append({"query": query, "from": best if is_switch or saving == math.inf else running[query]})
    Path(sys.argv[3]).write_text(json.dumps({"problem": compiled["problem"], "feeds": feeds}), encoding="utf-8")


if __name__ == "__main__":
    main()
