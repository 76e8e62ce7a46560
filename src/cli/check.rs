use std::path::PathBuf;

use serde::Serialize;

use super::account::{self, Detail};
use super::certificate;
use super::replanning::Replanning;
use super::{Exit, output};
use crate::analysis::account::{Account, Admission, cost_unit};
use crate::certificate::Certified;
use crate::check::{Verdict, check};
use crate::error::{Error, InputError};
use crate::problem::{Instance, Problem};
use crate::solving::{Certificate, is_refuted};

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
    #[serde(flatten)]
    certificate: Option<&'a Certificate>,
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

pub fn run(arguments: Arguments) -> Result<Exit, Error> {
    let (doc, mut instance) = arguments.replanning.load(&arguments.instance)?;
    // Reading a plan can widen the space of `joint`, and a certificate is about the instance's own.
    let read = arguments.certificate.as_ref().map(|path| certificate::read(&doc, &instance, path));
    let mut read = read.transpose()?;
    drop(doc);
    let plan = arguments.plan.as_ref().map(|path| instance.load_plan(path)).transpose()?;
    let proved_problem = read.iter().flatten().map(|&(problem, _)| problem).next();
    if let Some(problem) = plan.as_ref().map(|plan| plan.problem()).or(proved_problem) {
        arguments.replanning.check(&instance, problem)?;
        output::warnings(&arguments.instance, &instance.warnings(problem));
    }
    let mut checked = None;
    if let Some(plan) = &plan {
        let verdict = check(&instance, plan)?;
        let account = verdict.valid.then(|| Account::new(&instance, plan, arguments.detail.shown())).transpose()?;
        let own = checked.insert(Checked { problem: plan.problem(), verdict, account });
        if let (Some(Ok((problem, certified))), Some(path)) = (&read, &arguments.certificate)
            && let Some(cause) = mismatch(&instance, own, *problem, *certified)?
        {
            read = Some(Err(InputError::new("", cause).in_file(path)));
        }
    }
    let cost = checked.as_ref().and_then(|checked| checked.verdict.cost);
    let certificate = read.as_ref().map(|read| match read {
        Ok((_, certified)) => Certificate::new(*certified, cost),
        Err(error) => Certificate::of_nothing(format!("the certificate does not hold: {error}")),
    });
    present(&instance, checked.as_ref(), certificate.as_ref(), &arguments)?;
    let is_valid = checked.is_none_or(|checked| checked.verdict.valid);
    Ok(if is_valid && read.is_none_or(|read| read.is_ok()) { Exit::Done } else { Exit::NoPlan })
}

/// Why a certificate that holds for `problem` says nothing about the plan.
fn mismatch(
    instance: &Instance,
    plan: &Checked,
    problem: Problem,
    certified: Certified,
) -> Result<Option<String>, Error> {
    if problem != plan.problem {
        return Ok(Some(format!("it is about {problem}, and the plan about {}", plan.problem)));
    }
    match plan.verdict.cost.filter(|&cost| is_refuted(certified, cost)) {
        None => Ok(None),
        Some(_) if !instance.spec.adopted.is_empty() => {
            Ok(Some("the plan has operators from outside its space".into()))
        }
        Some(cost) => Err(Error::fault(format!("the certificate holds, yet rules out a valid plan that costs {cost}"))),
    }
}

fn present(
    instance: &Instance,
    checked: Option<&Checked>,
    certificate: Option<&Certificate>,
    arguments: &Arguments,
) -> Result<(), Error> {
    let account = checked.and_then(|checked| checked.account.as_ref());
    if arguments.json {
        let admission = account.and_then(|account| account.admission.as_ref());
        return output::json(&Answer {
            verdict: checked.map(|checked| &checked.verdict),
            certificate,
            admission,
            account,
        });
    }
    let say_certified = || {
        certificate
            .map_or(Ok(()), |certificate| output::line(format_args!("certified {}", certificate::phrase(certificate))))
    };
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
