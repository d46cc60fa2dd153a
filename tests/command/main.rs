//! Tests that run the command as a user would, on simulated files.

mod analyze;
mod architecture;
mod cafeh;
mod cafeh_published;
mod check;
mod coloc;
mod demo;
mod ems;
mod finemap;
mod genotypes;
mod ld;
mod meta;
mod parts;
mod qtl;
mod released;
mod report;
mod results;
mod resume;
mod reweight;
mod run;
mod shards;
mod simulate;
mod support;
mod view;
