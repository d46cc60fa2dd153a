//! One module for each command: its arguments, and the job that it calls.

pub mod analyze;
pub mod cafeh;
mod cafeh_reference;
pub mod check;
pub mod coloc;
pub mod completions;
pub mod demo;
pub mod ems;
pub mod finemap;
pub mod merge;
pub mod meta;
pub mod qtl;
pub mod report;
pub mod reweight;
pub mod run;
pub mod simulate;
pub mod view;
