use std::path::PathBuf;

use super::{Exit, output};
use crate::error::Error;
use crate::import::{network, orlib, steiner};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    format: Format,
}

#[derive(clap::Args)]
struct Files {
    /// The file to read
    file: PathBuf,
    /// Where to write the instance
    #[arg(long, value_name = "INSTANCE")]
    out: PathBuf,
}

#[derive(clap::Subcommand)]
enum Format {
    /// An OR-Library set-cover file; its optimum is the instance's under select-composable
    Orlib(Files),
    /// A SteinLib or PACE file; its optimum is the instance's under project-relayed
    Steiner(Files),
    /// A GraphML network; the instance has only a network, for `generate --network`
    #[command(allow_negative_numbers = true)]
    Network {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        settings: network::Settings,
    },
}

pub fn run(Arguments { format }: Arguments) -> Result<Exit, Error> {
    let (Format::Orlib(files) | Format::Steiner(files) | Format::Network { files, .. }) = &format;
    output::check_target(&files.out, Some(&files.file))?;
    let imported = match &format {
        Format::Orlib(_) => orlib::read(&files.file)?,
        Format::Steiner(_) => steiner::read(&files.file)?,
        Format::Network { settings, .. } => network::read(&files.file, settings)?,
    };
    imported.doc.write(&files.out)?;
    output::remark(format_args!("wrote {}", files.out.display()));
    imported.remarks.iter().for_each(|remark| output::remark(format_args!("  {remark}")));
    Ok(Exit::Done)
}
