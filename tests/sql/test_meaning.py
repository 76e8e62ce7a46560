"""Figures depend on what a query means and on nothing else, and queries merge only if they give the same rows."""

import collections
import itertools
import unittest

from on_sqlite import Database
from workloads import Query, Style, inserts

from support import Folder, result

FIGURES = ["rate", "width", "state", "cpu", "memory"]


def figures(operator, keys=FIGURES):
    return tuple(float(f"{operator.get(key, 0):.9g}") for key in keys)


def load(folder, seeds, style):
    statements, sites = inserts(seeds, style)
    files = style.shuffled(
        ["".join(statements[::2]), "".join(style.shuffled(statements[1::2])), ";".join(style.views())]
    )
    return folder.load(style.shuffled(style.tables()), files, sites)


def own(operators, query):
    return sorted((it["op"], figures(it)) for it in operators.values() if query in it["queries"])


def same_up_to_columns(a, b):
    """A result is a set of columns, so neither their order counts nor a repeat."""
    a, b = (list(dict.fromkeys(zip(*rows, strict=True))) for rows in (a, b))
    wanted = collections.Counter(zip(*b, strict=True))
    return any(collections.Counter(zip(*order, strict=True)) == wanted for order in itertools.permutations(a))


class Meaning(unittest.TestCase):
    def test_names_orders_and_spellings_change_no_operator_and_no_optimum(self):
        for first in range(0, 200, 10):
            outcomes = []
            for style in (Style(first), Style(first + 1)):
                with Folder() as folder:
                    operators = load(folder, range(first, first + 10), style)
                    solved = folder.run("solve", "i.json", "--problem", "placement", "--json")
                outcomes.append(
                    (
                        [own(operators, style.name(f"q{seed}")) for seed in range(first, first + 10)],
                        len(operators),
                        solved,
                    )
                )
            for seed, (a, b) in enumerate(zip(outcomes[0][0], outcomes[1][0], strict=True), first):
                self.assertEqual(a, b, Query(seed, Style(0, renames=False)).sql())
            self.assertEqual((outcomes[0][1], outcomes[0][2]["status"]), (outcomes[1][1], "optimal"))
            self.assertAlmostEqual(outcomes[0][2]["cost"] / outcomes[1][2]["cost"], 1, places=5)

    def test_join_order_and_subqueries_change_no_result(self):
        seeds, styles = range(1000, 1400), [Style(seed, deep=True) for seed in range(3)]
        with Folder() as folder:
            loaded = [load(folder, seeds, style) for style in styles]
        for seed in seeds:
            results = [
                result(operators, style.name(f"q{seed}")) for operators, style in zip(loaded, styles, strict=True)
            ]
            self.assertEqual(
                len({figures(it, ["rate", "width"]) for it in results}), 1, Query(seed, Style(0, renames=False)).sql()
            )

    def test_other_queries_change_no_figure(self):
        style = Style(0, renames=False)
        with Folder() as folder:
            together = load(folder, range(2000, 2060), style)
            for seed in range(2000, 2060):
                self.assertEqual(own(load(folder, [seed], style), f"q{seed}"), own(together, f"q{seed}"), seed)

    def test_queries_that_merge_give_the_same_rows(self):
        style = Style(5, renames=False)
        texts = [Query(seed, style).sql() for seed in range(3000, 4200) for _ in range(1 + (seed % 4 == 0))]
        with Folder() as folder:
            operators = folder.load(
                style.tables(), [*style.views(), "".join(f"INSERT INTO q{at} {sql};" for at, sql in enumerate(texts))]
            )
        database = Database([table.fill(seed, 200, nulls=0.1) for seed, table in enumerate(style.tables())])
        database.rows(*style.views())
        merged = collections.defaultdict(set)
        for place, sql in enumerate(texts):
            merged[result(operators, f"q{place}")["id"]].add(sql)
        pairs = [pair for group in merged.values() for pair in itertools.pairwise(sorted(group))]
        self.assertGreater(len(pairs), 250)
        for a, b in pairs:
            self.assertTrue(same_up_to_columns(database.rows(a), database.rows(b)), f"\n{a}\n{b}")
