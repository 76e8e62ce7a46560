//! What the rows show, in a few sentences.

use super::classes::{self, TABLE_2};
use super::{joint, pairs, solvers};
use crate::bench::row::Ended;
use crate::problem::Problem;
use crate::report::document::Block;
use crate::report::scores::{Entry, ranking};
use crate::report::study::Study;
use crate::wording::{counted, figure, listed, percent, with_commas};

/// With heuristics for more problems than this, one sentence covers all.
const PROBLEMS_TOLD_APART: usize = 2;
const HEURISTICS_NAMED: usize = 4;

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut findings = Vec::new();
    findings.extend(reach(study));
    findings.extend(heuristics(study));
    findings.extend(joint::finding(study));
    findings.extend(solvers::finding(study));
    findings.extend(agreement(study));
    findings.push(endings(study));
    vec![Block::Heading("Findings".into()), Block::List(findings)]
}

fn reach(study: &Study) -> Option<String> {
    if !classes::has_table_2(study) {
        return None;
    }
    let mut easy = Vec::new();
    let mut hard = Vec::new();
    for (problem, _) in TABLE_2 {
        let Some(series) = classes::leading(study, problem) else { continue };
        let Some(reach) = series.reach() else { continue };
        let unit = &series.origin.unit;
        if classes::is_hard(problem) {
            hard.push(format!("{} {unit} for {problem}", with_commas(reach.size)));
        } else {
            easy.push((reach.size, unit));
        }
    }
    let (size, unit) = easy.into_iter().min()?;
    let mut finding = format!("The problems in P were proved optimal for {} {unit} or more.", with_commas(size));
    if !hard.is_empty() {
        finding += &format!(" The NP-hard ones reached {}.", listed(&hard));
    }
    Some(finding)
}

fn heuristics(study: &Study) -> Vec<String> {
    let mut rankings: Vec<_> = Problem::ALL.iter().map(|&problem| (problem, ranking(study.of(problem)))).collect();
    rankings.retain(|(_, entries)| entries.iter().any(|entry| entry.score.runs > 0));
    if rankings.len() <= PROBLEMS_TOLD_APART {
        return rankings.iter().map(|(problem, entries)| of_one_problem(study, *problem, entries)).collect();
    }
    Vec::from_iter(of_hard_problems(study, &rankings))
}

/// The best heuristic of a problem.
struct Leader {
    excess: f64,
    description: String,
}

fn of_hard_problems(study: &Study, rankings: &[(Problem, Vec<Entry>)]) -> Option<String> {
    let mut leaders = Vec::new();
    for (problem, entries) in rankings.iter().filter(|(problem, _)| classes::is_hard(*problem)) {
        let Some(best) = entries.iter().find(|entry| entry.attempts[0].rows[0].is_heuristic()) else { continue };
        let Some(excess) = best.score.mean() else { continue };
        let description = format!("{} ({} for {problem})", percent(excess), study.label(best.solver));
        leaders.push(Leader { excess, description });
    }
    let closest = leaders.iter().min_by(|a, b| a.excess.total_cmp(&b.excess))?;
    let furthest = leaders.iter().max_by(|a, b| a.excess.total_cmp(&b.excess))?;
    let range = if closest.excess == furthest.excess {
        format!("is {}", closest.description)
    } else {
        format!("ranges from {} to {}", closest.description, furthest.description)
    };
    Some(format!("On the NP-hard problems, the best heuristic's mean excess {range}."))
}

fn of_one_problem(study: &Study, problem: Problem, entries: &[Entry]) -> String {
    let describe = |Entry { solver, score, .. }: &Entry| {
        let result = match (score.mean(), score.caveat()) {
            (None, None) => "no optimum to compare with".into(),
            (None, Some(missed)) => missed,
            (Some(excess), None) => format!("{} above the optimum", percent(excess)),
            (Some(excess), Some(missed)) => format!("{missed}, and {} above the optimum in the rest", percent(excess)),
        };
        format!("{} ({result})", study.label(solver))
    };
    let named: Vec<_> = entries.iter().take(HEURISTICS_NAMED).map(describe).collect();
    let [first, second, ..] = entries else { return format!("For {problem}, the one heuristic is {}.", named[0]) };
    let duel = pairs::duel(study, problem, [first.solver, second.solver]);
    let mut finding = format!("For {problem}, the best heuristic is {}, then {}.", named[0], listed(&named[1..]));
    if duel.instances() > 0 {
        let chance = if duel.p_value < 1e-3 { "p < 0.001".into() } else { format!("p = {}", figure(duel.p_value, 2)) };
        finding += &format!(
            " Against the second, the first won on {}, tied on {} and lost on {} ({chance}).",
            counted(duel.wins, "instance"),
            with_commas(duel.ties),
            with_commas(duel.losses)
        );
    }
    finding
}

fn agreement(study: &Study) -> Option<String> {
    if !study.contradictions.is_empty() {
        return Some(format!(
            "The answers contradict each other on {}.",
            counted(study.contradictions.len(), "instance")
        ));
    }
    let agreed: usize = Problem::ALL.iter().map(|&problem| classes::agreement(study, problem).agreed).sum();
    (agreed > 0).then(|| {
        format!(
            "auto, the textbook ILP and brute force gave the same answer on each of the {} that all three proved.",
            counted(agreed, "small instance")
        )
    })
}

fn endings(study: &Study) -> String {
    let count = |ended: &[Ended]| match study.runs().filter(|row| ended.contains(&row.ended)).count() {
        0 => "none".into(),
        count => with_commas(count),
    };
    let runs = format!(
        "Of {}, {} reached a limit on time or memory, and {} crashed or gave a wrong answer.",
        counted(study.runs().count(), "run"),
        count(&[Ended::Timeout, Ended::Memory]),
        count(&[Ended::Crashed, Ended::Rejected]),
    );
    let proved = with_commas(study.instances().filter(|question| question.is_proved()).count());
    let certified = match study.instances().filter(|question| question.certified_by.is_some()).count() {
        _ if !study.has_certificates() => String::new(),
        0 => ", and certified for none".into(),
        count => format!(", and certified for {}", with_commas(count)),
    };
    match study.instances().count() {
        0 => runs,
        count => format!("{runs} The answer is proved for {proved} of {}{certified}.", counted(count, "instance")),
    }
}
