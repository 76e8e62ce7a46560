//! Every instance, with drawings of its plans.

use crate::bench::row::Row;
use crate::report::document::{Block, Exhibit, Table};
use crate::report::draw::Drawing;
use crate::report::numbers::{NONE, figure, or_none, percent, seconds};
use crate::report::study::{Question, Study, excess, grouped, is_guess};

/// Of the page, for drawings.
const DRAWING_BYTES: usize = 8 << 20;
const PANELS: usize = 8;

pub fn blocks(study: &Study) -> Vec<Block> {
    let questions: Vec<_> = study.questions.iter().chain(&study.worst).collect();
    let worst_excess =
        |question: &Question| question.rows.iter().filter_map(|row| question.excess(row)).fold(0.0, f64::max);
    let mut by_interest: Vec<_> = (0..questions.len()).collect();
    by_interest.sort_by_cached_key(|&at| std::cmp::Reverse(worst_excess(questions[at]).to_bits()));
    let (mut exhibits, mut numbers, mut bytes) = (Vec::new(), vec![None; questions.len()], 0);
    for at in by_interest {
        if let Some(exhibit) = (bytes < DRAWING_BYTES).then(|| exhibit(questions[at])).flatten() {
            (bytes, numbers[at]) = (bytes + exhibit.svgs.iter().map(String::len).sum::<usize>(), Some(exhibits.len()));
            exhibits.push(exhibit);
        }
    }
    let text = match (exhibits.len(), bytes < DRAWING_BYTES) {
        (0, _) => "No run holds a drawing. streamgrid draw makes one from an instance and a plan.".into(),
        (_, true) => {
            "A name in blue opens the plans on their network, with the best first. A wider arrow carries more.".into()
        }
        (count, false) => format!(
            "A name in blue opens the plans on their network. The page holds the {count} instances with the largest excess; streamgrid draw makes any other."
        ),
    };
    let headings = &["Instance", "Problem", "From", ">Best cost", "Proof", "Best heuristic", ">Its excess", "Over"];
    let table = Table { headings, rows: questions.iter().map(|question| table_row(question)).collect() };
    if questions.is_empty() {
        Vec::new()
    } else {
        vec![Block::Text(text), Block::Catalogue(table, numbers), Block::Gallery(exhibits)]
    }
}

/// The best plan, and each heuristic's beside it.
fn exhibit(question: &Question) -> Option<Exhibit> {
    let mut drawn: Vec<(f64, &Row, &Drawing)> =
        question.rows.iter().filter_map(|&row| Some((row.summary.cost?, row, row.drawing.as_ref()?))).collect();
    drawn.sort_by(|a, b| b.1.is_proved().cmp(&a.1.is_proved()).then(a.0.total_cmp(&b.0)));
    let (best, rest) = drawn.split_first()?;
    let guesses = grouped(rest.iter().filter(|it| is_guess(it.1)), |it| &it.1.summary.solver)
        .into_iter()
        .map(|solver| solver.1[0]);
    let shown: Vec<_> = std::iter::once(best).chain(guesses).take(PANELS).collect();
    let heaviest = shown.iter().map(|it| it.2.heaviest_flow()).fold(0.0, f32::max);
    let svg = |&&(cost, row, drawing): &&(f64, &Row, &Drawing)| {
        let verdict = question
            .excess(row)
            .map(|excess| if excess == 0.0 { ", optimal".into() } else { format!(", {} above", percent(excess)) });
        drawing.to_svg(&format!("{}: {}{}", row.summary.solver, figure(cost, 6), verdict.unwrap_or_default()), heaviest)
    };
    Some(Exhibit {
        title: format!("{} as {}", question.rows[0].instance, question.problem),
        svgs: shown.iter().map(svg).collect(),
    })
}

fn table_row(question: &Question) -> Vec<String> {
    let fastest = question
        .rows
        .iter()
        .filter(|row| row.is_proved())
        .min_by(|a, b| a.summary.seconds.total_cmp(&b.summary.seconds));
    let proof = match (fastest, question.cost.zip(question.bound)) {
        _ if question.contradicted => "contradicted".into(),
        (Some(row), _) => {
            format!("{} by {} in {}", row.summary.status.name(), row.summary.solver, seconds(row.summary.seconds))
        }
        _ if question.optimum.is_some() => "optimal in the library".into(),
        (None, Some((cost, bound))) if cost > 0.0 => format!("a bound is within {}", percent(1.0 - bound / cost)),
        _ => "none".into(),
    };
    let guesses = question.rows.iter().filter(|row| is_guess(row)).filter_map(|row| Some((row.summary.cost?, row)));
    let guess = guesses.min_by(|a, b| a.0.total_cmp(&b.0));
    let references = [(question.optimum, "the optimum"), (question.bound.filter(|&bound| bound > 0.0), "a bound")];
    let judged = guess.and_then(|guess| {
        references.into_iter().find_map(|(reference, name)| Some((excess(guess.0, reference?), name)))
    });
    vec![
        question.rows[0].instance.clone(),
        question.problem.to_string(),
        question.source().into(),
        or_none(question.cost, |cost| figure(cost, 6)),
        proof,
        or_none(guess, |guess| guess.1.summary.solver.clone()),
        or_none(judged, |it| percent(it.0)),
        judged.map_or(NONE, |it| it.1).into(),
    ]
}
