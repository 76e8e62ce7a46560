//! Submits the shards of a suite as a Slurm job array, and a job that makes the report once they have ended.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Error, InputError};
use crate::format::file;

const FOLDER: &str = "slurm";
/// Commands reach the scripts as arguments, so no shell ever reads a path.
const SHARD_SCRIPT: &str = "#!/bin/sh\nshards=$1\nshift\nexec \"$@\" --shard \"$SLURM_ARRAY_TASK_ID/$shards\"\n";
const REPORT_SCRIPT: &str = "#!/bin/sh\nexec \"$@\"\n";

pub struct Submission<'a> {
    /// Absolute.
    pub folder: &'a Path,
    pub shards: u32,
    /// Those of `bench`, without a shard.
    pub arguments: Vec<OsString>,
    pub cpus: usize,
    pub memory: Option<u64>,
    /// The user's own, which override ours.
    pub options: &'a [String],
    pub wait: bool,
}

impl Submission<'_> {
    fn sbatch(
        &self,
        options: &[String],
        (name, script): (&str, &str),
        arguments: Vec<OsString>,
    ) -> Result<String, Error> {
        let path = self.folder.join(FOLDER).join(name);
        file::write_text(&path, script)?;
        let mut command = Command::new("sbatch");
        command
            .args(["--parsable", "--job-name=streamgrid"])
            .args(options)
            .args(self.options)
            .arg(path)
            .args(arguments);
        let output = command.current_dir(self.folder).stdin(Stdio::null()).output();
        let output = output.map_err(|why| {
            InputError::new("--slurm", format!("could not run sbatch ({why}); run this where Slurm is installed"))
        })?;
        // Under --wait, the status is that of the job.
        let job = String::from_utf8_lossy(&output.stdout)
            .trim()
            .split(';')
            .next()
            .filter(|job| job.parse::<u64>().is_ok())
            .map(String::from);
        match job {
            Some(job) if output.status.success() => Ok(job),
            Some(job) => {
                Err(Error::fault(format!("job {job} failed; its log is in {}", self.folder.join(FOLDER).display())))
            }
            None => Err(InputError::new(
                "--slurm",
                format!("sbatch refused the job: {}", String::from_utf8_lossy(&output.stderr).trim()),
            )
            .into()),
        }
    }

    /// Returns the ids of the array and of the report's job.
    pub fn submit(&self) -> Result<(String, String), Error> {
        let executable = std::env::current_exe().map_err(|error| Error::fault(error.to_string()))?;
        let program = super::process::OWN_COMMAND.get().cloned().unwrap_or(vec![executable.into()]);
        let mut options = vec![
            format!("--array=1-{}", self.shards),
            format!("--cpus-per-task={}", self.cpus),
            format!("--output={FOLDER}/%A_%a.log"),
        ];
        // The margin is for the supervisor, and for what a run takes between two looks at it.
        options.extend(self.memory.map(|bytes| format!("--mem={}M", (bytes >> 20) + 512)));
        let command =
            [vec![self.shards.to_string().into()], program.clone(), vec!["bench".into()], self.arguments.clone()];
        let array = self.sbatch(&options, ("shard.sh", SHARD_SCRIPT), command.concat())?;
        let mut options = vec![format!("--dependency=afterany:{array}"), format!("--output={FOLDER}/%j.log")];
        options.extend(self.wait.then(|| "--wait".into()));
        let report = self.sbatch(
            &options,
            ("report.sh", REPORT_SCRIPT),
            [program, vec!["report".into(), self.folder.into()]].concat(),
        )?;
        Ok((array, report))
    }
}
