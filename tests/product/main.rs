//! Tests through the public API and the command line. They are one program, so that HiGHS is linked once.

mod bad_input;
mod cases;
mod checker;
mod commands;
mod exports;
mod generators;
mod imports;
mod joins;
mod placement;
mod properties;
mod relaxations;
mod report;
mod support;
mod worlds;
