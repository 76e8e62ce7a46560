//! The temporary folders of runs.

use std::path::Path;

use tempfile::TempDir;

use crate::error::Error;

const PREFIX: &str = "streamgrid-";
pub const INSTANCE_NAME: &str = "instance.json";
pub const PLAN_NAME: &str = "last-plan.json";

/// It is removed when dropped.
pub fn folder() -> Result<TempDir, Error> {
    tempfile::Builder::new().prefix(PREFIX).tempdir().map_err(Error::io(&std::env::temp_dir()))
}

/// Removes the folder of a run whose parent is gone, and nothing else that a caller may name.
pub fn remove_if_ours(folder: &Path) {
    let has_our_name = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    if has_our_name && folder.join(INSTANCE_NAME).is_file() {
        std::fs::remove_dir_all(folder).ok();
    }
}
