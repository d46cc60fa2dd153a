//! Prints the members of credible sets that have a PIP above 0.9:
//! `cargo run --example list_confident_variants -- results/finemap`.

use locuskit_results::ResultsReader;
use locuskit_results::rows::CredibleSetsRow;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, directory] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: list_confident_variants RESULTS_DIRECTORY".into());
    };
    let reader = ResultsReader::open_posteriors(directory.as_ref())?;
    reader.scan::<CredibleSetsRow>(|row| {
        if row.pip > 0.9 {
            println!("{}\t{}\t{}\t{}", row.locus, row.study, row.variant_id, row.pip);
        }
        Ok(())
    })?;
    Ok(())
}
