//! Loads a model file and scores variants against a gene. No solver is compiled.
//!
//! `cargo run -p locuskit-ems --example score_pairs -- model.ems TISSUE CHROM TSS POS...`
//!
//! This example reads no tracks, so it accepts only a model that was trained without any, and
//! prints the error for any other. With no arguments it trains a small model.

use std::error::Error;

use locuskit_core_types::stored::Stored;
use locuskit_core_types::{Chrom, CredibleSet, Effect, Posterior, Variant};
use locuskit_ems::{EmsParams, Example, Folds, Model, Scorer};
use locuskit_features::{Annotator, Target};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [] => {
            print_scores(&train_small_model()?, "liver", "chr1", 50_000, &[50_100, 55_000, 95_000])
        }
        [path, tissue, chrom, tss, positions @ ..] => {
            let positions: Vec<u32> =
                positions.iter().map(|p| p.parse()).collect::<Result<_, _>>()?;
            print_scores(&std::fs::read(path)?, tissue, chrom, tss.parse()?, &positions)
        }
        _ => Err("expected MODEL TISSUE CHROM TSS POS...".into()),
    }
}

fn print_scores(
    bytes: &[u8],
    tissue: &str,
    chrom: &str,
    tss: u32,
    positions: &[u32],
) -> Result<(), Box<dyn Error>> {
    let model = Model::from_bytes(bytes)?;
    let scorer = Scorer::new(model.tissue(tissue)?.clone(), &Annotator::default())?;
    let variants: Vec<Variant> = positions.iter().map(|&pos| make_variant(chrom, pos)).collect();
    for (variant, score) in variants.iter().zip(scorer.score_locus(Target::at(tss), &variants)?) {
        println!("{}\t{:.2e}\t{:.2}", variant.label(), score.ems, score.normalized);
    }
    Ok(())
}

fn make_variant(chrom: &str, pos: u32) -> Variant {
    Variant::new(".", Chrom::new(chrom), pos, "", "")
}

/// The bytes of a model of forty genes whose causal variants are near their TSSs.
fn train_small_model() -> Result<Vec<u8>, Box<dyn Error>> {
    let example = |gene: u32| {
        let (tss, causal) = (gene * 1_000_000, gene as usize % 8);
        let variants: Vec<Variant> =
            (0..200).map(|j| make_variant("chr1", tss + 400 * j)).collect();
        let alpha = (0..200).map(|j| f64::from(j == causal)).collect();
        let set = Some(CredibleSet { variants: vec![causal], purity: 1.0 });
        let posterior = Posterior::from_effects(200, vec![Effect { alpha, lbf: vec![], set }]);
        Example::new(Target::at(tss), &variants, &posterior)
    };
    let examples: Vec<Example> = (1..=40).filter_map(example).collect();
    let folds = Folds::contiguous(examples.iter().map(Example::span), 5)?;
    let liver = EmsParams::default().fit(&examples, &folds, &Annotator::default())?;
    Ok(Model { build: None, tissues: vec![("liver".into(), liver)] }.to_bytes()?)
}
