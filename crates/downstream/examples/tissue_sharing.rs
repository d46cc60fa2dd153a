//! Prints how the tissues of some results share their signals, and writes the tables:
//! `cargo run --example tissue_sharing -- results sharing`.

use locuskit_downstream::{FitInputs, Sharing};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, results, out] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: tissue_sharing RESULTS OUTPUT_DIRECTORY".into());
    };
    let results = FitInputs { paths: vec![results.into()], ..FitInputs::default() };
    let summary = locuskit_downstream::run(&Sharing { results, groups: None }, out.as_ref())?;
    for warning in summary.log.warnings() {
        eprintln!("note: {warning}");
    }
    println!("{}", summary.lines.join("\n"));
    Ok(())
}
