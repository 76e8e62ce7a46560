"""Flink tables with the rows that break a careless plan: NULLs, unlike types, values outside their stated ranges, rows out
of order or late, sources whose times are far apart, and changelogs."""

import datetime
from dataclasses import dataclass

START = datetime.datetime(2024, 1, 1, 23, 59)
DELAY = 4
LATE_BY = [300_000, 13_000, 27_000]
COLUMNS = {
    "a": {"k": "INT", "n": "INT", "m": "BIGINT", "p": "DECIMAL(10, 2)", "s": "STRING", "x": "DOUBLE", "d": "DATE"}
    | {"r": "ROW<qty INT, tagName STRING>", "l": "ARRAY<INT>"},
    "b": {"k": "BIGINT", "n": "BIGINT", "m": "SMALLINT", "p": "DECIMAL(24, 9)", "s": "VARCHAR(8)", "x": "FLOAT"}
    | {"d": "DATE", "r": "ROW<qty INT, tagName STRING>", "l": "ARRAY<INT>"},
    "late": {"k": "INT", "n": "INT", "p": "DECIMAL(10, 2)", "s": "STRING"},
    "changes": {"k": "INT", "n": "INT", "p": "DECIMAL(10, 2)", "s": "STRING"},
    "versions": {"k": "INT", "n": "INT", "s": "STRING"},
}
CHANGELOGS = ("changes", "versions")


def options(name, form):
    """Files stand in for Kafka. Whoever runs a script puts a folder for `DATA`."""
    return f"WITH ('connector' = 'filesystem', 'path' = 'DATA/{name}', 'format' = '{form}')"


def value(draw, column, kind):
    if draw.random() < 0.12:
        return None
    match kind.split("(")[0].split("<")[0]:
        case _ if column == "k":
            return draw.randrange(4)
        case "INT" | "BIGINT":
            return draw.choice([*range(-2, 12), 40, 2_000_000_000])
        case "SMALLINT":
            return draw.choice([*range(-2, 12), 30_000])
        case "DECIMAL":
            return draw.randrange(-200, 1500) / (100 if kind.endswith("2)") else 128)
        case "DOUBLE" | "FLOAT":
            # Sums of these are exact in any order.
            return draw.randrange(-8, 100) / 8
        case "DATE":
            return f"2024-01-{draw.randrange(28, 32)}"
        case "ROW":
            return {"qty": value(draw, "qty", "INT"), "tagName": value(draw, "tagName", "STRING")}
        case "ARRAY":
            return [draw.randrange(5) for _ in range(draw.randrange(3))]
    return draw.choice(["red", "green", "blue", "7", "12", "", "it's"])


@dataclass
class Table:
    name: str
    has_zone: bool

    @property
    def columns(self):
        time = "TIMESTAMP_LTZ(3)" if self.has_zone else "TIMESTAMP(3)"
        return COLUMNS[self.name] | ({} if self.name == "changes" else {"ts": time})

    def ddl(self):
        entries = [f"{name} {kind}" for name, kind in self.columns.items()]
        if "ts" in self.columns:
            entries.append(f"WATERMARK FOR ts AS ts - INTERVAL '{DELAY}' SECOND")
        if self.name == "versions":
            entries.append("PRIMARY KEY (k) NOT ENFORCED")
        form = "debezium-json" if self.name in CHANGELOGS else "json"
        return f"CREATE TABLE {self.name} ({', '.join(entries)}) {options(self.name, form)}"

    def settings(self, draw):
        """The rows pass every range and list that is stated here."""
        return f"""[streams.{self.name}]
source = '{draw.choice("ABC")}'
rate = {draw.choice([5, 200, 4000])}
attributes.k = {{ type = 'int', min = 0, max = 2 }}
attributes.n = {{ type = 'int', min = 0, max = 9 }}
attributes.s = {{ type = 'text', values = ['red', 'green'] }}
"""

    def time(self, milliseconds):
        text = (START + datetime.timedelta(milliseconds=milliseconds)).isoformat(" ", "milliseconds")
        return text + "Z" * self.has_zone

    def times(self, draw):
        """No two are the same, in any table. `b` starts late and runs far ahead. A late row misses some windows, or all."""
        first, step = (20_000, 4000) if self.name == "b" else (0, 2000)
        own = list(COLUMNS).index(self.name)
        for place in range(45):
            is_late = self.name == "late" and place > 5 and draw.random() < 0.15
            behind = LATE_BY[place % len(LATE_BY)] if is_late else 1000 * draw.randrange(DELAY)
            yield first + place * step - behind + place * 10 + own

    def records(self, draw):
        """As lines of its format."""
        rows = [
            {name: self.time(at) if name == "ts" else value(draw, name, kind) for name, kind in self.columns.items()}
            for at in self.times(draw)
        ]
        if self.name == "changes":
            gone = draw.sample(rows, 15)
            return [{"after": row, "op": "c"} for row in rows] + [{"before": row, "op": "d"} for row in gone]
        if self.name == "versions":
            return list(updates(sorted(rows, key=lambda row: row["ts"])))
        return rows


def updates(rows):
    last = {}
    for row in (it for it in rows if it["k"] is not None):
        yield {"before": last.get(row["k"]), "after": row, "op": "u" if row["k"] in last else "c"}
        last[row["k"]] = row
