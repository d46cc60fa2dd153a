//! A step of one's own: prints each study's strongest variant at each locus of a project.
//!
//! `cargo run -p locuskit-pipeline --example lead_variants -- PROJECT.toml`
//!
//! With no argument it simulates a small project.

use std::error::Error;

use locuskit_pipeline::demo::{CohortParams, write_cohort};
use locuskit_pipeline::{Dataset, LocusData, Options, Project, StudyData};

fn main() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let project = match std::env::args_os().nth(1) {
        Some(path) => path.into(),
        None => write_cohort(&CohortParams::default().genes(4).simulate()?, directory.path())?,
    };
    let dataset = Dataset::load(&Project::read(&project)?, &Options::default())?;
    let format_leads = |locus: &LocusData<'_>| {
        Ok(locus.studies.iter().filter_map(|study| format_lead(locus, study)).collect::<String>())
    };
    Ok(dataset.map_loci("Scanning", format_leads, |lines| {
        print!("{lines}");
        Ok(())
    })?)
}

fn format_lead(locus: &LocusData<'_>, study: &StudyData<'_>) -> Option<String> {
    let tested = locus.variants.iter().zip(&study.z).filter(|(_, z)| !z.is_nan());
    let (variant, z) = tested.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
    Some(format!("{}\t{}\t{}\t{z:.1}\n", locus.locus.id, study.info.name, variant.id))
}
