use std::path::{Path, PathBuf};

use super::choice::one_of;
use super::replanning::Replanning;
use super::{Exit, output};
use crate::analysis::changes::Differences;
use crate::draw::{Detail, Drawing, Panel, Picture, headline};
use crate::error::{Error, InputError};
use crate::format::{file, pdf};
use crate::problem::Plan;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum View {
    /// The nodes, what runs on each, and what flows between them
    Network,
    /// The DAG from sources to queries, coloured by node
    Operators,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  streamgrid draw instance.json plan.json --out plan.svg\n  \
    streamgrid draw instance.json plan.json --view operators --out dag.pdf\n  \
    streamgrid draw instance.json best.json greedy.json --out both.svg")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// A valid plan; without one, only the network is drawn
    plan: Option<PathBuf>,
    /// A second plan, to draw beside the first with their differences marked
    other: Option<PathBuf>,
    /// What to draw
    #[arg(long, value_enum, default_value = "network")]
    view: View,
    /// How much the network view says [default: the most that stays readable]
    #[arg(long, value_parser = one_of::<Detail>(&["full", "names", "nodes", "marks"]))]
    detail: Option<Detail>,
    /// In the operators view, show only what serves this query; may be repeated
    #[arg(long, value_name = "ID")]
    query: Vec<String>,
    /// Where to write the drawing; the ending, .svg, .pdf or .dot, picks the format
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    replanning: Replanning,
}

impl Arguments {
    fn check(&self) -> Result<(), InputError> {
        match self.view {
            _ if self.plan.is_none() && self.replanning.from.is_some() => {
                Err(InputError::new("--from", "it needs a plan to draw"))
            }
            View::Network if !self.query.is_empty() => Err(InputError::new("--query", "it needs --view operators")),
            View::Operators if self.detail.is_some() => Err(InputError::new("--detail", "it is for --view network")),
            View::Operators if self.plan.is_none() => Err(InputError::new("--view", "`operators` needs a plan")),
            _ => Ok(()),
        }
    }

    /// Each drawing, with its title.
    fn drawings(&self) -> Result<Vec<(Drawing, String)>, Error> {
        let (_, mut instance) = self.replanning.load(&self.instance)?;
        let paths: Vec<&Path> = self.plan.iter().chain(&self.other).map(PathBuf::as_path).collect();
        let plans = instance.load_plans(&paths)?;
        let instance = &instance;
        if self.plan.is_none() {
            let name = instance.name().map_or_else(|| self.instance.display().to_string(), String::from);
            let (drawing, _) = Drawing::new(instance, None)?;
            return Ok(vec![(drawing, name)]);
        }
        let drawn = |(path, plan): (&Path, Plan)| {
            self.replanning.check(instance, plan.problem())?;
            let (drawing, cost) = Drawing::new(instance, Some(&plan)).map_err(|error| error.in_file(path))?;

            let mut headline = headline(instance, plan.problem(), cost.unwrap_or(0.0));
            if let Some(differences) = Differences::new(instance, &plan, 0)? {
                headline += &format!("; needs: {}", differences.in_words());
            }
            match path.file_stem() {
                Some(name) if self.other.is_some() => Ok((drawing, format!("{}: {headline}", name.display()))),
                _ => Ok((drawing, headline)),
            }
        };
        paths.into_iter().zip(plans).map(drawn).collect()
    }
}

pub fn run(arguments: Arguments) -> Result<Exit, Error> {
    let Arguments { instance, plan, other, view, detail, query, out, replanning } = &arguments;
    let ending = output::ending(out, &["svg", "pdf", "dot"])?;
    arguments.check()?;
    for input in std::iter::once(instance).chain(plan).chain(other).chain(&replanning.from) {
        output::check_target(out, Some(input))?;
    }
    let drawings = arguments.drawings()?;
    let panels: Vec<_> = drawings.iter().map(|(drawing, title)| Panel { drawing, title }).collect();
    let picture = match view {
        View::Network => Picture::of_network(&panels, *detail, 0.0)?,
        View::Operators => Picture::of_operators(&panels, query)?,
    };
    let bytes = match ending {
        "svg" => picture.to_svg().into_bytes(),
        "pdf" => pdf::from_svg(&picture.to_svg())?,
        _ => picture.to_dot().into_bytes(),
    };
    file::write_atomically(out, |target| target.write_all(&bytes))?;
    output::remark(format_args!("wrote {}", out.display()));
    Ok(Exit::Done)
}
