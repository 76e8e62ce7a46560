//! Every instance, with drawings of its plans.

use crate::algo::grouping::grouped;
use crate::bench::row::Row;
use crate::draw::{Drawing, Panel, Picture};
use crate::model::statement::QueryKind;
use crate::report::cell::{Cell, cells};
use crate::report::document::{Block, Exhibit, Mark, Names, Table, explained};
use crate::report::question::{Certifier, Question, excess, is_guess};
use crate::report::study::Study;
use crate::wording::{figure, percent, seconds};

/// Of the page, for drawings. Further ones get pages of their own.
const DRAWING_BYTES: usize = 8 << 20;
/// Of one instance, at most so many plans are drawn.
const PANELS: usize = 8;

pub fn blocks(study: &Study) -> (Vec<Block>, Vec<Exhibit>) {
    let mut exhibits = Vec::new();
    let mut addresses = Names::default();
    let mut bytes = 0;
    let headings = vec!["Instance", "Problem", "From", "Best cost", "Proof", "Best heuristic", "Its excess", "Over"];
    let mut table = Table { name: "instances".into(), headings, rows: Vec::new(), marks: Vec::new() };
    let mut questions: Vec<_> = study.instances().collect();
    questions.sort_by_key(|question| question.runs.iter().all(|row| row.drawing.is_none()));
    for question in questions {
        let name = &question.sample().instance;
        let svgs = drawings(study, question);
        bytes += svgs.iter().map(String::len).sum::<usize>();
        let exhibit = (!svgs.is_empty()).then(|| Exhibit {
            address: addresses.claim(&format!("{} {}", question.problem, name.trim_end_matches(".json"))),
            title: format!("{name} as {}", question.problem),
            is_inline: bytes <= DRAWING_BYTES,
            svgs,
        });
        table.rows.push(table_row(study, question));
        table.marks.push(Mark { is_unproved: !question.is_proved(), link: exhibit.as_ref().map(Exhibit::link) });
        exhibits.extend(exhibit);
    }
    let text = if exhibits.is_empty() {
        "No run holds a drawing. streamgrid draw makes one from an instance and a plan."
    } else {
        "The instances that have drawings come first. An underlined name opens the instance's plans on their network, with the best first. Where it differs from the worst is marked. A wider arrow carries more."
    };
    (explained(text, (!table.rows.is_empty()).then_some(Block::Table(table))), exhibits)
}

/// A plan whose row holds a drawing.
#[derive(Clone, Copy)]
struct Drawn<'a> {
    row: &'a Row,
    cost: f64,
    drawing: &'a Drawing,
}

/// The best plan, and then the best of each heuristic.
fn shown_plans<'a>(study: &Study, question: &Question<'a>) -> Vec<Drawn<'a>> {
    let drawn = |&row: &&'a Row| Some(Drawn { row, cost: row.summary.cost?, drawing: row.drawing.as_ref()? });
    let mut plans: Vec<_> = question.runs.iter().filter_map(drawn).collect();
    plans.sort_by(|a, b| b.row.is_proved().cmp(&a.row.is_proved()).then(a.cost.total_cmp(&b.cost)));
    let Some((best, rest)) = plans.split_first() else { return Vec::new() };
    let guesses = rest.iter().filter(|plan| is_guess(plan.row) && study.options.shows(&plan.row.summary.solver));
    let guesses = grouped(guesses, |plan| &plan.row.summary.solver).into_iter().map(|(_, seeds)| seeds[0]);
    std::iter::once(best).chain(guesses).take(PANELS).copied().collect()
}

fn title(study: &Study, question: &Question, plan: &Drawn) -> String {
    let verdict = match question.excess(plan.row) {
        Some(0.0) => ", optimal".into(),
        Some(excess) => format!(", {} above", percent(excess)),
        None => String::new(),
    };
    format!("{}: {}{verdict}", study.label(&plan.row.summary.solver), figure(plan.cost, 6))
}

fn drawings(study: &Study, question: &Question) -> Vec<String> {
    let plans = shown_plans(study, question);
    let heaviest = plans.iter().map(|plan| plan.drawing.heaviest_flow()).fold(0.0, f32::max);
    let titles: Vec<_> = plans.iter().map(|plan| title(study, question, plan)).collect();
    let panels: Vec<_> =
        plans.iter().zip(&titles).map(|(plan, title)| Panel { drawing: plan.drawing, title }).collect();
    let mut svgs = Vec::new();
    let mut alone = &panels[..];
    // The best plan and the worst go side by side, with their differences marked.
    if let [best, between @ .., worst] = alone
        && let Ok(picture) = Picture::of_network(&[*best, *worst], None, heaviest)
    {
        svgs.push(picture.to_svg());
        alone = between;
    }
    svgs.extend(alone.iter().map(|panel| panel.drawing.to_svg(panel.title, heaviest)));
    let has_operators = matches!(question.problem.kind(), QueryKind::Join | QueryKind::Any);
    if has_operators
        && let Some(&best) = panels.first()
        && let Ok(picture) = Picture::of_operators(&[best], &[])
    {
        svgs.push(picture.to_svg());
    }
    svgs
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
    let references = [(question.optimum, "the optimum"), (question.bound.filter(|&bound| bound > 0.0), "a bound")];
    let judged = guess.and_then(|(cost, _)| {
        references.into_iter().find_map(|(reference, name)| Some((excess(cost, reference?), name)))
    });
    cells![
        question.sample().instance.as_str(),
        question.problem,
        question.sources().join(", "),
        Cell::number(question.cost, 6),
        proof(study, question),
        guess.map(|(_, row)| study.label(&row.summary.solver)),
        Cell::share(judged.map(|(excess, _)| excess)),
        judged.map(|(_, reference)| reference.to_owned()),
    ]
}
