//! Runs one shard of a job in parallel, and prints its results, progress events and warnings.
//!
//! `cargo run -p locuskit-runtime --example sharded_job -- 2/3`

use std::convert::Infallible;
use std::error::Error;

use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::progress::{Progress, set_observer};
use locuskit_runtime::{RunLog, Shard};

#[derive(Debug, thiserror::Error)]
#[error("locus {0} has no variants")]
struct EmptyLocus(usize);

fn main() -> Result<(), Box<dyn Error>> {
    let shard: Option<Shard> = std::env::args().nth(1).map(|text| text.parse()).transpose()?;
    set_observer(|event| eprintln!("{event:?}"));

    let variant_counts = [900, 100, 0, 400, 300, 450, 450];
    let range = Shard::select_range(shard, &variant_counts);
    let loci: Vec<usize> =
        (0..variant_counts.len()).filter(|locus| range.contains(locus)).collect();

    let (progress, mut log) = (Progress::start("Counting", loci.len()), RunLog::default());
    let count_pairs = |&locus: &usize| Ok::<_, Infallible>((locus, variant_counts[locus].pow(2)));
    map_in_order(&loci, count_pairs, |(locus, pair_count)| {
        match pair_count {
            0 => log.warn(EmptyLocus(locus)),
            _ => println!("locus {locus} has {pair_count} LD matrix entries"),
        }
        progress.advance(1);
        Ok(())
    })?;
    for warning in log.warnings() {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
