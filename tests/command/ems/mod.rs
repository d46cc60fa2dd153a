//! `locuskit ems`.

mod annotations;
mod builtin;
mod explain;
mod published;
mod score;
mod train;

use std::collections::BTreeSet;

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;
use locuskit_simulate::SimulatedCohort;

use crate::support::Scratch;

const SOURCES: &str = "--genes genes.gtf --annotations peaks/*.bed";

/// A cohort that is fine-mapped in `fm`, with its model in `ems`.
fn train_on_cohort(genes: usize, tissues: usize) -> (Scratch, SimulatedCohort) {
    let (scratch, cohort) =
        Scratch::with_cohort(CohortParams::default().genes(genes).tissues(tissues));
    scratch.run("finemap project.toml --out fm");
    scratch.run(&format!("ems train fm {SOURCES} --build hg19 --out ems --threads 1"));
    (scratch, cohort)
}

fn format_lines<T>(
    header: &str,
    items: impl IntoIterator<Item = T>,
    line: impl Fn(T) -> String,
) -> String {
    items.into_iter().fold(header.to_owned(), |text, item| text + &line(item) + "\n")
}

fn write_variants(scratch: &Scratch, cohort: &SimulatedCohort) {
    let line = |v: &locuskit_core_types::Variant| {
        format!("{} {} {} {} {}", v.id, v.chrom, v.pos, v.reference, v.alt)
    };
    scratch.write("variants.txt", format_lines("id chrom pos ref alt\n", &cohort.variants, line));
}

fn collect_distinct(rows: &[Record], column: &str) -> BTreeSet<String> {
    rows.iter().map(|row| row[column].clone()).collect()
}
