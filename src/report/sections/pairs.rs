//! Two solvers at a time, on the instances that both ran on.

use std::collections::BTreeSet;

use crate::algo::grouping::distinct;
use crate::bench::report_options::means;
use crate::problem::Problem;
use crate::report::cell::{Cell, cells};
use crate::report::document::{Block, explained};
use crate::report::ranking::rankings;
use crate::report::scores::{Attempt, Duel};
use crate::report::statistics::holm;
use crate::report::study::Study;

/// Of more heuristics than this, only the best is paired with the others.
const ALL_PAIRED: usize = 10;

pub fn duel(study: &Study, problem: Problem, solvers: [&str; 2]) -> Duel {
    Duel::of(study.counted(problem).filter_map(|question| {
        let [first, second] = solvers.map(|solver| Attempt::by(question, solver));
        Some([first?.cost(), second?.cost()])
    }))
}

/// The heuristics, with the one that ranks higher first.
fn ranked_pairs<'a>(study: &'a Study, problem: Problem) -> Vec<[&'a str; 2]> {
    let ranked =
        distinct(rankings(study, problem).iter().flat_map(|ranking| &ranking.entries).map(|entry| entry.solver));
    let leaders = if ranked.len() > ALL_PAIRED { 1 } else { ranked.len() };
    let mut pairs = Vec::new();
    for (place, &better) in ranked[..leaders].iter().enumerate() {
        pairs.extend(ranked[place + 1..].iter().map(|&worse| [better, worse]));
    }
    pairs
}

/// Those that the options name.
fn chosen_pairs<'a>(study: &'a Study, problem: Problem) -> Vec<[&'a str; 2]> {
    let runs = study.of(problem).flat_map(|question| &question.runs);
    let entrants: BTreeSet<_> = runs.map(|row| row.summary.solver.as_str()).collect();
    let mut pairs = Vec::new();
    for [first, second] in &study.options.pairs {
        for &one in entrants.iter().filter(|entrant| means(first, entrant)) {
            for &other in entrants.iter().filter(|&&entrant| means(second, entrant) && entrant != one) {
                if !pairs.contains(&[one, other]) && !pairs.contains(&[other, one]) {
                    pairs.push([one, other]);
                }
            }
        }
    }
    pairs
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut blocks = Vec::new();
    for &problem in Problem::ALL {
        let pairs =
            if study.options.pairs.is_empty() { ranked_pairs(study, problem) } else { chosen_pairs(study, problem) };
        let mut duels: Vec<_> = pairs.into_iter().map(|pair| (pair, duel(study, problem, pair))).collect();
        duels.retain(|(_, duel)| duel.instances() > 0);
        let corrected = holm(&duels.iter().map(|(_, duel)| duel.p_value).collect::<Vec<_>>());
        let row = |(([first, second], duel), corrected): (&([&str; 2], Duel), f64)| {
            cells![
                study.label(first),
                study.label(second),
                duel.instances(),
                duel.wins,
                duel.ties,
                duel.losses,
                Cell::number(duel.cost_ratio, 4),
                Cell::number(duel.p_value, 2),
                Cell::number(corrected, 2),
            ]
        };
        let headings = ["Solver", "Against", "Instances", "Wins", "Ties", "Losses", "Cost ratio", "p", "Holm's p"];
        let rows = duels.iter().zip(corrected).map(row).collect();
        if let Some(table) = Block::table(format!("paired {problem}"), &headings, rows) {
            blocks.extend([Block::Heading(problem.to_string()), table]);
        }
    }
    let text = "A pair is compared on all instances that both ran on, in any group. A solver wins an instance if its plan is cheaper, \
                or if only it finds a plan. The cost ratio is the geometric mean of its cost over the other's, where both have a plan. \
                p is the chance of so lopsided a result between equal solvers, by Wilcoxon's signed-rank test, in which a missing plan \
                is the largest loss. Holm's p allows for the number of pairs in the table.";
    explained(text, blocks)
}
