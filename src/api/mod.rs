//! For programs: instances built in code, and what the commands `import`, `bench` and `report` do.

mod bench;
mod builder;
mod import;

#[cfg(feature = "cli")]
pub use self::bench::serve_workers;
pub use self::bench::{Benchmark, Finished, set_worker_command, write_report};
pub use self::builder::{Entry, InstanceBuilder};
pub use self::import::{Import, Imported};
