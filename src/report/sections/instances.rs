//! Every instance, with drawings of its plans.

use rayon::prelude::*;

use super::exhibits;
use crate::algo::pool::in_pool;
use crate::bench::row::Row;
use crate::report::cell::{Cell, cells};
use crate::report::document::{Block, Exhibit, Mark, Names, Table, explained};
use crate::report::question::{Certifier, Question, is_guess};
use crate::report::study::Study;
use crate::wording::{percent, seconds};

/// Of the page, for drawings. Further ones get pages of their own.
const DRAWING_BYTES: usize = 8 << 20;

pub fn blocks(study: &Study) -> (Vec<Block>, Vec<Exhibit>) {
    let mut exhibits = Vec::new();
    let mut addresses = Names::default();
    let mut bytes = 0;
    let headings = vec![
        "Instance",
        "Problem",
        "From",
        "Best cost",
        "It is the",
        "Proof",
        "Best heuristic",
        "Its excess",
        "Over the bound",
    ];
    let mut table = Table { name: "instances".into(), headings, rows: Vec::new(), marks: Vec::new() };
    let mut questions: Vec<_> = study.instances().collect();
    questions.sort_by_key(|question| question.runs.iter().all(|row| row.drawing.is_none()));
    let drawn: Vec<_> = in_pool(|| questions.par_iter().map(|question| exhibits::views(study, question)).collect());
    for (question, views) in questions.into_iter().zip(drawn) {
        let name = &question.sample().instance;
        bytes += views.iter().flat_map(|view| &view.plans).map(|plan| plan.svg.len()).sum::<usize>();
        let exhibit = (!views.is_empty()).then(|| Exhibit {
            address: addresses.claim(&format!("{} {}", question.problem, name.trim_end_matches(".json"))),
            title: format!("{name} as {}", question.problem),
            is_inline: bytes <= DRAWING_BYTES,
            views,
        });
        table.rows.push(table_row(study, question));
        table.marks.push(Mark { is_unproved: !question.is_proved(), link: exhibit.as_ref().map(Exhibit::link) });
        exhibits.extend(exhibit);
    }
    let text = if exhibits.is_empty() {
        "No run holds a drawing. streamgrid draw makes one from an instance and a plan."
    } else {
        "The instances that have drawings come first. An underlined name opens the best plan on its network, beside that \
         of any heuristic, with their differences marked. A wider arrow carries more."
    };
    (explained(text, (!table.rows.is_empty()).then_some(Block::Table(table))), exhibits)
}

fn proof(study: &Study, question: &Question) -> String {
    match question.certified_by {
        None => claim(study, question),
        Some(Certifier::Library) => format!("{}, certified by the library", claim(study, question)),
        Some(Certifier::Run) if question.proof().is_some() => format!("{}, certified", claim(study, question)),
        // The certificate of a solver's bound went further than the solver.
        Some(Certifier::Run) if question.is_infeasible => "certified infeasible".into(),
        Some(Certifier::Run) => "certified optimal".into(),
    }
}

fn claim(study: &Study, question: &Question) -> String {
    if question.contradicted {
        "contradicted".into()
    } else if let Some(Row { summary, .. }) = question.proof() {
        format!("{} by {} in {}", summary.status.name(), study.label(&summary.solver), seconds(summary.seconds))
    } else if question.optimum.is_some() {
        "a stored optimum".into()
    } else if question.is_infeasible {
        "stored as infeasible".into()
    } else if let (Some(cost), Some(bound)) = (question.cost, question.bound)
        && cost > 0.0
    {
        format!("a bound is within {}", percent(1.0 - bound / cost))
    } else {
        "none".into()
    }
}

fn table_row(study: &Study, question: &Question) -> Vec<Cell> {
    let guesses = question.rows.iter().filter(|row| is_guess(row)).filter_map(|row| Some((row.summary.cost?, row)));
    let guess = guesses.min_by(|(a, _), (b, _)| a.total_cmp(b));
    let judged = guess.map(|(cost, _)| cost).zip(question.reference);
    let unproved = judged.filter(|(_, reference)| !reference.is_optimum);
    let mut from = question.sources().join(", ");
    if let Some(first) = question.repeats {
        from += &format!("; equal to {}", first.instance);
    }
    cells![
        question.sample().instance.as_str(),
        question.problem,
        from,
        Cell::number(question.reference.map(|reference| reference.cost), 6),
        question.reference.map(|reference| reference.name().to_owned()),
        proof(study, question),
        guess.map(|(_, row)| study.label(&row.summary.solver)),
        Cell::share(judged.map(|(cost, reference)| reference.excess(cost))),
        Cell::share(unproved.map(|(cost, reference)| reference.excess_over_bound(cost))),
    ]
}
