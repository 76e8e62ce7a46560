//! What the rows show, in sentences.

use crate::bench::row::Ended;
use crate::problem::Problem;
use crate::report::document::Block;
use crate::report::numbers::{counted, mean, percent, whole};
use crate::report::study::{Study, grouped, is_guess};

const NAMED: usize = 6;
const MEANS: &str = "A mean excess here is the geometric mean of cost / optimum, less one, on that many runs. Solvers did not all run on \
    the same instances, and one that is exact under a condition counts only where the condition fails.";

pub fn blocks(study: &Study) -> Vec<Block> {
    let count = |ended: &[Ended]| study.rows.iter().filter(|row| ended.contains(&row.ended)).count();
    let cross_checked = study
        .questions
        .iter()
        .filter(|it| it.bound.is_some() && (it.rows.len() > 1 || it.rows[0].setting.known.is_some()));
    let agreement = match (study.contradictions.len(), cross_checked.count()) {
        (0, 0) => String::new(),
        (0, checked) => {
            format!(" No bound is above another solver's plan, on the {} with both.", counted(checked, "instance"))
        }
        (contradicted, _) => format!(" The answers contradict each other on {}.", counted(contradicted, "instance")),
    };
    let overview = format!(
        "Of {}, {} reached the time limit, {} the memory limit, and {} crashed or gave a wrong answer.{agreement}",
        counted(study.rows.len(), "run"),
        whole(count(&[Ended::Timeout])),
        whole(count(&[Ended::Memory])),
        whole(count(&[Ended::Crashed, Ended::Rejected])),
    );
    [Block::List(
        std::iter::once(overview)
            .chain(Problem::ALL.iter().filter_map(|&problem| of_problem(study, problem)))
            .collect(),
    )]
    .into_iter()
    .chain(study.questions.iter().flat_map(|it| &it.rows).any(|row| is_guess(row)).then(|| Block::Text(MEANS.into())))
    .collect()
}

fn of_problem(study: &Study, problem: Problem) -> Option<String> {
    let (total, proved) =
        (study.of(problem).count(), study.of(problem).filter(|question| question.is_proved()).count());
    let series = study.series.iter().filter(|series| series.problem == problem && !series.origin.easy);
    let first_family: Vec<_> =
        grouped(series, |series| &series.family).into_iter().next().map_or(Vec::new(), |family| family.1);
    let furthest =
        first_family.iter().rev().filter_map(|series| Some((series.largest_proved()?.0, series))).max_by_key(|it| it.0);
    let reach = furthest
        .map(|(size, it)| format!("; {} proves {} {} of {}", it.solver, whole(size), it.origin.unit, it.family));
    let judged = study.of(problem).filter(|question| question.optimum.is_some());
    let attempts = judged.flat_map(|it| {
        it.rows.iter().filter(|row| is_guess(row)).map(move |row| (&row.summary.solver, it.excess(row)))
    });
    let score = |(solver, attempts): (&String, Vec<(&String, Option<f64>)>)| {
        let excesses: Vec<_> = attempts.iter().filter_map(|attempt| attempt.1).collect();
        let missed =
            (excesses.len() < attempts.len()).then(|| format!(" (no plan on {})", attempts.len() - excesses.len()));
        // One huge ratio would decide an arithmetic mean.
        let mean = mean(&excesses.iter().map(|excess| excess.ln_1p()).collect::<Vec<_>>()).map(f64::exp_m1);
        (
            mean.unwrap_or(f64::INFINITY),
            format!(
                "{solver}{}{}",
                mean.map_or(String::new(), |it| format!(" {} on {}", percent(it), whole(excesses.len()))),
                missed.unwrap_or_default()
            ),
        )
    };
    let mut scores: Vec<_> = grouped(attempts, |attempt| attempt.0).into_iter().map(score).collect();
    scores.sort_by(|a, b| a.0.total_cmp(&b.0));
    let more = (scores.len() > NAMED).then(|| format!("and {} more", scores.len() - NAMED));
    let scores: Vec<_> = scores.into_iter().take(NAMED).map(|score| score.1).chain(more).collect();
    let heuristics = (!scores.is_empty()).then(|| format!(" Mean excess: {}.", scores.join(", ")));
    (total > 0).then(|| {
        format!(
            "{problem} is settled on {} of {}{}.{}",
            whole(proved),
            counted(total, "instance"),
            reach.unwrap_or_default(),
            heuristics.unwrap_or_default()
        )
    })
}
