"""The scripts of any plan give each sink exactly the rows of its query."""

import collections
import re
import unittest

from deployments import NAME, RULES, rewrite, waves, write_plan
from on_sqlite import Database, translate
from workloads import Query, Style, inserts

from support import Folder


def declare(database, name, statement, rows):
    entries = statement.split("\n")[1:-1]
    stored = [it[1] for entry in entries if (it := re.match(rf"  {NAME} (?!AS )", entry))]
    computed = [f", {it[2]} AS `{it[1]}`" for entry in entries if (it := re.match(rf"  {NAME} AS (.*?),?$", entry))]
    database.create(f"{name} stored", stored, rows)
    database.rows(f"CREATE VIEW `{name}` AS SELECT *{''.join(computed)} FROM `{name} stored`")


def run(scripts, tables):
    """The rows of each table that the scripts write. A node knows nothing but its own script."""
    rows = {it.name: it.rows for it in tables}
    for script, targets in waves(scripts):
        database = Database([])
        for name, statement in script.tables.items():
            declare(database, name, statement, rows.get(name, []))
        for statement in script.views.values():
            database.connection.execute(translate(statement))
        rows |= {it: database.rows(script.inserts[it].split("` ", 1)[1]) for it in targets}
    return rows


class Rewrite(unittest.TestCase):
    def test_each_sink_gets_the_rows_of_its_query(self):
        style, used, filled = Style(7, renames=False), collections.Counter(), 0
        tables = [table.fill(seed, 130, nulls=0.1) for seed, table in enumerate(style.tables())]
        original = Database(tables)
        original.rows(*style.views())
        for first in range(5000, 5200, 8):
            seeds = range(first, first + 8)
            statements, sites = inserts(seeds, style)
            wanted = {seed: collections.Counter(original.rows(Query(seed, style).sql())) for seed in seeds}
            filled += sum(bool(it) for it in wanted.values())
            with Folder() as folder:
                folder.load(tables, [*style.views(), "".join(statements)], sites)
                for plan in [None, first, first + 1]:
                    used.update(write_plan(folder, plan))
                    rows = run(rewrite(folder, f"scripts-{plan}"), tables)
                    for seed, statement in zip(seeds, statements, strict=True):
                        self.assertEqual(
                            collections.Counter(rows[f"q{seed}"]), wanted[seed], f"plan {plan}: {statement}"
                        )
        self.assertGreater(filled, 150)
        self.assertEqual({rule for rule, count in used.items() if count > 3}, RULES, used)

    def test_names_orders_and_spellings_never_change_the_optimum(self):
        for first in range(6000, 6120, 8):
            costs = []
            for style in (Style(first, deep=True), Style(first + 1, deep=True)):
                statements, sites = inserts(range(first, first + 8), style)
                files = style.shuffled(["".join(style.shuffled(statements)), *style.views()])
                with Folder() as folder:
                    folder.load(style.shuffled(style.tables()), files, sites)
                    solved = folder.run("solve", "i.json", "--problem", "joint", "--json")
                self.assertEqual(solved["status"], "optimal")
                costs.append(solved["cost"])
            self.assertAlmostEqual(costs[0] / costs[1], 1, places=5, msg=first)
