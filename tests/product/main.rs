//! Tests through the public API and the command line. They are one program, so that HiGHS is linked once.

mod bad_input;
mod cases;
mod checker;
mod commands;
mod exports;
mod externals;
mod generators;
mod imported;
mod imports;
mod joins;
mod layout;
mod networks;
mod placement;
mod properties;
mod relaxations;
mod released;
mod report;
mod resuming;
mod sql_faults;
mod suites;
mod support;
mod workloads;
mod worlds;
