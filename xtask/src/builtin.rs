//! Trains the built-in EMS, as `crates/ems/MODEL_CARD.md` describes. It reads nothing of chr22.

use anyhow::Result;
use locuskit_core_types::Chrom;
use locuskit_core_types::stored::Stored;
use locuskit_ems::{BUILTIN_NAME, Example, LabelSet, Model, train_builtin};
use rayon::prelude::*;

use crate::context::Context;
use crate::eqtls::{
    EqtlLocus, GENCODE_V26, find_labelled_target, load_annotations, read_fitted_loci,
    read_gtex_labels,
};

pub fn train(context: &Context) -> Result<()> {
    let annotations = load_annotations(context, GENCODE_V26, &[])?;
    let test_chromosome = Chrom::new("22");
    let create_example = |locus: locuskit_io::finemapping::PipLocus| {
        let target = find_labelled_target(&locus, &annotations.genes)?;
        let mut rows = Vec::from_iter(locus.variants.into_iter().zip(locus.pip));
        rows.retain(|(variant, _)| variant.chrom != test_chromosome);
        rows.sort_by_key(|(variant, _)| variant.pos);
        let (variants, labels): (Vec<_>, _) = rows.into_iter().unzip();
        Example::new(target, &variants, &LabelSet::create_label_posterior(labels))
    };
    let labelled: Vec<Example> =
        read_gtex_labels(context)?.into_par_iter().filter_map(create_example).collect();

    context.run_locuskit(
        "finemap --genotypes @data/geuvadis_chr18/chr18.pgen --out chr18 \
         --phenotypes @data/geuvadis_chr18/expression.bed.gz \
         --covariates @data/geuvadis_chr18/covariates.txt",
    )?;
    let loci = read_fitted_loci(&context.temp_path("chr18"), &annotations.genes)?;
    let fine_mapped = Vec::from_iter(loci.iter().filter_map(EqtlLocus::create_example));

    let (tissue, power) = train_builtin(&labelled, &fine_mapped, &annotations.annotator)?;
    let bytes = Model { build: None, tissues: vec![(BUILTIN_NAME.into(), tissue)] }.to_bytes()?;
    std::fs::write(context.root.join("crates/ems/builtin.ems"), &bytes)?;
    for (name, examples) in [("GTEx", &labelled), ("GEUVADIS chr18", &fine_mapped)] {
        let signal_count: usize = examples.iter().map(Example::n_sets).sum();
        println!("{name}: {signal_count} signals of {} genes", examples.len());
    }
    println!("power {power:.2}; wrote {} bytes to crates/ems/builtin.ems", bytes.len());
    Ok(())
}
