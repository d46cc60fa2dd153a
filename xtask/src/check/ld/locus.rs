//! The files of one simulated locus: statistics from half of a cohort, and LD from each half.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use locuskit_core_types::GenotypeMatrix;
use locuskit_kernels::dense::compute_row_products;
use ndarray::{Array1, Array2, Axis};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const VARIANT_COUNT: usize = 600;
/// The trait with effects of 20 and 12, from which the corrupted traits are derived.
pub const MAIN_TRAIT: &str = "20_12";

/// A trait whose statistics are z ~ N(R b, R).
pub struct TraitDesign {
    pub name: &'static str,
    effects: &'static [f32],
    n: u32,
    /// One variant in this many is typed, in addition to the causal ones.
    typed_step: usize,
}

pub const TRAIT_DESIGNS: [TraitDesign; 6] = [
    TraitDesign { name: MAIN_TRAIT, effects: &[20.0, 12.0], n: 50_000, typed_step: 1 },
    TraitDesign { name: "20_12_sparse", effects: &[20.0, 12.0], n: 50_000, typed_step: 10 },
    TraitDesign { name: "7_5", effects: &[7.0, 5.0], n: 50_000, typed_step: 1 },
    TraitDesign { name: "40", effects: &[40.0], n: 1_000_000, typed_step: 1 },
    TraitDesign { name: "100_60", effects: &[100.0, 60.0], n: 10_000_000, typed_step: 1 },
    TraitDesign {
        name: "20_15_12_10_8",
        effects: &[20.0, 15.0, 12.0, 10.0, 8.0],
        n: 50_000,
        typed_step: 1,
    },
];

/// The main trait with one statistic changed.
pub struct Corruption {
    pub name: &'static str,
    /// The variant's |r| with the stronger causal variant; None for that variant itself.
    abs_r_range: Option<(f32, f32)>,
    corrupt_z: fn(f32) -> f32,
}

pub const CORRUPTIONS: [Corruption; 6] = [
    Corruption { name: "flipped_lead", abs_r_range: None, corrupt_z: |z| -z },
    Corruption { name: "flipped_r_over_0.9", abs_r_range: Some((0.9, 1.1)), corrupt_z: |z| -z },
    Corruption { name: "flipped_r_0.5_to_0.9", abs_r_range: Some((0.5, 0.9)), corrupt_z: |z| -z },
    Corruption { name: "flipped_r_0.2_to_0.5", abs_r_range: Some((0.2, 0.5)), corrupt_z: |z| -z },
    Corruption { name: "zeroed_r_over_0.9", abs_r_range: Some((0.9, 1.1)), corrupt_z: |_| 0.0 },
    Corruption { name: "unlinked_set_to_15", abs_r_range: Some((0.0, 0.1)), corrupt_z: |_| 15.0 },
];

impl Corruption {
    /// Whether the variant has |r| of at least 0.5 with a causal one, so that LD QC can detect it.
    pub fn has_proxy(&self) -> bool {
        self.abs_r_range.is_some_and(|(min_r, _)| min_r >= 0.5)
    }
}

/// The truth about one trait, as variant IDs.
pub struct TraitTruth {
    pub name: &'static str,
    pub causal: Vec<String>,
    pub corrupted: Option<String>,
}

pub struct SimulatedLocus {
    pub traits: Vec<TraitTruth>,
}

fn get_position(variant: usize) -> usize {
    1000 + 400 * variant
}

fn format_id(variant: usize) -> String {
    format!("chr1_{}_A_G", get_position(variant))
}

/// Rows with a mean of 0 and a length of 1.
fn normalise_rows(x: &Array2<f32>) -> Array2<f32> {
    let centred = x - x.sum_axis(Axis(1)).insert_axis(Axis(1)) / x.ncols() as f32;
    &centred / centred.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1))
}

impl SimulatedLocus {
    /// Writes all.tsv, main.tsv, {study,rounded,panel}.bin, panel.vcf and project.toml.
    pub fn write(genotypes: &GenotypeMatrix, seed: u64, directory: &Path) -> Result<Self> {
        let mut rng = ChaCha8Rng::seed_from_u64(1000 + seed);
        let start = rng.random_range(0..genotypes.n_variants() - VARIANT_COUNT);
        // The file's own order puts whole populations in one half, which is the harder case.
        let mut samples: Vec<usize> = (0..genotypes.n_samples()).collect();
        if seed.is_multiple_of(2) {
            samples.shuffle(&mut rng);
        }
        let [study, panel] =
            <[&[usize]; 2]>::from(samples.split_at(samples.len() / 2)).map(|half| {
                Array2::from_shape_fn((VARIANT_COUNT, half.len()), |(j, i)| {
                    genotypes.row(start + j).get(half[i])
                })
            });
        fs::create_dir(directory)?;
        write_vcf(&panel, &directory.join("panel.vcf"))?;
        let (study, panel) = (normalise_rows(&study), normalise_rows(&panel));
        let r = compute_row_products(study.view(), study.view());
        write_matrix(&r, &directory.join("study.bin"))?;
        write_matrix(&r.mapv(|r| (r * 100.0).round() / 100.0), &directory.join("rounded.bin"))?;
        write_matrix(
            &compute_row_products(panel.view(), panel.view()),
            &directory.join("panel.bin"),
        )?;
        let settings = "name = 'main'\nsumstats = 'main.tsv'\nld = 'panel.bin'\nld_samples = 179";
        fs::write(directory.join("project.toml"), format!("[[study]]\n{settings}\n"))?;

        let mut order: Vec<usize> = (0..VARIANT_COUNT).collect();
        order.shuffle(&mut rng);
        let (mut table, mut traits) =
            (String::from("phenotype_id\tvariant_id\tz\tn\n"), Vec::new());
        for design in &TRAIT_DESIGNS {
            let (causal, others) = order.split_at(design.effects.len());
            let mut y = Array1::from_shape_simple_fn(study.ncols(), || rng.sample(StandardNormal));
            for (&j, &effect) in causal.iter().zip(design.effects) {
                y.scaled_add(if rng.random() { effect } else { -effect }, &study.row(j));
            }
            let mut append_trait =
                |table: &mut String, name, z: &Array1<f32>, corrupted: Option<usize>| {
                    traits.push(TraitTruth {
                        name,
                        causal: causal.iter().map(|&j| format_id(j)).collect(),
                        corrupted: corrupted.map(format_id),
                    });
                    let mut typed = (0..VARIANT_COUNT)
                        .filter(|j| j % design.typed_step == 0 || causal.contains(j));
                    typed.try_for_each(|j| {
                        writeln!(table, "{name}\t{}\t{}\t{}", format_id(j), z[j], design.n)
                    })
                };
            let z = study.dot(&y);
            append_trait(&mut table, design.name, &z, None)?;
            if design.name != MAIN_TRAIT {
                continue;
            }
            fs::write(directory.join("main.tsv"), &table)?;
            for corruption in &CORRUPTIONS {
                let variant = corruption.abs_r_range.map_or(Some(&causal[0]), |(min_r, max_r)| {
                    others.iter().find(|&&j| (min_r..max_r).contains(&r[[causal[0], j]].abs()))
                });
                let Some(&variant) = variant else { continue };
                let mut z = z.clone();
                z[variant] = (corruption.corrupt_z)(z[variant]);
                append_trait(&mut table, corruption.name, &z, Some(variant))?;
            }
        }
        fs::write(directory.join("all.tsv"), table)?;
        Ok(Self { traits })
    }
}

/// PLINK 2's binary layout, with its list of variants.
fn write_matrix(r: &Array2<f32>, path: &Path) -> Result<()> {
    let mut bytes = Vec::with_capacity(4 * r.len());
    for value in r {
        bytes.extend_from_slice(&value.to_le_bytes());
    }
    fs::write(path, bytes)?;
    let ids: String = (0..r.nrows()).map(|j| format_id(j) + "\n").collect();
    Ok(fs::write(path.with_added_extension("vars"), ids)?)
}

fn write_vcf(dosages: &Array2<f32>, path: &Path) -> Result<()> {
    let mut text =
        String::from("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT");
    for sample in 0..dosages.ncols() {
        write!(text, "\ts{sample}")?;
    }
    for (j, row) in dosages.rows().into_iter().enumerate() {
        write!(text, "\nchr1\t{}\t{}\tA\tG\t.\t.\t.\tGT", get_position(j), format_id(j))?;
        text.extend(row.iter().map(|&dosage| ["\t0/0", "\t0/1", "\t1/1"][dosage as usize]));
    }
    Ok(fs::write(path, text + "\n")?)
}
