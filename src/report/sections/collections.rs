//! Instances from files, and workloads on networks from files, one by one.

use crate::report::document::{Block, Table};
use crate::report::numbers::{NONE, figure, or_none, percent, seconds};
use crate::report::study::{Question, Study, grouped};

const LISTED: usize = 300;

fn is_real(question: &&Question) -> bool {
    question.rows[0].setting.collection.is_some() || question.origin().is_none_or(|origin| origin.network.is_some())
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (collection, questions) in grouped(study.questions.iter().filter(is_real), |question| question.source()) {
        let proved =
            questions.iter().filter(|it| it.rows.iter().any(|row| row.is_proved()) && !it.contradicted).count();
        let published: Vec<_> = questions.iter().filter(|it| it.rows[0].setting.published.is_some()).collect();
        let mut text = format!("{proved} of {} proved.", questions.len());
        if !published.is_empty() {
            let matched = published.iter().filter(|it| it.optimum.is_some()).count();
            text +=
                &format!(" Of the {} with a published optimum, {matched} were proved at that figure.", published.len());
        }
        if questions.len() > LISTED {
            text += &format!(" The first {LISTED} are listed; results.jsonl has all.");
        }
        let headings = &["Instance", "Problem", ">Best cost", "Proof", ">Published", "Best heuristic", ">Its excess"];
        let rows = questions.into_iter().take(LISTED).map(table_row).collect();
        blocks.extend([
            Block::Subsection(collection.into()),
            Block::Text(text),
            Block::Table(Table { headings, rows }),
        ]);
    }
    blocks
}

fn table_row(question: &Question) -> Vec<String> {
    let plans = || question.rows.iter().filter_map(|row| Some((row.summary.cost?, row)));
    let best = plans().map(|plan| plan.0).reduce(f64::min);
    let fastest = question
        .rows
        .iter()
        .filter(|row| row.is_proved())
        .min_by(|a, b| a.summary.seconds.total_cmp(&b.summary.seconds));
    let bound = question.rows.iter().filter_map(|row| row.summary.bound).reduce(f64::max);
    let proof = match (fastest, best.zip(bound)) {
        _ if question.contradicted => "contradicted".into(),
        (Some(row), _) => {
            format!("{} by {} in {}", row.summary.status.name(), row.summary.solver, seconds(row.summary.seconds))
        }
        (None, Some((cost, bound))) if cost > 0.0 => format!("none; a bound is within {}", percent(1.0 - bound / cost)),
        _ => "none".into(),
    };
    let heuristic = plans().filter(|plan| plan.1.is_heuristic()).min_by(|a, b| a.0.total_cmp(&b.0));
    let excess =
        heuristic.zip(question.optimum.filter(|&optimum| optimum > 0.0)).map(|(plan, optimum)| plan.0 / optimum - 1.0);
    let [best, published] =
        [best, question.rows[0].setting.published].map(|cost| or_none(cost, |cost| figure(cost, 6)));
    let name = heuristic.map_or(NONE.into(), |plan| plan.1.summary.solver.clone());
    vec![
        question.rows[0].instance.clone(),
        question.problem.to_string(),
        best,
        proof,
        published,
        name,
        or_none(excess, percent),
    ]
}
