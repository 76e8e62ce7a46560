"""Queries of each kind of operator, whose rows are counted on Flink and estimated by us."""

from support import ROOT, Table

SECONDS = 1200
FIXTURE = ROOT / "tests" / "sql" / "flink_counts.json"
# An unbounded DISTINCT keeps its state for the whole run.
SETTINGS = f"[defaults]\nhorizon = {SECONDS}\n"


def tables():
    kinds = {"view": 7, "cart": 2, "buy": 1}
    return [
        Table("s", 20, {"k": range(100), "a": range(10), "kind": kinds}),
        Table("t", 20, {"k": range(100), "a": range(10), "kind": kinds}),
        Table("u", 8, {"k": range(50, 250), "a": range(10), "kind": kinds}),
        Table("d", 0.5, {"k": range(100), "tier": range(4)}, key="k"),
    ]


def seconds(count):
    return f"INTERVAL '{count}' SECOND"


def window(kind, table, *lengths):
    return f"TABLE({kind}(TABLE {table}, DESCRIPTOR(ts), {', '.join(map(seconds, lengths))}))"


def near(a, b, before, after):
    return f"{a}.k = {b}.k AND {b}.ts BETWEEN {a}.ts - {seconds(before)} AND {a}.ts + {seconds(after)}"


def count(keys, source, rest=""):
    return f"SELECT {keys}, window_start, window_end, COUNT(*) AS n FROM {source} {rest} GROUP BY {keys}, window_start, window_end"


VIEWS = [
    "CREATE VIEW both_regions AS SELECT k, a, ts FROM s UNION ALL SELECT k, a, ts FROM u",
    f"CREATE VIEW pairs AS SELECT s.k, s.a, s.ts FROM s JOIN t ON {near('s', 't', 1, 1)}",
    f"CREATE VIEW by_ten AS SELECT k, window_time AS ts, COUNT(*) AS n FROM {window('TUMBLE', 's', 10)} GROUP BY k, window_start, window_end, window_time",
]
TUMBLE_S, TUMBLE_T = window("TUMBLE", "s", 10), window("TUMBLE", "t", 10)
SAME_WINDOW = "l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end"
QUERIES = {
    "project": "SELECT k, a + 1 FROM s",
    "filter": "SELECT * FROM s WHERE k < 15",
    "filter_of_texts": "SELECT * FROM s WHERE kind IN ('cart', 'buy') OR NOT a BETWEEN 1 AND 8",
    "filter_of_union": "SELECT * FROM both_regions WHERE k >= 80",
    "interval_join": f"SELECT s.a, t.a FROM s JOIN t ON {near('s', 't', 0, 5)}",
    "filtered_interval_join": f"SELECT s.a FROM s JOIN u ON {near('s', 'u', 10, 20)} WHERE s.kind = 'cart' AND u.k < 90",
    "three_way_join": f"SELECT s.a FROM s JOIN t ON {near('s', 't', 2, 2)} JOIN u ON {near('s', 'u', 0, 30)}",
    "left_join": f"SELECT s.a, t.a FROM s LEFT JOIN t ON {near('s', 't', 0, 3)}",
    "full_join": f"SELECT s.a, t.a FROM s FULL JOIN t ON {near('s', 't', 1, 1)}",
    "window_join": f"SELECT l.a, r.a FROM (SELECT * FROM {TUMBLE_S}) l JOIN (SELECT * FROM {TUMBLE_T}) r ON {SAME_WINDOW}",
    "join_of_aggregates": f"SELECT l.n, r.n FROM ({count('k', TUMBLE_S)}) l JOIN ({count('k', TUMBLE_T)}) r ON {SAME_WINDOW}",
    "lookup": "SELECT u.a, d.tier FROM u JOIN d FOR SYSTEM_TIME AS OF u.ts ON u.k = d.k",
    "filtered_lookup": "SELECT s.a FROM s JOIN d FOR SYSTEM_TIME AS OF s.ts ON s.k = d.k WHERE d.tier <> 0",
    "rows_of_hop": f"SELECT k, window_start FROM {window('HOP', 's', 2, 10)}",
    "rows_of_cumulate": f"SELECT k, window_end FROM {window('CUMULATE', 's', 2, 10)}",
    "tumble": count("k", TUMBLE_S),
    "tumble_by_two_keys": count("k, kind", TUMBLE_S),
    "tumble_of_filter": count("k", TUMBLE_S, "WHERE kind = 'cart' AND k > 29"),
    "tumble_of_union": count("k", window("TUMBLE", "both_regions", 10)),
    "tumble_of_join": count("a", window("TUMBLE", "pairs", 2)),
    "tumble_in_group_by": f"SELECT a, SUM(k) FROM s GROUP BY a, TUMBLE(ts, {seconds(1)})",
    "hop": count("k", window("HOP", "s", 2, 6)),
    "cumulate": count("k", window("CUMULATE", "s", 2, 10)),
    "session": f"SELECT k, COUNT(*) FROM s GROUP BY k, SESSION(ts, {seconds(4)})",
    "roll_up": count("k", window("TUMBLE", "by_ten", 30)),
    "running_over_tumble": f"SELECT a, COUNT(*) FROM {TUMBLE_S} GROUP BY a",
    "running_over_hop": f"SELECT a, window_end, COUNT(*) FROM {window('HOP', 's', 5, 10)} GROUP BY a, window_end",
    "running": "SELECT k, COUNT(*) FROM s WHERE a < 5 GROUP BY k",
    "over": "SELECT k, SUM(a) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) FROM s",
    "distinct": "SELECT DISTINCT k, a, kind FROM u",
    "distinct_in_window": f"SELECT DISTINCT k, window_start, window_end FROM {TUMBLE_S}",
}
