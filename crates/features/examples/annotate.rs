//! Annotates variants with a peak track, a table of allelic scores and their distance to a gene.

use locuskit_core_types::{Chrom, Region, Variant};
use locuskit_features::{Annotator, Feature, FeatureError, Intervals, KeyedTable, Kind, Target};

fn main() -> Result<(), FeatureError> {
    let chrom = Chrom::new("chr1");
    let snp = |pos, reference, alt| Variant::new(".", chrom.clone(), pos, reference, alt);
    let mut annotator = Annotator::default();
    let peak = Region { chrom: chrom.clone(), start: 1_000, end: 1_200 };
    annotator.add(Intervals::new(Feature::new("H3K27ac", Kind::Binary, "histone"), [peak]))?;
    let cage = vec![Feature::new("CAGE", Kind::Allelic, "sad")];
    annotator.add(KeyedTable::new(cage, vec![snp(1_050, "A", "G")], ndarray::array![[0.7]]))?;

    let variants = [snp(1_050, "A", "G"), snp(1_050, "G", "A"), snp(5_500, "C", "T")];
    for (variant, values) in variants.iter().zip(annotator.annotate(&variants)?.rows()) {
        let distance = Target::at(1_000).distance(variant.pos);
        println!("{}: {values}, distance {distance:?}", variant.label());
    }
    Ok(())
}
