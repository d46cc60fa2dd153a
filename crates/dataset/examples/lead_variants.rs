//! Prints the variant with the largest |z| of each study at each locus of a project.
//!
//! `cargo run -p locuskit-dataset --example lead_variants -- project.toml`

use locuskit_dataset::{Error, LoadOptions, LocusData, PartitionedProject};
use locuskit_io::project::Project;
use locuskit_numeric::order::argmax;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: lead_variants PROJECT.toml")?;
    let project = Project::read(path.as_ref())?;
    let partitioned = PartitionedProject::open_whole(&project, &LoadOptions::default())?;
    for warning in partitioned.log().warnings() {
        eprintln!("warning: {warning}");
    }

    let format_rows = |locus: &LocusData<'_>| {
        let mut rows = String::new();
        for study in &locus.studies {
            if let Some(lead) = argmax(study.z.iter().map(|z| z.abs())) {
                let (variant, z) = (&locus.variants[lead].id, study.z[lead]);
                rows += &format!("{}\t{}\t{variant}\t{z:.3}\n", locus.locus.id, study.info.name);
            }
        }
        Ok::<_, Error>(rows)
    };
    println!("locus\tstudy\tvariant_id\tz");
    Ok(partitioned.stream_loci("Finding lead variants", format_rows, |_, rows| {
        print!("{rows}");
        Ok(())
    })?)
}
