//! How much of each named collection of instances was proved.

use crate::report::document::{Block, Table};
use crate::report::numbers::{largest, or_none, seconds};
use crate::report::study::{Question, Study, grouped};

pub fn blocks(study: &Study) -> Vec<Block> {
    let collected = study.questions.iter().filter(|question| question.rows[0].setting.collection.is_some());
    let row = |((collection, problem), questions): ((&str, crate::Problem), Vec<&Question>)| {
        let fastest = |it: &&Question| {
            it.rows.iter().filter(|row| row.is_proved()).map(|row| row.summary.seconds).reduce(f64::min)
        };
        let times: Vec<_> = questions.iter().filter(|it| !it.contradicted).filter_map(fastest).collect();
        let published: Vec<_> = questions.iter().filter(|it| it.rows[0].setting.published.is_some()).collect();
        let matched = published.iter().filter(|it| it.optimum.is_some()).count();
        let matched = or_none(published.first(), |_| format!("{matched} of {}", published.len()));
        vec![
            collection.into(),
            problem.to_string(),
            questions.len().to_string(),
            times.len().to_string(),
            or_none(largest(&times), seconds),
            matched,
        ]
    };
    let mut groups = grouped(collected, |question| (question.source(), question.problem));
    groups.sort_by_key(|group| group.0);
    let headings = &[
        "Collection",
        "Problem",
        ">Instances",
        ">Proved in these runs",
        ">Slowest proof",
        ">Published optima matched",
    ];
    Vec::from_iter(
        (!groups.is_empty()).then(|| Block::Table(Table { headings, rows: groups.into_iter().map(row).collect() })),
    )
}
