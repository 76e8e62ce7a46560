"""Real Flink, in this process and on loopback."""

import datetime
import json

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableDescriptor, TableEnvironment

START = datetime.datetime(2024, 1, 1)
SETTINGS = {
    "rest.bind-address": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "parallelism.default": "1",
    "table.local-time-zone": "UTC",
}


def environment(**settings):
    configuration = Configuration()
    for key, value in (SETTINGS | settings).items():
        configuration.set_string(key, value)
    return TableEnvironment.create(
        EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(configuration).build()
    )


def file_options(path):
    return f" WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv', 'csv.null-literal' = 'NULL')"


def write(table, path):
    def cells(row):
        time = (START + datetime.timedelta(milliseconds=row[-1])).isoformat(" ", "milliseconds")
        return ",".join(["NULL" if it is None else str(it) for it in row[:-1]] + [time])

    path.write_text("".join(cells(row) + "\n" for row in table.rows))


def with_tables(tables, folder):
    flink = environment()
    for table in tables:
        write(table, folder / f"{table.name}.csv")
        flink.execute_sql(table.ddl(file_options(folder / f"{table.name}.csv")))
    return flink


def changes(flink, queries, folder):
    """For each query, the rows that it puts out, with 1 if it adds the row and -1 if it retracts it."""
    job, paths = flink.create_statement_set(), {name: folder / "changes" / name for name in queries}
    for name, sql in queries.items():
        sink = TableDescriptor.for_connector("filesystem").option("path", str(paths[name])).format("debezium-json")
        job.add_insert(sink.build(), flink.sql_query(sql))
    job.execute().wait()

    def read(path):
        records = [json.loads(line) for part in path.glob("part-*") for line in part.read_text().splitlines()]
        return [(tuple((it["after"] or it["before"]).values()), 1 if it["op"] == "c" else -1) for it in records]

    return {name: read(path) for name, path in paths.items()}
