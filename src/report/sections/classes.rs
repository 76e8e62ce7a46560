//! Table 2 of stream-grids, with the evidence for each cell.

use crate::problem::Problem;
use crate::report::document::{Block, Card, Grid};
use crate::report::fit::{Growth, Law};
use crate::report::numbers::{seconds, whole};
use crate::report::study::{Question, Series, Study};

const WITNESSES: [&str; 3] = ["auto", "ilp-textbook", "brute-force"];
const OTHER_FAMILIES: usize = 3;

pub fn blocks(study: &Study) -> Vec<Block> {
    let has_witnesses = |question: &Question| WITNESSES.iter().all(|solver| question.row(solver).is_some());
    if !study.series.iter().any(|series| series.solver == "auto") && !study.questions.iter().any(has_witnesses) {
        return Vec::new();
    }
    let card = |problem: Problem| card(study, problem, problem.facts().class.name());
    let no_join = Card { subject: "No such problem: a join always combines streams.".into(), ..Card::default() };
    let rows = vec![
        ("Composable", vec![card(Problem::ProjectComposable), card(Problem::SelectComposable), card(Problem::Join)]),
        ("Non-composable", vec![card(Problem::ProjectNoncomposable), card(Problem::SelectNoncomposable), no_join]),
    ];
    let placements = [Problem::Placement, Problem::Migration];
    let has_placements = placements.iter().any(|&problem| study.of(problem).next().is_some());
    let freer = [Problem::ProjectRelayed, Problem::SelectCarved, Problem::JoinRelayed];
    let has_freer = freer.iter().any(|it| study.of(*it).next().is_some());
    let freer = Grid {
        columns: &["Projects with relays", "Selects with carving", "Joins anywhere"],
        rows: vec![("Without the unsaid assumptions", freer.map(card).into())],
    };
    let mixed = Grid {
        columns: &["From nothing", "From a current placement"],
        rows: vec![("Any mix of queries, under limits", placements.map(card).into())],
    };
    let table = [
        Block::Grid(Grid { columns: &["Projects", "Selects", "Joins"], rows }),
        Block::Text(
            "Timing illustrates a complexity class and does not prove it. The classes are those of Table 2 in \"On the \
             Complexity of Multi-Query Optimization in Stream Grids\" (Mukherjee, Srinivasa and Ramamritham), and rest on \
             its algorithms and reductions. A good solver can look polynomial on an NP-hard problem over any range that \
             fits in a benchmark, and a poor model can look exponential on a problem in P."
                .into(),
        ),
        Block::Text(
            "* For conjunctions of one-attribute conditions, or a fixed number of attributes. For arbitrary conditions over \
             unboundedly many attributes, containment is coNP-hard and a region's share is #P-hard. Carving is in P only for a \
             fixed number of attributes."
                .into(),
        ),
    ];
    table
        .into_iter()
        .chain(has_freer.then_some(Block::Grid(freer)))
        .chain(has_placements.then_some(Block::Grid(mixed)))
        .collect()
}

fn card(study: &Study, problem: Problem, class: &'static str) -> Card {
    let mut evidence = vec![("Agreement", agreement(study, problem))];
    let hard = |solver: &'static str| {
        study.series.iter().filter(move |it| it.problem == problem && it.solver == solver && !it.origin.easy)
    };
    // The suite lists first the family that should speak for a cell.
    match hard("auto").next() {
        Some(series) => {
            let textbook = hard("ilp-textbook").find(|other| other.family == series.family);
            evidence.push(("Largest proved", largest(series, textbook)));
            let reach =
                |it: &Series| Some(format!("{} {} of {}", whole(it.largest_proved()?.0), it.origin.unit, it.family));
            let others: Vec<_> = hard("auto").skip(1).filter_map(reach).take(OTHER_FAMILIES).collect();
            evidence.extend((!others.is_empty()).then(|| ("On other families", others.join("; "))));
            evidence.push(("Growth", series.growth.map_or("too few sizes to fit".into(), |it| growth(&it))));
        }
        None => evidence.push(("Largest proved and growth", "no series of sizes was run".into())),
    }
    Card { class, subject: problem.to_string(), evidence }
}

fn agreement(study: &Study, problem: Problem) -> String {
    let proved_by_all =
        study.of(problem).filter(|it| WITNESSES.iter().all(|solver| it.row(solver).is_some_and(|row| row.is_proved())));
    let (agreed, total) =
        proved_by_all.fold((0, 0), |(agreed, total), it| (agreed + usize::from(!it.contradicted), total + 1));
    match total {
        0 => "no instance was proved by the algorithm, the ILP and brute force alike".into(),
        _ => format!("the algorithm, the ILP and brute force agreed on {agreed} of {total} small instances"),
    }
}

fn largest(series: &Series, textbook: Option<&Series>) -> String {
    let Some((size, is_last)) = series.largest_proved() else { return format!("no size of {}", series.family) };
    let limit = series.time_limit().map_or(String::new(), |limit| format!(" within {}", seconds(limit)));
    let baseline = textbook.map_or(String::new(), |it| {
        format!("; the textbook ILP: {}", it.largest_proved().map_or("none".into(), |size| whole(size.0)))
    });
    format!(
        "{} {} of {}{limit}{}{baseline}",
        whole(size),
        series.origin.unit,
        series.family,
        if is_last { ", the largest tried" } else { "" }
    )
}

fn growth(growth: &Growth) -> String {
    let [power, exponential] =
        [growth.power, growth.exponential].map(|fit| format!("{} (R² {:.2})", fit.formula(), fit.r_squared));
    match growth.better {
        Some(Law::Power) => format!("a power law fits: {power}, against {exponential}"),
        Some(Law::Exponential) => format!("an exponential fits: {exponential}, against {power}"),
        None => format!("the data do not tell {power} from {exponential}"),
    }
}
