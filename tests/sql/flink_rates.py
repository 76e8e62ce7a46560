"""Counts the rows of the queries of `rates` on real Flink. With `--write`, keeps the counts as the fixture."""

import importlib.metadata
import json
import sys
import unittest

import on_flink
from rates import FIXTURE, QUERIES, SECONDS, VIEWS, tables
from test_rates import estimates

from support import Folder


def counts():
    with Folder() as folder:
        flink = on_flink.with_tables([it.fill(seed, SECONDS) for seed, it in enumerate(tables())], folder.path)
        for view in VIEWS:
            flink.execute_sql(view)
        changes = on_flink.changes(flink, QUERIES, folder.path)
    return {name: sum(sign > 0 for _, sign in rows) for name, rows in changes.items()}


class Rates(unittest.TestCase):
    def test_our_rates_and_the_fixture_agree_with_flink(self):
        ours, kept = estimates(), json.loads(FIXTURE.read_text())["queries"]
        for name, rows in counts().items():
            print(f"{name:24} Flink {rows / SECONDS:8.3f}  ours {ours[name]:8.3f} rows a second")
            with self.subTest(name):
                self.assertAlmostEqual(ours[name] * SECONDS / rows, 1, delta=0.1)
                self.assertAlmostEqual(kept[name]["rows"] / rows, 1, delta=0.01)


if __name__ == "__main__" and sys.argv[1:] == ["--write"]:
    queries = {name: {"sql": QUERIES[name], "rows": rows} for name, rows in counts().items()}
    fixture = {"flink": importlib.metadata.version("apache-flink"), "seconds": SECONDS, "queries": queries}
    FIXTURE.write_text(json.dumps(fixture, indent=1) + "\n")
