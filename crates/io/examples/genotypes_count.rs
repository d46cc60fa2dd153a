//! Prints each variant's ALT dosages: `genotypes_count FILE [CHROM START END]`.

use std::error::Error;
use std::io::{BufWriter, Write, stdout};
use std::path::Path;

use locuskit_core_types::{Chrom, Region};
use locuskit_io::genotypes::GenotypeSource;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (path, regions) = match &arguments[..] {
        [path] => (path, None),
        [path, chrom, start, end] => (
            path,
            Some(vec![Region {
                chrom: Chrom::new(chrom),
                start: start.parse()?,
                end: end.parse()?,
            }]),
        ),
        _ => return Err("usage: genotypes_count FILE [CHROM START END]".into()),
    };
    let source = GenotypeSource::open(Path::new(path))?;
    let table = source.read(regions.as_deref())?;
    let mut out = BufWriter::new(stdout().lock());
    writeln!(out, "variant\t{}", source.samples().join("\t"))?;
    for (index, variant) in table.variants.iter().enumerate() {
        write!(out, "{}", variant.key())?;
        for sample in 0..source.samples().len() {
            write!(out, "\t{}", table.matrix.row(index).get(sample))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
