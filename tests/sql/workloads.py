"""Seeded queries in Flink SQL. One seed says what a query means, and a `Style` how it is spelt."""

import random

from support import Table

NUMBERS = ["k", "a", "b"]
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>"}
NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "<>": "="}


class Style:
    """Names, orders and spellings. A `deep` style also reorders joins of three, and adds subqueries."""

    def __init__(self, seed, deep=False, renames=True):
        self.draw, self.deep, self.names, self.renames = random.Random(seed), deep, {}, renames

    def name(self, name):
        if self.renames and name not in self.names:
            self.names[name] = f"{self.draw.choice('abcxyz')}_{len(self.names)}"
        return self.names.get(name, name)

    def shuffled(self, items):
        return self.draw.sample(items, len(items))

    def compare(self, left, sign, right):
        if isinstance(right, int) and sign in ("<", ">") and self.draw.random() < 0.3:
            sign, right = sign + "=", right + (1 if sign == ">" else -1)
        spellings = [
            f"{left} {sign} {right}",
            f"{right} {MIRRORED[sign]} {left}",
            f"NOT ({left} {NEGATED[sign]} {right})",
        ]
        return self.draw.choice(spellings)

    def between(self, value, low, high):
        both = " AND ".join(self.shuffled([self.compare(value, ">=", low), self.compare(value, "<=", high)]))
        return self.draw.choice([f"{value} BETWEEN {low} AND {high}", f"({both})"])

    def seconds(self, count):
        return (
            f"INTERVAL '{count // 60}' MINUTE"
            if count % 60 == 0 and self.draw.random() < 0.5
            else f"INTERVAL '{count}' SECOND"
        )

    def tables(self):
        def table(name, rate, source, **more):
            values = {"k": range(4), "a": range(6), "b": range(6), "c": {"x": 3, "y": 2, "z": 1}}
            return Table(
                self.name(name),
                rate,
                {self.name(key): it for key, it in values.items()},
                source,
                self.name("ts"),
                **more,
            )

        streams = [table("s", 1.0, "A"), table("t", 0.5, "B"), table("u", 0.25, "C"), table("w", 0.75, "D")]
        return [*streams, table("d", 0, "C", key=self.name("k"))]

    def views(self):
        def branch(table, columns):
            return f"SELECT {', '.join(map(self.name, columns))} FROM {self.name(table)}"

        return [
            f"CREATE VIEW {self.name('m')} AS {branch('s', [*'kabc', 'ts'])} UNION ALL {branch('w', [*'kbac', 'ts'])}"
        ]


class Query:
    """Draws the same query from the same seed in any style."""

    def __init__(self, seed, style):
        self.draw, self.style = random.Random(seed), style

    def column(self, alias, name=None):
        return f"{alias}.{self.style.name(name or self.draw.choice(NUMBERS))}"

    def condition(self, alias, depth=0):
        draw, style, value = self.draw, self.style, self.column(alias)
        match draw.randrange(11 if depth < 1 else 9):
            case 0 | 1 | 2 | 3:
                return style.compare(value, draw.choice(list(MIRRORED)), draw.randint(1, 3))
            case 4:
                return style.between(value, draw.randint(0, 2), draw.randint(2, 4))
            case 5:
                texts, value = (
                    style.shuffled([f"'{it}'" for it in draw.sample("xyz", draw.randint(1, 2))]),
                    self.column(alias, "c"),
                )
                return style.draw.choice(
                    [f"{value} IN ({', '.join(texts)})", f"({' OR '.join(f'{value} = {it}' for it in texts)})"]
                )
            case 6:
                return style.compare(self.column(alias, "a"), draw.choice(list(MIRRORED)), self.column(alias, "b"))
            case 7:
                return style.compare(f"MOD({value}, 2)", "=", draw.randint(0, 1))
            case 8:
                return f"{value} IS {draw.choice(['', 'NOT '])}NULL"
            case _:
                parts = [self.condition(alias, depth + 1), self.condition(alias, depth + 1)]
                either = style.draw.choice(
                    [" OR ".join(parts), f"NOT ({' AND '.join(f'NOT ({it})' for it in reversed(parts))})"]
                )
                return f"{draw.choice(['', 'NOT '])}({either})"

    def where(self, aliases, more=()):
        conditions = [self.condition(self.draw.choice(aliases)) for _ in range(self.draw.choice([0, 1, 1, 2]))] + list(
            more
        )
        return f" WHERE {' AND '.join(self.style.shuffled(conditions))}" if conditions else ""

    def item(self, aliases):
        value = self.column(self.draw.choice(aliases), self.draw.choice([*NUMBERS, "c", "a"]))
        if self.draw.random() < 0.15:
            return " + ".join(self.style.shuffled([self.column(self.draw.choice(aliases)), self.column(aliases[0])]))
        return value

    def items(self, aliases):
        return ", ".join(
            f"{self.item(aliases)} AS {self.style.name(f'o{place}')}" for place in range(self.draw.randint(1, 3))
        )

    def source(self, name, alias):
        name = self.style.name(name)
        return (
            f"(SELECT * FROM {name}) {alias}"
            if self.style.deep and self.style.draw.random() < 0.3
            else f"{name} {alias}"
        )

    def near(self, a, b):
        style, time = self.style, self.column(a, "ts")
        band = style.between(
            self.column(b, "ts"), f"{time} - {style.seconds(self.draw.choice([2, 5]))}", f"{time} + {style.seconds(3)}"
        )
        return [style.compare(self.column(a, "k"), "=", self.column(b, "k")), band]

    def join(self, aliases):
        sources = [self.source(self.draw.choice("stum"), alias) for alias in aliases]
        conditions = [
            it
            for place, alias in enumerate(aliases[1:])
            for it in self.near(self.draw.choice(aliases[: place + 1]), alias)
        ]
        if len(aliases) == 2 or self.style.deep:
            sources = self.style.shuffled(sources)
        return f"{', '.join(sources)}{self.where(aliases, conditions)}"

    def aggregate(self, alias):
        draw, style = self.draw, self.style
        kind, lengths = draw.choice(
            [("TUMBLE", [10]), ("TUMBLE", [20]), ("TUMBLE", [60]), ("HOP", [10, 20]), ("CUMULATE", [10, 20])]
        )
        window = f"{kind}(TABLE {style.name(draw.choice('smm'))}, DESCRIPTOR({style.name('ts')}), {', '.join(map(style.seconds, lengths))})"
        keys = [self.column(alias, it) for it in draw.choice([[], ["k"], ["k"], ["k", "c"]])]
        calls = [
            draw.choice(
                ["COUNT(*)", *(f"{it}({self.column(alias, 'a')})" for it in ["COUNT", "SUM", "MIN", "MAX", "AVG"])]
            )
            for _ in range(draw.randint(1, 2))
        ]
        items = ", ".join(
            f"{it} AS {style.name(f'o{place}')}" for place, it in enumerate([*keys, "window_end", *calls])
        )
        having = f" HAVING {style.compare('COUNT(*)', '>', 1)}" if draw.random() < 0.2 else ""
        by = ", ".join(style.shuffled([*keys, "window_start", "window_end"]))
        return f"SELECT {items} FROM TABLE({window}) {alias}{self.where([alias])} GROUP BY {by}{having}"

    def sql(self):
        draw, (x, y, z) = self.draw, map(self.style.name, ["p", "q", "r"])
        match draw.randrange(14):
            case 0 | 1 | 2:
                return f"SELECT {self.items([x])} FROM {self.source(draw.choice('sm'), x)}{self.where([x])}"
            case 3 | 4:
                return f"SELECT {self.items([x, y])} FROM {self.join([x, y])}"
            case 5:
                return f"SELECT {self.items([x, y, z])} FROM {self.join([x, y, z])}"
            case 6:
                on = " AND ".join(
                    self.style.shuffled(self.near(x, y) + [self.condition(draw.choice([x, y]))] * draw.randint(0, 1))
                )
                return f"SELECT {self.items([x, y])} FROM {self.source('s', x)} LEFT JOIN {self.source(draw.choice('st'), y)} ON {on}{self.where([x, y])}"
            case 7:
                table = f"{self.style.name('d')} FOR SYSTEM_TIME AS OF {self.column(x, 'ts')} AS {y} ON {self.column(x, 'k')} = {self.column(y, 'k')}"
                return f"SELECT {self.items([x, y])} FROM {self.source(draw.choice('sm'), x)} JOIN {table}{self.where([x, y])}"
            case 8:
                return f"SELECT DISTINCT {self.items([x])} FROM {self.source(draw.choice('sm'), x)}{self.where([x])}"
            case 9:
                branches = [
                    f"SELECT {self.column(x)}, {self.column(x)} FROM {self.source(draw.choice('st'), x)}{self.where([x])}"
                    for _ in range(2)
                ]
                return " UNION ALL ".join(self.style.shuffled(branches))
            case _:
                return self.aggregate(x)


def inserts(seeds, style):
    """A statement for each seed, and the settings that put their sinks at nodes."""
    statements = [f"INSERT INTO {style.name(f'q{seed}')} {Query(seed, style).sql()};\n" for seed in seeds]
    return statements, "".join(f"queries.{style.name(f'q{seed}')}.at = '{'ABCD'[seed % 4]}'\n" for seed in seeds)
