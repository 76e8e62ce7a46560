//! A plan, for a person to read.

use super::output::{self, brief};
use crate::analysis::account::{Account, Admission, Excerpt, PartLine, QueryLine, RunLine, SHOWN};
use crate::analysis::changes::{Change, Differences};
use crate::check::{Load, PartKind, Usage};
use crate::error::Error;
use crate::problem::{Instance, Problem};

#[derive(clap::Args)]
pub struct Detail {
    /// Show all of the plan, not just its 20 dearest parts
    #[arg(long)]
    all: bool,
}

impl Detail {
    pub fn shown(&self) -> usize {
        if self.all { usize::MAX } else { SHOWN }
    }
}

fn load(Load { used, limit }: Load) -> String {
    if limit.is_finite() { format!("{} of {}", brief(used), brief(limit)) } else { brief(used) }
}

/// Prints nothing if there are no rows.
fn section(title: &str, headings: &[&str], rows: Vec<Vec<String>>, others: usize) -> Result<(), Error> {
    if !rows.is_empty() {
        output::line("")?;
        output::paragraph(title)?;
        output::headed_table(headings, rows)?;
    }
    left_out(others)
}

fn left_out(count: usize) -> Result<(), Error> {
    if count > 0 {
        output::line(format_args!("({count} more; --all shows them)"))?;
    }
    Ok(())
}

/// `None` unless a listed operator makes `result`.
fn number(account: &Account, result: &str) -> Option<String> {
    let runs = &account.operators.as_ref()?.listed;
    runs.iter().find(|run| run.result == result).map(|run| format!("#{}", run.number))
}

fn part_row(account: &Account, part: &PartLine) -> Vec<String> {
    let what = match part.result.as_ref().and_then(|result| number(account, result)) {
        Some(number) => format!("{number} {}", part.what),
        None => part.what.clone(),
    };
    let link = format!("{} → {}", part.from, part.to);
    let (place, what) = match part.kind {
        PartKind::Transfer => (link, what),
        PartKind::Move => (link, format!("the state of {what}, over the horizon")),
        PartKind::Cpu => (part.to.clone(), format!("cpu × price for {what}")),
    };
    vec![place, brief(part.bandwidth), format!("× {}", brief(part.distance)), format!("= {}", brief(part.cost)), what]
}

fn parts(account: &Account) -> Result<(), Error> {
    let Excerpt { listed, others, cost_of_others } = &account.parts;
    let sum = |label: String, cost: f64| {
        vec![label, String::new(), String::new(), format!("  {}", brief(cost)), String::new()]
    };
    let mut rows: Vec<_> = listed.iter().map(|part| part_row(account, part)).collect();
    if *others > 0 {
        rows.push(sum(format!("{others} others"), *cost_of_others));
    }
    if !listed.is_empty() {
        rows.push(sum("total".into(), listed.iter().map(|part| part.cost).sum::<f64>() + cost_of_others));
    }
    let title = format!("What travels, the dearest first. Costs are in {}.", account.unit);
    let distance = if account.unit.contains("ms") { "  ms" } else { "  price" };
    section(&title, &["from → to", "bytes/s", distance, "  cost", "what"], rows, *others)
}

fn operators(account: &Account, runs: &Excerpt<RunLine>) -> Result<(), Error> {
    let row = |run: &RunLine| {
        let mut details = Vec::new();
        let inputs: Option<Vec<_>> = run.inputs.iter().map(|input| number(account, input)).collect();
        if let Some(inputs) = inputs
            && !inputs.is_empty()
        {
            details.push(format!("reads {}", inputs.join(", ")));
        }
        if !run.queries.is_empty() {
            details.push(format!("serves {}", run.queries.join(", ")));
        }
        if let (Some(file), Some(line)) = (&run.file, run.line) {
            details.push(format!("{file}, line {line}"));
        }
        vec![format!("#{}", run.number), run.node.clone(), format!("{}\n  {}", run.does, details.join("; "))]
    };
    section("What runs where.", &["", "node", "operator"], runs.listed.iter().map(row).collect(), runs.others)
}

fn queries(queries: &Excerpt<QueryLine>) -> Result<(), Error> {
    let row = |query: &QueryLine| {
        let latency = Load { used: query.latency, limit: query.deadline.unwrap_or(f64::INFINITY) };
        vec![query.id.clone(), brief(query.cost), load(latency), query.path.join(" → ")]
    };
    let title = "Each query. What several queries use is split evenly among them.";
    section(title, &["query", "cost", "ms", "slowest path"], queries.listed.iter().map(row).collect(), queries.others)
}

fn admission(admission: &Admission, shown: usize) -> Result<(), Error> {
    let Admission { admitted, rejected, cost_of_admitted, forgone_value } = admission;
    output::line("")?;
    output::paragraph(&format!(
        "Admitted: {} of {} queries, which cost {}. The value of the others is {}.",
        admitted.len(),
        admitted.len() + rejected.len(),
        brief(*cost_of_admitted),
        brief(*forgone_value)
    ))?;
    let rows: Vec<_> = rejected.iter().take(shown).map(|it| vec![it.query.clone(), brief(it.value)]).collect();
    if !rows.is_empty() {
        output::headed_table(&["rejected", "value"], rows)?;
    }
    left_out(rejected.len().saturating_sub(shown))
}

/// The loads that have a limit, the fullest first.
fn limits(usage: &Usage, shown: usize) -> Result<(), Error> {
    let mut loads =
        vec![("weighted latency, ms".to_owned(), usage.latency), ("bytes of state moved".into(), usage.state_moved)];
    for node in &usage.nodes {
        for (resource, load) in node.loads() {
            loads.push((format!("{resource} of {}", node.node), load));
        }
    }
    for link in &usage.links {
        loads.push((format!("bytes/s on {} → {}", link.from, link.to), link.bandwidth));
    }
    loads.retain(|(_, load)| load.limit.is_finite());
    loads.sort_by(|(_, a), (_, b)| b.share().total_cmp(&a.share()));
    let row = |(name, own): &(String, Load)| vec![format!("{:.0}%", 100.0 * own.share()), load(*own), name.clone()];
    let rows = loads.iter().take(shown).map(row).collect();
    section("Limits, the fullest first.", &["full", "used", "limit"], rows, loads.len().saturating_sub(shown))
}

fn moves(usage: &Usage, shown: usize) -> Result<(), Error> {
    let mut rows = Vec::new();
    for moved in usage.moves.iter().take(shown) {
        let state = brief(moved.state) + if moved.lost { " lost" } else { "" };
        rows.push(vec![format!("{} → {}", moved.from, moved.to), state, moved.operator.clone()]);
    }
    let moved = brief(usage.state_moved.used);
    let title = format!("What moves: {moved} bytes of state, and {} are lost.", brief(usage.state_lost));
    section(&title, &["from → to", "state", "operator"], rows, usage.moves.len().saturating_sub(shown))
}

fn needs(differences @ Differences { counts, listed }: &Differences) -> Result<(), Error> {
    output::line("")?;
    output::paragraph(&format!(
        "Needs, against the running plan: {}. Only those switched count as changes.",
        differences.in_words()
    ))?;
    let row = |line: &Change| {
        let supply = |words: &Option<String>| words.clone().unwrap_or_else(|| "-".into());
        vec![line.fate.name().into(), line.need.clone(), supply(&line.before), supply(&line.after)]
    };
    if !listed.is_empty() {
        output::headed_table(&["", "need", "before", "after"], listed.iter().map(row).collect())?;
    }
    left_out(counts.values().sum::<usize>() - listed.len())
}

pub fn print_usage(usage: &Usage, detail: &Detail) -> Result<(), Error> {
    limits(usage, detail.shown())?;
    moves(usage, detail.shown())
}

pub fn print(account: &Account, detail: &Detail) -> Result<(), Error> {
    if let Some(differences) = &account.needs {
        needs(differences)?;
    }
    if let Some(own) = &account.admission {
        admission(own, detail.shown())?;
    }
    parts(account)?;
    if let Some(runs) = &account.operators {
        operators(account, runs)?;
    }
    if let Some(lines) = &account.queries {
        queries(lines)?;
    }
    if let Some(usage) = &account.usage {
        print_usage(usage, detail)?;
    }
    Ok(())
}

/// What a claim about `problem` is a statement about, where that is less than it seems.
pub fn scope(instance: &Instance, problem: Problem) -> Vec<String> {
    match problem {
        Problem::Joint => {
            let cuts = instance.built_joint().into_iter().flat_map(|data| &data.cuts);
            let mut lines: Vec<_> = cuts.map(|cut| format!("A cap cut the space of plans: {cut}.")).collect();
            if instance.spec.running.is_some() && instance.spec.movable_state() < instance.spec.state_limit {
                lines.push("Without a horizon, no state is copied to another node. --horizon allows that.".into());
            }
            lines
        }
        Problem::Placement if instance.has_rewrites() && !instance.queries.is_empty() => {
            vec!["This is for the DAG as it was written. --problem joint also chooses what to share and the order of joins.".into()]
        }
        _ => Vec::new(),
    }
}
