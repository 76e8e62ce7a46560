use std::io::{self, BufRead};

use super::Exit;
use super::output::{self, Diversion};
use crate::error::{Error, InputError};
use crate::run::worker::{Job, work};
use crate::solve::Registry;

pub fn run(registry: &Registry) -> Result<Exit, Error> {
    let line = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
    let job: Job =
        serde_json::from_str(&line).map_err(|_| InputError::new("", "only `streamgrid bench` starts workers"))?;
    std::thread::spawn(|| {
        // The parent holds the input open for as long as it lives.
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        output::exit_now(Exit::Fault)
    });
    work(&job, registry, &Diversion::start()?.real_output);
    Ok(Exit::Done)
}
