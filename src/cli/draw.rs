use std::path::PathBuf;

use super::Exit;
use super::output::{self, brief};
use crate::error::Error;
use crate::format::{file, pdf};
use crate::problem::Instance;
use crate::problem::Plan;
use crate::report::draw::Drawing;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid draw instance.json plan.json --out plan.svg")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// A valid plan; without one, only the network is drawn
    plan: Option<PathBuf>,
    /// Where to write the drawing; the ending, .svg, .pdf or .dot, picks the format
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Arguments { instance: path, plan: plan_path, out }: Arguments) -> Result<Exit, Error> {
    let ending = output::ending(&out, &["svg", "pdf", "dot"])?;
    [Some(&path), plan_path.as_ref()]
        .into_iter()
        .try_for_each(|input| output::check_target(&out, input.map(PathBuf::as_path)))?;
    let instance = Instance::load(&path)?;
    let plan = plan_path.as_ref().map(|path| Plan::load(&instance, path)).transpose()?;
    let (drawing, cost) =
        Drawing::new(&instance, plan.as_ref()).map_err(|error| error.in_file(plan_path.as_ref().unwrap_or(&path)))?;
    let title = plan.map_or_else(
        || instance.name().unwrap_or("").into(),
        |plan| format!("{}, cost {}", plan.problem(), brief(cost)),
    );
    let svg = || drawing.to_svg(&title, drawing.heaviest_flow());
    let bytes = match ending {
        "svg" => svg().into_bytes(),
        "pdf" => pdf::from_svg(&svg())?,
        _ => drawing.to_dot(&title).into_bytes(),
    };
    file::write_whole(&out, |target| target.write_all(&bytes))?;
    output::remark(format_args!("wrote {}", out.display()));
    Ok(Exit::Done)
}
