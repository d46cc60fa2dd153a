//! The checks. Each prints what it measured, and fails if that misses its target.

mod analyze;
mod arrow2;
mod cafeh;
mod cafeh_published;
mod chain;
mod coloc;
mod ems;
pub mod finemap;
mod formats;
mod genotypes;
mod install;
mod instruction_sets;
mod ld;
mod manual;
pub mod qtl;
mod released;
mod report;
mod scale;
mod signals;
mod workflow;

use crate::reproduce::{self, Experiment};
use crate::task::Requirement::{Chromium, Python, R, SharedData};
use crate::task::Task;

pub const ALL: &[Task] = &[
    Task::new("instruction-sets", instruction_sets::run),
    Task::new("analyze", analyze::run).require(&[R]),
    Task::new("cafeh", cafeh::run).require(&[SharedData]),
    Task::new("cafeh-published", cafeh_published::run).require(&[SharedData]),
    Task::new("chain/height", chain::check_known_colocalization).require(&[SharedData]),
    Task::new("chain/threads", chain::compare_thread_counts)
        .require(&[SharedData])
        .reserve_for_release(),
    Task::new("coloc", coloc::run).require(&[SharedData]),
    Task::new("ems/geuvadis", ems::geuvadis::run).require(&[SharedData]),
    Task::new("ems/builtin", ems::builtin::run).require(&[SharedData]).reserve_for_release(),
    Task::new("ems/genome", ems::genome::run).require(&[SharedData]).reserve_for_release(),
    Task::new("ems/sequence", ems::sequence::run).require(&[SharedData]).reserve_for_release(),
    Task::new("ems/planted", ems::planted::run).require(&[SharedData]).reserve_for_release(),
    Task::new("ems/paper", ems::paper::run).reserve_for_release(),
    Task::new("finemap", finemap::run).require(&[SharedData]),
    Task::new("formats", formats::run).require(&[SharedData]),
    Task::new("genotypes", genotypes::run).require(&[SharedData]),
    Task::new("ld/susier", ld::compare_with_susier).require(&[SharedData]),
    Task::new("ld/height", ld::check_height).require(&[SharedData]),
    Task::new("ld/simulated", ld::check_simulated_loci)
        .require(&[SharedData])
        .reserve_for_release(),
    Task::new("manual/syntax", manual::check_syntax),
    Task::new("manual/guide", |context| manual::run_page(context, "guide.md"))
        .require(&[SharedData])
        .reserve_for_release(),
    Task::new("manual/migrating", |context| manual::run_page(context, "migrating.md"))
        .require(&[SharedData, R]),
    Task::new("manual/python", |context| manual::run_page(context, "python.md"))
        .require(&[SharedData, Python]),
    Task::new("manual/results", |context| manual::run_page(context, "results.md")).require(&[R]),
    Task::new("qtl/null", qtl::check_permuted_expression).require(&[SharedData]),
    Task::new("qtl/tensorqtl", qtl::compare_with_tensorqtl)
        .require(&[SharedData, Python])
        .reserve_for_release(),
    Task::new("scale/results", scale::check_results_size)
        .require(&[SharedData])
        .reserve_for_release(),
    Task::new("scale/locus", scale::check_single_locus).reserve_for_release(),
    Task::new("scale/matrices", scale::check_ld_matrices).reserve_for_release(),
    Task::new("scale/gwas", scale::check_gwas_count).reserve_for_release(),
    Task::new("scale/serial", scale::check_serial_share)
        .require(&[SharedData])
        .reserve_for_release(),
    Task::new("signals/published", signals::check_published_loci).require(&[SharedData]),
    Task::new("signals/demo", signals::check_demo_seeds).reserve_for_release(),
    Task::new("signals/memory", signals::check_memory).reserve_for_release(),
    Task::new("released", released::run).require(&[SharedData, Python]),
    Task::new("report/pages", report::check_pages).require(&[SharedData, Python, Chromium]),
    Task::new("report/large", report::check_large_report)
        .require(&[Python, Chromium])
        .reserve_for_release(),
    Task::new("reproduce/main", |context| reproduce::check(context, Experiment::Main)),
    Task::new("reproduce/heterogeneity", |context| {
        reproduce::check(context, Experiment::Heterogeneity)
    }),
    Task::new("reproduce/traits", |context| reproduce::check(context, Experiment::Traits)),
    Task::new("reproduce/linked", |context| reproduce::check(context, Experiment::Linked)),
    Task::new("reproduce/coloc", |context| reproduce::check(context, Experiment::Coloc)),
    Task::new("reproduce/ems", |context| reproduce::check(context, Experiment::Ems)),
    Task::new("reproduce/ems-gtex", |context| reproduce::check(context, Experiment::EmsGtex))
        .require(&[SharedData])
        .reserve_for_release(),
    Task::new("arrow2", arrow2::run).reserve_for_release(),
    Task::new("install", install::run).require(&[Python]).reserve_for_release(),
    Task::new("workflow", workflow::run).require(&[Python]).reserve_for_release(),
];
