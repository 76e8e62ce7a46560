//! How much of each named collection of instances was proved.

use crate::problem::Problem;
use crate::report::cell::{Cell, cells};
use crate::report::document::Block;
use crate::report::statistics::largest;
use crate::report::study::{Study, by_source};

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut rows = Vec::new();
    for &problem in Problem::ALL {
        let collected = study.of(problem).filter(|question| !question.collections().is_empty());
        for (collection, questions) in by_source(collected, |question| question) {
            let times: Vec<_> = questions.iter().filter_map(|it| it.proof()).map(|row| row.summary.seconds).collect();
            let stated: Vec<_> =
                questions.iter().filter(|it| it.runs.iter().any(|row| row.setting.published.is_some())).collect();
            let matched = stated.iter().filter(|question| question.proof().is_some()).count();
            rows.push(cells![
                collection,
                problem,
                questions.len(),
                times.len(),
                Cell::seconds(largest(&times)),
                stated.len(),
                matched
            ]);
        }
    }
    rows.sort_by(|a, b| a[0].text.cmp(&b[0].text));
    let headings = [
        "Collection",
        "Problem",
        "Instances",
        "Proved in these runs",
        "Slowest proof",
        "With a stated optimum",
        "Proved to match it",
    ];
    Vec::from_iter(Block::table("collections", &headings, rows))
}
