//! Solvers side by side: solved counts, mean times, performance profiles and cactus plots.

use std::collections::BTreeMap;

use crate::bench::row::Row;
use crate::problem::Problem;
use crate::report::chart::{Axis, Chart, Trace, staircase};
use crate::report::document::{Block, Figure, Table};
use crate::report::numbers::{NONE, counted, mean, median, or_none, seconds, shifted_mean};
use crate::report::study::{Question, Study, excess, family_name, grouped, is_guess};

/// Ratios of shorter times are noise.
const SHORTEST: f64 = 1e-3;
const SOURCES_NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Goal {
    Proof,
    BestPlan,
}

/// A solver on an instance.
#[derive(Clone, Copy)]
struct Trial {
    /// Infinite if it did not reach its goal.
    seconds: f64,
    /// How long it ran, whatever it reached.
    spent: f64,
    limit: f64,
}

/// Instances that the same solvers ran on.
struct Contest<'a> {
    goal: Goal,
    solvers: Vec<&'a str>,
    sources: String,
    /// By instance and solver.
    trials: Vec<Vec<Trial>>,
}

/// By family: each solver that a frontier stopped, at which size, and its limit.
type Dropouts<'a> = BTreeMap<(Problem, String), BTreeMap<&'a str, (usize, f64)>>;

/// An instance's source, and its trials by solver.
type Entry<'a> = (Goal, &'a str, BTreeMap<&'a str, Trial>);

fn limit(row: &Row) -> f64 {
    row.setting.time_limit.unwrap_or(row.summary.seconds)
}

fn dropouts<'a>(study: &Study<'a>) -> Dropouts<'a> {
    let mut dropouts = Dropouts::new();
    let stopped = study
        .questions
        .iter()
        .flat_map(|it| &it.rows)
        .filter(|row| row.setting.frontier && !row.is_complete() && !row.is_heuristic());
    for (row, origin) in stopped.filter_map(|&row| Some((row, row.setting.generated.as_ref()?))) {
        let solvers = dropouts.entry((row.summary.problem, family_name(origin))).or_default();
        let first = solvers.entry(&row.summary.solver).or_insert((origin.size, limit(row)));
        first.0 = first.0.min(origin.size);
    }
    dropouts
}

fn trials<'a>(question: &Question<'a>, goal: Goal, dropouts: &Dropouts<'a>) -> BTreeMap<&'a str, Trial> {
    let reached = |row: &Row| match goal {
        Goal::Proof => row.is_proved(),
        Goal::BestPlan => row.summary.cost.zip(question.cost).is_some_and(|(cost, best)| excess(cost, best) == 0.0),
    };
    let rows = question.rows.iter().copied().filter(|row| is_guess(row) == (goal == Goal::BestPlan));
    let of_solver = |(solver, rows): (&'a str, Vec<&Row>)| {
        let mut times: Vec<_> =
            rows.iter().map(|row| if reached(row) { row.summary.seconds } else { f64::INFINITY }).collect();
        times.sort_by(f64::total_cmp);
        let spent = median(&rows.iter().map(|row| row.summary.seconds).collect::<Vec<_>>());
        (solver, Trial { seconds: times[times.len() / 2], spent: spent.unwrap_or(0.0), limit: limit(rows[0]) })
    };
    let origin =
        question.origin().filter(|_| goal == Goal::Proof && question.rows.iter().any(|row| row.setting.frontier));
    let stopped =
        origin.and_then(|origin| Some((origin.size, dropouts.get(&(question.problem, family_name(origin)))?)));
    let censored = stopped.into_iter().flat_map(|(size, solvers)| solvers.iter().filter(move |it| it.1.0 <= size));
    let censored =
        censored.map(|(&solver, &(_, limit))| (solver, Trial { seconds: f64::INFINITY, spent: limit, limit }));
    censored.chain(grouped(rows, |row| row.summary.solver.as_str()).into_iter().map(of_solver)).collect()
}

fn contests<'a>(study: &Study<'a>, problem: Problem, dropouts: &Dropouts<'a>) -> Vec<Contest<'a>> {
    let of_goal = |goal| {
        let questions = study.of(problem).filter(move |it| goal == Goal::Proof || it.cost.is_some());
        questions.map(move |question| (goal, question.source(), trials(question, goal, dropouts)))
    };
    let entries = [Goal::Proof, Goal::BestPlan].into_iter().flat_map(of_goal).filter(|entry| !entry.2.is_empty());
    let lineups = grouped(entries, |entry| (entry.0, entry.2.keys().copied().collect::<Vec<_>>()));
    let contest = |((goal, solvers), entries): ((Goal, Vec<&'a str>), Vec<Entry>)| {
        let mut sources: Vec<_> = grouped(&entries, |entry| entry.1).into_iter().map(|source| source.0).collect();
        if sources.len() > SOURCES_NAMED {
            sources.splice(SOURCES_NAMED - 1.., ["others"]);
        }
        Contest {
            goal,
            solvers,
            sources: sources.join(", "),
            trials: entries.into_iter().map(|entry| entry.2.into_values().collect()).collect(),
        }
    };
    lineups.into_iter().map(contest).collect()
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let (dropouts, mut blocks) = (dropouts(study), Vec::new());
    for &problem in Problem::ALL {
        let contests = contests(study, problem, &dropouts);
        if contests.is_empty() {
            continue;
        }
        blocks.push(Block::Subsection(problem.to_string()));
        // Heuristics have their chart in the next section, unless they are all there is to compare.
        let rivalries = contests.iter().filter(|contest| contest.solvers.len() > 1);
        let weight =
            |contest: &&Contest| contest.trials.iter().flatten().map(|it| it.seconds.min(it.limit)).sum::<f64>();
        let main = rivalries.max_by(|a, b| b.goal.cmp(&a.goal).then(weight(a).total_cmp(&weight(b))));
        blocks.extend(main.map(|contest| contest.figures(problem)));
        let headings = &[
            ">Group",
            "Instances from",
            "Goal",
            "Solver",
            ">Instances",
            ">Reached",
            ">Fastest on",
            ">Shifted mean",
            ">PAR2",
        ];
        blocks.push(Block::Table(Table {
            headings,
            rows: contests.iter().zip(1..).flat_map(|(contest, group)| contest.table_rows(group)).collect(),
        }));
    }
    let text = "A group is the instances that the same solvers ran on. The goal of an exact solver is a proof. A run that misses it is \
                censored, and so is one that a frontier skipped: it counts as its time limit in the shifted geometric mean (shift 1 s), \
                which is then a lower bound, and as twice the limit in PAR2, the penalised mean. The goal of a heuristic is the best plan \
                known, and its mean is of the time that it took. Times under 1 ms tie for the fastest. Of repetitions, the median counts.";
    blocks.splice(..0, (!blocks.is_empty()).then(|| Block::Text(text.into())));
    blocks
}

fn fastest(trials: &[Trial]) -> f64 {
    trials.iter().map(|trial| trial.seconds.max(SHORTEST)).fold(f64::INFINITY, f64::min)
}

impl Contest<'_> {
    fn goal_name(&self) -> &'static str {
        if self.goal == Goal::Proof { "a proof" } else { "the best plan" }
    }

    /// Ascending: the finite values of `figure` for one solver, given its time and the fastest.
    fn sorted(&self, solver: usize, figure: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let figures = self.trials.iter().map(|trials| figure(trials[solver].seconds.max(SHORTEST), fastest(trials)));
        let mut figures: Vec<_> = figures.filter(|figure| figure.is_finite()).collect();
        figures.sort_by(f64::total_cmp);
        figures
    }

    fn table_rows(&self, group: usize) -> impl Iterator<Item = Vec<String>> {
        self.solvers.iter().enumerate().map(move |(at, solver)| {
            let penalised = |factor: f64| {
                let time =
                    |Trial { seconds, limit, .. }: Trial| if seconds.is_finite() { seconds } else { factor * limit };
                self.trials.iter().map(|trials| time(trials[at])).collect::<Vec<_>>()
            };
            let ratios = self.sorted(at, |own, fastest| own / fastest);
            let wins = (self.solvers.len() > 1).then(|| ratios.partition_point(|&ratio| ratio <= 1.0));
            let counts =
                [Some(self.trials.len()), Some(ratios.len()), wins].map(|count| or_none(count, |it| it.to_string()));
            let times = match self.goal {
                Goal::Proof => {
                    let at_least = if ratios.len() < self.trials.len() { "≥ " } else { "" };
                    [
                        format!("{at_least}{}", or_none(shifted_mean(&penalised(1.0)), seconds)),
                        or_none(mean(&penalised(2.0)), seconds),
                    ]
                }
                Goal::BestPlan => {
                    let spent: Vec<_> = self.trials.iter().map(|trials| trials[at].spent).collect();
                    [or_none(shifted_mean(&spent), seconds), NONE.into()]
                }
            };
            [
                &[group.to_string(), self.sources.clone(), self.goal_name().into(), solver.to_string()][..],
                &counts,
                &times,
            ]
            .concat()
        })
    }

    fn chart(&self, title: String, (x, y): (&str, &str), scale: f64, figure: impl Fn(f64, f64) -> f64) -> Figure {
        let curves: Vec<_> = (0..self.solvers.len()).map(|solver| self.sorted(solver, &figure)).collect();
        let right_edge = 1.5 * curves.iter().flatten().copied().fold(SHORTEST, f64::max);
        let trace = |(style, (solver, curve)): (usize, (&&str, &Vec<f64>))| {
            let steps: Vec<_> =
                curve.iter().map(|&x| (x, scale * curve.partition_point(|&other| other <= x) as f64)).collect();
            Trace {
                name: solver.to_string(),
                style,
                points: Vec::from_iter(steps.last().copied()),
                line: staircase(&steps, right_edge),
                ..Trace::default()
            }
        };
        let traces = self.solvers.iter().zip(&curves).enumerate().map(trace).collect();
        Chart { title, x: Axis::logarithmic(x), y: Axis::linear(y), traces }.figure()
    }

    fn figures(&self, problem: Problem) -> Block {
        let (count, goal) = (self.trials.len(), self.goal_name());
        let ratios = ("time, as a multiple of the fastest solver's", "instances within that multiple (%)");
        let profile =
            self.chart(format!("{problem}: performance profile"), ratios, 100.0 / count as f64, |own, fastest| {
                own / fastest
            });
        let cactus = self.chart(
            format!("{problem}: cactus plot"),
            (&format!("seconds to {goal}"), "instances within that time"),
            1.0,
            |own, _| own,
        );
        let caption = format!(
            "{} from {}. Higher and further left is better; a censored run keeps its curve from the top.",
            counted(count, "instance"),
            self.sources
        );
        Block::Figures(vec![profile, cactus], caption)
    }
}
