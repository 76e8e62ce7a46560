//! Solvers that are programs of their own, in any language. Nothing that one says is taken on trust but the bound of
//! one that its suite declares exact, and not even that if the suite asks for certificates.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::places::{DATA, Match, Places};
use super::process::Family;
use super::row::content_hash;
use super::scratch;
use super::tail::Tail;
use crate::algo::deadline::Deadline;
use crate::algo::lock;
use crate::check::check;
use crate::error::{Error, InputError, unknown};
use crate::format::file;
use crate::problem::{Instance, Plan, Problem};
use crate::solve::{Context, Guarantee, Outcome, Registry, Solver, SolverInfo};
use crate::solving::{OPTIMALITY_TOLERANCE, grace};

const PLACEHOLDERS: [&str; 7] = ["instance", "plan", "problem", "seed", "time_limit", "threads", "compiled"];
/// The bytes that a solver may print, and that its plan may have.
const OUTPUT_LIMIT: u64 = 64 << 20;
/// A plan may also be this many times the size of its instance.
const PLAN_GROWTH: u64 = 50;
/// A larger file that `command` names is not hashed, since that is done whenever the suite is read.
const HASHED_LIMIT: u64 = 256 << 20;
/// Between two looks at a solver passes a hundredth of its time so far, within these limits. So a short run is timed
/// finely, and a long one is not disturbed.
const SHORTEST_PAUSE: Duration = Duration::from_micros(300);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// An `[[external]]` of a suite.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct External {
    pub name: String,
    pub command: Vec<String>,
    /// Patterns for the files that it depends on, besides those that `command` names.
    #[serde(default)]
    files: Vec<String>,
    problems: Option<Vec<Problem>>,
    #[serde(default)]
    exact: bool,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
}

struct Program {
    external: External,
    problem: Problem,
    folder: PathBuf,
}

/// A parameter's value as a command gets it.
pub fn as_word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Replaces each `{name}` that `value` knows, in one pass, so that a value is never read as a placeholder.
fn fill(word: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut parts = word.split('{');
    let mut filled = parts.next().unwrap_or("").to_owned();
    for part in parts {
        let replaced = part.split_once('}').and_then(|(name, rest)| Some(value(name)? + rest));
        filled += &replaced.unwrap_or_else(|| format!("{{{part}"));
    }
    filled
}

/// The name in a word such as `{name}` or `--option={name}`. Braces in a script that is given as a word are its own.
fn sole_placeholder(word: &str) -> Option<&str> {
    if word.contains(' ') {
        return None;
    }
    let name = word.rsplit('=').next()?.strip_prefix('{')?.strip_suffix('}')?;
    name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter)).then_some(name)
}

fn can_run(path: &Path) -> bool {
    const EXECUTABLE: u32 = 0o111;
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & EXECUTABLE != 0)
}

impl External {
    fn program(&self, folder: &Path) -> Option<PathBuf> {
        let name = self.command.first()?;
        let search = std::env::var_os("PATH").unwrap_or_default();
        let places =
            if name.contains('/') { vec![folder.to_owned()] } else { std::env::split_paths(&search).collect() };
        places.into_iter().map(|place| folder.join(place).join(name)).find(|path| can_run(path))
    }

    fn uses(&self, placeholder: &str) -> bool {
        self.command.iter().any(|word| word.contains(&format!("{{{placeholder}}}")))
    }

    /// `folder` is that of its suite.
    pub fn validate(&self, folder: &Path) -> Result<(), InputError> {
        let known = || PLACEHOLDERS.into_iter().chain(self.parameters.keys().map(String::as_str));
        let refuse = |cause: String| Err(InputError::new("command", cause));
        let Some(program) = self.command.first() else {
            return refuse("is empty; it lists the program and each of its arguments".into());
        };
        for name in self.command.iter().filter_map(|word| sole_placeholder(word)) {
            if !known().any(|known| known == name) {
                return refuse(unknown("placeholder", name, known()));
            }
        }
        if self.program(folder).is_none() {
            let advice = "one beside the suite starts with ./ and must be executable";
            return refuse(format!("there is no program {program:?} to run; {advice}"));
        }
        if self.parameters.keys().any(|name| PLACEHOLDERS.contains(&name.as_str())) {
            return refuse(format!("a parameter may not be named {}", PLACEHOLDERS.join(", ")));
        }
        if self.files.iter().any(|pattern| pattern.starts_with(DATA)) {
            return Err(InputError::new("files", "a solver's files are relative to the suite, not to {data}"));
        }
        Ok(())
    }

    /// The hash of each file that `command` names or `files` matches, by its name in the suite's `folder`.
    pub fn dependencies(&self, folder: &Path) -> Result<Vec<(String, String)>, Error> {
        let is_small = |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.len() < HASHED_LIMIT);
        let named = self.command.iter().map(|word| Match { name: word.clone(), path: folder.join(word) });
        let declared =
            Places::new(folder, None).expand(&self.files).map_err(|error| InputError::new("files", error))?;
        let mut hashes = Vec::new();
        for Match { name, path } in named.filter(|file| is_small(&file.path)).chain(declared) {
            let content = std::fs::read(&path).map_err(Error::io(&path))?;
            hashes.push((name, content_hash(content)));
        }
        Ok(hashes)
    }

    /// Changes with the command, and with each of its `dependencies`.
    pub fn fingerprint(&self, dependencies: &[(String, String)]) -> String {
        let contents: Vec<_> = dependencies.iter().map(|(_, hash)| hash).collect();
        content_hash(format!("{:?}", (&self.command, self.exact, &self.parameters, contents)))
    }

    pub fn register(&self, folder: &Path, registry: &mut Registry) -> Result<(), Error> {
        for &problem in self.problems.as_deref().unwrap_or(Problem::ALL) {
            registry.add(Program { external: self.clone(), problem, folder: folder.into() })?;
        }
        Ok(())
    }
}

impl Solver for Program {
    fn info(&self) -> SolverInfo {
        let guarantee = if self.external.exact { Guarantee::Exact } else { Guarantee::Heuristic };
        let info = SolverInfo::new(&self.external.name, self.problem, guarantee, self.external.command.join(" "));
        let parameters = self.external.parameters.iter().map(|(name, value)| (name.clone(), as_word(value))).collect();
        SolverInfo { external: true, parameters, ..info }
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        // In hundredths of a second, so that the command gets a short number.
        let limit = Duration::from_secs_f64((context.time_left().as_secs_f64() * 100.0).round() / 100.0);
        // Writing its input is not its time.
        context.listener.set_clock(false);
        let scratch = scratch::folder()?;
        let path = |name: &str| scratch.path().join(name).with_extension("json");
        let text = instance.text.as_deref().ok_or_else(|| Error::fault("an external solver cannot be used here"))?;
        file::write_text(&path("instance"), text)?;
        if self.external.uses("compiled") {
            match instance.compiled_json(self.problem) {
                Ok(compiled) => file::write_text(&path("compiled"), &compiled)?,
                Err(Error::Input(error)) => return Ok(Outcome::Unknown(error.cause().into())),
                Err(other) => return Err(other),
            }
        }
        let value = |name: &str| match name {
            "instance" | "plan" | "compiled" => Some(path(name).to_string_lossy().into_owned()),
            "problem" => Some(self.problem.to_string()),
            "seed" => Some(context.seed().to_string()),
            "threads" => Some(context.threads().to_string()),
            "time_limit" => Some(limit.as_secs_f64().to_string()),
            _ => context.parameters.get(name).cloned(),
        };
        let start = || {
            let (output, writer) = std::io::pipe()?;
            let mut command = Family::command("guard")?;
            command.arg(scratch.path()).arg("--").args(self.external.command.iter().map(|word| fill(word, value)));
            command.current_dir(&self.folder).stdout(writer.try_clone()?).stderr(writer);
            context.listener.set_clock(true);
            Ok((Family { head: command.spawn()? }, Tail::follow(output)))
        };
        let (mut family, output) = start().map_err(Error::io(&self.folder))?;
        let size_limit = OUTPUT_LIMIT.max(PLAN_GROWTH * text.len() as u64);
        let mut watch = Watch { program: self, instance, context, plan: path("plan"), seen: None, size_limit };
        // With half the grace, so that its last plan is read before the worker is killed in turn.
        let deadline = Deadline::after(limit + grace(limit) / 2);
        let ending = watch.until_it_ends(&mut family, || lock(&output).total, deadline);
        drop(family);
        watch.conclude(ending, &Tail::text(&output))
    }
}

enum Ending {
    Exited(ExitStatus),
    OutOfTime,
    Flooded(&'static str),
}

/// Changes when a file is written.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { bytes: file.len(), modified: file.modified().ok()? })
    }
}

/// Follows the plan file, which a solver may write again and again.
struct Watch<'a> {
    program: &'a Program,
    instance: &'a Instance,
    context: &'a Context<'a>,
    plan: PathBuf,
    seen: Option<Stamp>,
    size_limit: u64,
}

#[derive(Default, Deserialize)]
struct Claims {
    cost: Option<Value>,
    bound: Option<f64>,
}

impl Watch<'_> {
    fn until_it_ends(&mut self, family: &mut Family, printed: impl Fn() -> u64, deadline: Deadline) -> Ending {
        let started = Instant::now();
        loop {
            let stamp = Stamp::of(&self.plan);
            let exit = family.head.try_wait();
            if printed() > OUTPUT_LIMIT {
                return Ending::Flooded("printed more than 64 MiB");
            }
            if stamp.is_some_and(|stamp| stamp.bytes > self.size_limit) {
                return Ending::Flooded("wrote a plan far larger than any can be");
            }
            if let Ok(Some(status)) = exit {
                return Ending::Exited(status);
            }
            if deadline.passed() {
                return Ending::OutOfTime;
            }
            if stamp == self.seen {
                std::thread::sleep((started.elapsed() / 100).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            } else {
                self.seen = stamp;
                // A file that does not parse yet is being written.
                self.hand_in().ok();
            }
        }
    }

    /// Offers the plan, and returns a remark if the cost that it states is not the checker's.
    fn hand_in(&self) -> Result<Option<String>, String> {
        if !self.plan.is_file() {
            return Err("it is not a plain file".into());
        }
        let reason =
            |error| if let Error::Input(error) = error { error.without_file().to_string() } else { error.to_string() };
        let text = file::read_own_text(&self.plan).map_err(reason)?;
        let plan = Plan::from_json(self.instance, &text).map_err(reason)?;
        let claims: Claims = serde_json::from_str(&text).unwrap_or_default();
        let remark = claims.cost.and_then(|claimed| self.remark_on_cost(claimed.as_f64()?, &plan));
        self.context.offer(plan);
        if self.program.external.exact
            && let Some(bound) = claims.bound
        {
            self.context.raise_bound(bound);
        }
        Ok(remark)
    }

    fn remark_on_cost(&self, claimed: f64, plan: &Plan) -> Option<String> {
        let cost = check(self.instance, plan).ok()?.cost?;
        let differs = (claimed - cost).abs() > OPTIMALITY_TOLERANCE * cost;
        differs.then(|| format!("it says that its plan costs {claimed}, and the checker {cost}"))
    }

    fn conclude(&self, ending: Ending, output: &str) -> Result<Outcome, Error> {
        let crashed = |how: String| {
            self.context.listener.crashed();
            Ok(Outcome::Unknown(how))
        };
        let status = match ending {
            Ending::Flooded(how) => return crashed(format!("it {how}, and was killed")),
            Ending::OutOfTime => None,
            Ending::Exited(status) => Some(status),
        };
        let last_plan = self.plan.symlink_metadata().is_ok().then(|| self.hand_in());
        let Some(status) = status else { return Ok(Outcome::Unknown("killed after the time limit".into())) };
        if !status.success() {
            return crashed(format!("it ended with {status}: {output}"));
        }
        match last_plan {
            None if output.is_empty() => Ok(Outcome::Unknown("it wrote no plan".into())),
            None => Ok(Outcome::Unknown(format!("it wrote no plan: {output}"))),
            Some(Ok(remark)) => Ok(Outcome::Unknown(remark.unwrap_or_default())),
            Some(Err(why)) => {
                let name = &self.program.external.name;
                Err(Error::fault(format!("solver {name:?}: its plan cannot be read: {why}")))
            }
        }
    }
}
