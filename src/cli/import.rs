use std::path::{Path, PathBuf};

use super::{Exit, output};
use crate::error::Error;
use crate::import::{Imported, job, network, orlib, read_network, sql, steiner};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  streamgrid import network latency.csv --round-trip --out network.json\n  streamgrid import sql queries --network network.json --source paris --at tokyo --out instance.json\n  streamgrid solve instance.json --problem placement --savings"
)]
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
    /// GraphML, GML, node-link JSON, an edge list or a latency table; the instance has only a network
    #[command(
        allow_negative_numbers = true,
        after_help = "Examples:\n  streamgrid import network Abilene.gml --out network.json\n  streamgrid import network pings.csv --latency-key avg_rtt --round-trip --out network.json"
    )]
    Network {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        settings: network::Settings,
    },
    /// Schemas, views and queries in CQL, Flink SQL or ksqlDB's SQL, on a network
    #[command(
        after_help = "Examples:\n  streamgrid import sql queries --network network.json --source bids=paris --at tokyo --out instance.json\n  streamgrid import sql ddl.sql q1.sql --network network.json --settings sites.toml --out instance.json"
    )]
    Sql {
        /// Files, or folders of .sql and .cql files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// An instance, or a file that `import network` reads without flags
        #[arg(long, value_name = "FILE")]
        network: PathBuf,
        /// Where to write the instance
        #[arg(long, value_name = "INSTANCE")]
        out: PathBuf,
        #[command(flatten)]
        flags: sql::Flags,
    },
    /// A join graph of the Join Order Benchmark, with its true sizes as rates
    #[command(
        after_help = "Example:\n  streamgrid import job 1a.csv --network network.json --seed 2 --out instance.json"
    )]
    Job {
        #[command(flatten)]
        files: Files,
        /// An instance, or a file that `import network` reads without flags [default: points in a plane]
        #[arg(long, value_name = "FILE")]
        network: Option<PathBuf>,
        /// For the sites of the tables and the query
        #[arg(long, value_name = "K", default_value_t = 1)]
        seed: u64,
    },
    /// An OR-Library set-cover file; its optimum is the instance's under select-composable
    #[command(after_help = "Example:\n  streamgrid import orlib scp41.txt --out instance.json")]
    Orlib(Files),
    /// A SteinLib or PACE file; its optimum is the instance's under project-relayed
    #[command(after_help = "Example:\n  streamgrid import steiner b01.stp --out instance.json")]
    Steiner(Files),
}

impl Files {
    fn source(&self) -> Result<&Path, Error> {
        output::check_target(&self.out, Some(&self.file)).map(|()| &*self.file)
    }
}

pub fn run(Arguments { format }: Arguments) -> Result<Exit, Error> {
    let base = |network: &Path, out: &Path| {
        output::check_target(out, Some(network))?;
        let Imported { doc, remarks } = read_network(network)?;
        remarks.iter().for_each(|remark| output::remark(format_args!("{}: {remark}", network.display())));
        Ok::<_, Error>(doc)
    };
    let (imported, out) = match &format {
        Format::Orlib(files) => (orlib::read(files.source()?)?, &files.out),
        Format::Steiner(files) => (steiner::read(files.source()?)?, &files.out),
        Format::Network { files, settings } => (network::read(files.source()?, settings)?, &files.out),
        Format::Job { files, network, seed } => {
            let network = network.as_ref().map(|network| base(network, &files.out)).transpose()?;
            (job::read(files.source()?, network.as_ref(), *seed)?, &files.out)
        }
        Format::Sql { files, network, out, flags } => {
            let files = sql::files(files)?;
            files.iter().chain(&flags.settings).try_for_each(|file| output::check_target(out, Some(file)))?;
            (sql::read(&files, &base(network, out)?, flags)?, out)
        }
    };
    imported.doc.write(out)?;
    output::remark(format_args!("wrote {}", out.display()));
    imported.remarks.iter().for_each(|remark| output::remark(format_args!("  {remark}")));
    Ok(Exit::Done)
}
