//! Heuristics in the order of their scores. Only those that ran on the same instances are ranked together.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::counting::Tally;
use super::question::{Question, source_names};
use super::scores::{Attempt, Score};
use super::study::Study;
use crate::algo::grouping::grouped;
use crate::problem::Problem;

/// A solver's attempts, and their score.
pub struct Entry<'a> {
    pub solver: &'a str,
    pub attempts: Vec<Attempt<'a>>,
    pub score: Score,
}

impl Entry<'_> {
    /// Whether the solver is exact on other instances.
    pub fn is_conditional(&self) -> bool {
        self.attempts[0].rows[0].is_conditional()
    }
}

/// A group of instances, on each of which the same heuristics ran.
pub struct Ranking<'a> {
    /// From 1, within its problem.
    pub number: usize,
    pub tally: Tally,
    /// The families and collections of the instances.
    pub sources: String,
    /// The best first.
    pub entries: Vec<Entry<'a>>,
}

fn entries<'a>(attempts: impl Iterator<Item = Attempt<'a>>) -> Vec<Entry<'a>> {
    let by_solver = grouped(attempts, |attempt| attempt.solver).into_iter();
    let mut entries: Vec<_> =
        by_solver.map(|(solver, attempts)| Entry { solver, score: Score::of(&attempts), attempts }).collect();
    entries.sort_by(|a, b| a.score.compare(&b.score));
    entries
}

/// Each instance with a known plan is in one group. The first has the most heuristics, and then the most instances.
pub fn rankings<'a>(study: &'a Study, problem: Problem) -> Vec<Ranking<'a>> {
    let heuristics = |question: &&'a Question| BTreeSet::from_iter(Attempt::guesses(question).map(|it| it.solver));
    let mut groups = grouped(study.counted(problem), heuristics);
    groups.retain(|(heuristics, _)| !heuristics.is_empty());
    groups.sort_by_key(|(heuristics, questions)| Reverse((heuristics.len(), questions.len())));
    let mut rankings = Vec::new();
    for ((_, questions), number) in groups.into_iter().zip(1..) {
        rankings.push(Ranking {
            number,
            tally: Tally::of(questions.iter().copied()),
            sources: source_names(&questions),
            entries: entries(questions.into_iter().flat_map(Attempt::guesses)),
        });
    }
    rankings
}

/// The first of `rankings`, and each later one that brings a further heuristic, or an unproved instance. Those are the
/// hard ones, which a summary must not drop.
pub fn leading<'r, 'a>(rankings: &'r [Ranking<'a>]) -> Vec<&'r Ranking<'a>> {
    let mut seen = BTreeSet::new();
    let mut leading = Vec::new();
    for ranking in rankings {
        let before = seen.len();
        seen.extend(ranking.entries.iter().map(|entry| entry.solver));
        if seen.len() > before || !ranking.tally.is_all_proved() {
            leading.push(ranking);
        }
    }
    leading
}

/// Each solver that is exact under a condition, on the instances where it was.
pub fn where_exact<'a>(study: &'a Study, problem: Problem) -> Vec<Entry<'a>> {
    let is_exact = |attempt: &Attempt| attempt.rows.iter().all(|row| row.is_conditional() && row.is_proved());
    entries(study.counted(problem).flat_map(Attempt::all).filter(is_exact))
}
