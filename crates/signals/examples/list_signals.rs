//! Prints the signals of a GWAS, under one causal variant for each locus:
//! `cargo run --example list_signals -- gwas.tsv.gz`.

use locuskit_io::sumstats::ReadOptions;
use locuskit_runtime::RunLog;
use locuskit_signals::{SignalSet, TraitDescription, TraitFile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: list_signals GWAS")?;
    let (options, mut log) = (ReadOptions::default(), RunLog::default());
    let file = TraitFile::read_statistics(path.as_ref(), "gwas", &options, &mut log)?;
    for (id, signal) in SignalSet::from_files(&[file], &TraitDescription::default())?.iter() {
        println!("{id}\t{} variants in the credible set", signal.set_size);
    }
    Ok(())
}
