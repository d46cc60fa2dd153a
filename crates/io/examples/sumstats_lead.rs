//! Prints the strongest association in a statistics file of any layout.
//!
//! `cargo run --release -p locuskit-io --example sumstats_lead -- FILE [chrom=1,pos=3,p=5]`

use std::path::Path;

use locuskit_io::sumstats::{self, ReadOptions};
use locuskit_numeric::order::argmax;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("give a file of statistics")?;
    let columns = arguments.next().unwrap_or_default().parse()?;
    let table =
        sumstats::read(Path::new(&path), &ReadOptions { columns, ..ReadOptions::default() })?;
    if let Some(layout) = table.description.layout {
        println!("{layout}: {} rows, {} dropped", table.len(), table.dropped.total());
    }
    if let Some(row) = argmax((0..table.len()).map(|row| table.z(row).abs())) {
        println!("{}: z = {:.2}", table.variant(row).label(), table.z(row));
    }
    Ok(())
}
