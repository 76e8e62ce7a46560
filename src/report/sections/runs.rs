//! How every run ended, and how it was measured.

use std::collections::BTreeSet;

use crate::bench::row::{Ended, Row};
use crate::engine::Status;
use crate::report::document::{Block, Table};
use crate::report::fit::{FEWEST_SIZES, SHORTEST_FITTED};
use crate::report::numbers::{figure, or_none, seconds, whole};
use crate::report::study::{Study, grouped};

fn distinct(rows: &[Row], describe: impl Fn(&Row) -> Option<String>) -> String {
    let found: Vec<_> = rows.iter().filter_map(describe).collect::<BTreeSet<_>>().into_iter().collect();
    if found.is_empty() { "not recorded".into() } else { found.join(" or ") }
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let rows = study.rows;
    let machine = distinct(rows, |row| {
        let it = row.setting.machine.as_ref()?;
        Some(format!(
            "{}, {} cores, {}; streamgrid {} with HiGHS {}",
            it.processor, it.cores, it.system, it.streamgrid, it.highs
        ))
    });
    let setting = format!(
        "{} runs, each in a process of its own. Machine: {machine}. Threads: {}. Time limit: {}. A time is wall time in the solver, \
         with model building, and without reading or checking. Every cost is the checker's figure.",
        whole(rows.len()),
        distinct(rows, |row| row.setting.threads.map(|threads| threads.to_string())),
        distinct(rows, |row| row.setting.time_limit.map(seconds)),
    );
    let fitting = format!(
        "Both growth laws are fitted to the logarithm of time by maximum likelihood, with each time-out as a time that is only \
         known to be longer. They use the sizes from which on the median is at least {}, and need proofs at {FEWEST_SIZES} such sizes. An \
         interval is that of the exponent, the base or the doubling size, from the likelihood's profile. One law is called the \
         better only if it is about twenty times as likely. In a frontier series, a solver is not run past its first instance \
         without a proof. Where a run was made again, with other limits or a changed program, the latest counts, except in this table.",
        seconds(SHORTEST_FITTED)
    );
    let mut by_solver = grouped(rows, |row| (row.summary.problem, &row.summary.solver));
    by_solver.sort_by_key(|solver| solver.0.0);
    let table_row = |((problem, solver), rows): ((crate::Problem, &String), Vec<&Row>)| {
        let count = |matches: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| matches(row)).count().to_string();
        let unproved = |row: &Row, ended: &[Ended]| !row.is_proved() && ended.contains(&row.ended);
        let peak = rows.iter().filter_map(|row| row.peak_memory).max();
        vec![
            problem.to_string(),
            solver.clone(),
            rows.len().to_string(),
            count(&Row::is_proved),
            count(&|row| unproved(row, &[Ended::Finished]) && row.summary.status == Status::Feasible),
            count(&|row| unproved(row, &[Ended::Finished]) && row.summary.status == Status::Unknown),
            count(&|row| unproved(row, &[Ended::Timeout])),
            count(&|row| unproved(row, &[Ended::Memory])),
            count(&|row| unproved(row, &[Ended::Crashed, Ended::Rejected])),
            or_none(rows.iter().filter_map(|row| row.cpu_seconds).reduce(|a, b| a + b), seconds),
            or_none(peak, |bytes| figure(bytes as f64 / 1_048_576.0, 3)),
        ]
    };
    let headings = &[
        "Problem",
        "Solver",
        ">Runs",
        ">Proved",
        ">Plan only",
        ">No answer",
        ">Time-out",
        ">Out of memory",
        ">Failed",
        ">CPU time",
        ">Peak MiB",
    ];
    vec![
        Block::Text(setting),
        Block::Text(fitting),
        Block::Table(Table { headings, rows: by_solver.into_iter().map(table_row).collect() }),
    ]
}
