//! Benchmarks. Each times a peer and locuskit in one run, and prints their ratio.

mod analyze;
mod biobank;
mod cafeh;
mod coloc;
mod ems;
mod forest;
mod limits;
mod python;
mod qtl;
mod read;
mod scale;
mod susie;
mod susie_rss;
mod wide;

use crate::task::Task;

pub const ALL: &[Task] = &[
    Task::new("analyze", analyze::run),
    Task::new("biobank", biobank::run),
    Task::new("cafeh", cafeh::run),
    Task::new("coloc", coloc::run),
    Task::new("ems", ems::run),
    Task::new("forest", forest::run),
    Task::new("limits", limits::run),
    Task::new("python", python::run),
    Task::new("qtl", qtl::run),
    Task::new("read", read::run),
    Task::new("scale", scale::run),
    Task::new("susie", susie::run),
    Task::new("susie-rss", susie_rss::run),
    Task::new("wide", wide::run),
];
