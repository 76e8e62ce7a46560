use std::path::PathBuf;

use serde::Serialize;

use super::account::{self, Detail};
use super::certificate::{self, Reading};
use super::replanning::Replanning;
use super::{Exit, output};
use crate::analysis::account::{Account, Admission, cost_unit};
use crate::check::{Verdict, check};
use crate::error::Error;
use crate::problem::{Instance, Problem};
use crate::solving::{Certificate, is_refuted};
use crate::wording::percent;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  streamgrid check instance.json plan.json\n  streamgrid check instance.json plan.json --certificate proof.txt"
)]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// The plan file, which names its problem; a certificate can be checked without one
    #[arg(required_unless_present = "certificate")]
    plan: Option<PathBuf>,
    /// Also check this proof of a bound, or that there is no plan, in exact arithmetic
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    #[command(flatten)]
    detail: Detail,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    replanning: Replanning,
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    verdict: Option<&'a Verdict>,
    /// That of the certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Problem>,
    #[serde(flatten)]
    certificate: Option<&'a Certificate>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    scope: &'a [String],
    #[serde(flatten)]
    admission: Option<&'a Admission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<&'a Account>,
}

/// What is known of the plan.
struct Checked {
    problem: Problem,
    verdict: Verdict,
    account: Option<Account>,
}

/// What is known of the certificate.
struct Proved {
    /// `None` if it does not hold.
    problem: Option<Problem>,
    certificate: Certificate,
    scope: Vec<String>,
}

fn size_of_space(instance: &Instance) -> Option<usize> {
    instance.built_joint().map(|data| data.space.operators.len())
}

pub fn run(arguments: Arguments) -> Result<Exit, Error> {
    let (doc, mut instance) = arguments.replanning.load(&arguments.instance)?;
    // Reading a plan can widen the space of `joint`, and a certificate is about the instance's own.
    let reading = arguments.certificate.as_ref().map(|path| certificate::read(&doc, &instance, path)).transpose()?;
    drop(doc);
    let own_size = size_of_space(&instance);
    let plan = arguments.plan.as_ref().map(|path| instance.load_plan(path)).transpose()?;
    let proved_problem = reading.iter().flatten().map(|&(problem, _)| problem).next();
    if let Some(problem) = plan.as_ref().map(|plan| plan.problem()).or(proved_problem) {
        arguments.replanning.check(&instance, problem)?;
        output::warnings(&arguments.instance, &instance.warnings(problem));
    }
    let mut checked = None;
    if let Some(plan) = &plan {
        let verdict = check(&instance, plan)?;
        let account = verdict.valid.then(|| Account::new(&instance, plan, arguments.detail.shown())).transpose()?;
        checked = Some(Checked { problem: plan.problem(), verdict, account });
    }
    let is_widened = size_of_space(&instance) > own_size;
    let proved = reading.map(|reading| beside_plan(&instance, reading, checked.as_ref(), is_widened)).transpose()?;
    present(&instance, checked.as_ref(), proved.as_ref(), &arguments)?;
    let is_valid = checked.is_none_or(|checked| checked.verdict.valid);
    Ok(if is_valid && proved.is_none_or(|proved| proved.problem.is_some()) { Exit::Done } else { Exit::NoPlan })
}

fn beside_plan(
    instance: &Instance,
    reading: Reading,
    plan: Option<&Checked>,
    is_widened: bool,
) -> Result<Proved, Error> {
    let nothing = |note| Ok(Proved { problem: None, certificate: Certificate::of_nothing(note), scope: Vec::new() });
    let (problem, certified) = match reading {
        Ok(read) => read,
        Err(error) => return nothing(format!("the certificate does not hold: {error}")),
    };
    if let Some(plan) = plan.filter(|plan| plan.problem != problem) {
        return nothing(format!("the certificate is about {problem}, and the plan about {}", plan.problem));
    }
    let cost = plan.and_then(|plan| plan.verdict.cost);
    match cost.filter(|&cost| is_refuted(certified, cost)) {
        Some(_) if is_widened => return nothing("the plan has operators from outside the certificate's space".into()),
        Some(cost) => return Err(Error::fault(format!("the certificate rules out a valid plan that costs {cost}"))),
        None => {}
    }
    let mut certificate = Certificate::new(certified, cost);
    if let Some((cost, bound)) = cost.zip(certificate.certified_bound).filter(|_| !certificate.settles()) {
        let gap = percent((cost - bound) / cost);
        certificate.certificate_note =
            Some(format!("this leaves a gap of {gap}, so it does not prove the plan optimal"));
    }
    Ok(Proved { problem: Some(problem), certificate, scope: account::scope(instance, problem) })
}

fn print_proved(Proved { problem, certificate, scope }: &Proved, names_problem: bool) -> Result<(), Error> {
    let opening = problem.filter(|_| names_problem).map(|problem| format!("under {problem}, ")).unwrap_or_default();
    output::line(format_args!("{opening}certified {}", certificate::phrase(certificate)))?;
    scope.iter().try_for_each(output::line)
}

fn present(
    instance: &Instance,
    checked: Option<&Checked>,
    proved: Option<&Proved>,
    arguments: &Arguments,
) -> Result<(), Error> {
    let account = checked.and_then(|checked| checked.account.as_ref());
    if arguments.json {
        return output::json(&Answer {
            verdict: checked.map(|checked| &checked.verdict),
            problem: proved.and_then(|proved| proved.problem),
            certificate: proved.map(|proved| &proved.certificate),
            scope: proved.map_or(&[], |proved| &proved.scope),
            admission: account.and_then(|account| account.admission.as_ref()),
            account,
        });
    }
    let say_certified = || proved.map_or(Ok(()), |proved| print_proved(proved, checked.is_none()));
    let Some(Checked { problem, verdict, .. }) = checked else { return say_certified() };
    if let (Some(cost), Some(account)) = (verdict.cost, account) {
        let unit = cost_unit(instance, *problem);
        output::line(format_args!("valid for {problem}, at a cost of {} ({unit})", output::precise(cost)))?;
        say_certified()?;
        return account::print(account, &arguments.detail);
    }
    output::line(format_args!("not valid for {problem}:"))?;
    let rows: Vec<_> = verdict.violations.iter().map(|violation| vec![String::new(), violation.to_string()]).collect();
    output::table(&rows)?;
    say_certified()?;
    verdict.usage.as_ref().map_or(Ok(()), |usage| account::print_usage(usage, &arguments.detail))
}
