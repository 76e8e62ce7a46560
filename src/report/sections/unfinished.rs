//! The runs that reached a limit, and those that were never made.

use crate::bench::row::{Ended, Row};
use crate::bench::setup::Missing;
use crate::report::cell::{Cell, cells};
use crate::report::document::{Block, explained};
use crate::report::study::Study;

pub fn blocks(study: &Study) -> Vec<Block> {
    let stopped = |ended: Ended| study.shown_runs().filter(move |row| row.ended == ended);
    let row = |row: &Row, limit: Cell| {
        let run = &row.summary;
        cells![
            row.instance.as_str(),
            run.problem,
            study.label(&run.solver),
            limit,
            Cell::seconds(run.seconds),
            Cell::number(run.cost, 6),
            Cell::share(run.gap),
        ]
    };
    let table = |name: &str, limit: &'static str, rows| {
        Block::table(name, &["Instance", "Problem", "Solver", limit, "Ran for", "Its cost", "Proven gap"], rows)
    };
    let timed_out = stopped(Ended::Timeout).map(|run| row(run, Cell::seconds(run.setting.time_limit)));
    let too_large = stopped(Ended::Memory).map(|run| row(run, Cell::mebibytes(run.setting.memory_limit, 4)));
    let missing = |run: &Missing| cells![run.instance.as_str(), run.problem, study.label(&run.solver)];
    let parts = [
        explained(
            "These runs reached their time limit. The proven gap is (cost − bound) / cost: the most that a better plan could save.",
            table("timed out", "Time limit", timed_out.collect()),
        ),
        explained(
            "These runs reached their memory limit.",
            table("out of memory", "Limit in MiB", too_large.collect()),
        ),
        explained(
            "The suite asks for these runs, and the results lack them. Of a frontier series, only those that are sure to be made are listed.",
            Block::table(
                "missing runs",
                &["Instance", "Problem", "Solver"],
                study.missing.iter().map(missing).collect(),
            ),
        ),
    ];
    parts.into_iter().flatten().collect()
}
