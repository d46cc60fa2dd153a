//! The genotype and annotation readers on real files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use anyhow::{Context as _, Result, ensure};
use flate2::read::MultiGzDecoder;
use locuskit_core_types::{Chrom, Region};
use locuskit_io::annotations::{
    AnnotationKind, IntervalContent, SadScores, read_genes, read_intervals,
};
use locuskit_io::genotypes::{DecodedGenotypes, GenotypeSource};
use locuskit_io::phenotypes;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::context::Context;

const GEUVADIS_GENOTYPES: &str = "data/geuvadis/genotypes.chr22.vcf.gz";

pub fn run(context: &Context) -> Result<()> {
    let source = GenotypeSource::open(&context.shared_path(GEUVADIS_GENOTYPES))?;
    let cohort = source.read(None)?;
    compare_calls_with_text(context, &cohort)?;
    compare_index_with_scan(&source, &cohort)?;
    compare_formats(context)?;
    compare_gene_models(context)?;
    check_track_kinds(context)?;
    compare_sad_scores_with_h5py(context)
}

/// The lines of a gzipped file that do not start with `#`.
fn read_data_lines(
    context: &Context,
    name: &str,
) -> Result<impl Iterator<Item = std::io::Result<String>> + use<>> {
    let lines = BufReader::new(MultiGzDecoder::new(File::open(context.shared_path(name))?)).lines();
    Ok(lines.filter(|line| !line.as_ref().is_ok_and(|line| line.starts_with('#'))))
}

fn compare_calls_with_text(context: &Context, cohort: &DecodedGenotypes) -> Result<()> {
    let mut count = 0;
    for (index, line) in read_data_lines(context, GEUVADIS_GENOTYPES)?.enumerate() {
        let (line, variant) = (line?, cohort.variants.get(index).context("too few variants")?);
        let fields: Vec<&str> = line.split('\t').collect();
        ensure!(
            variant.key() == [0, 1, 3, 4].map(|index| fields[index]).join("_"),
            "{variant:?} differs"
        );
        let row = cohort.matrix.row(index);
        for (sample, call) in fields[9..].iter().enumerate() {
            let alt_count = call.bytes().filter(|&byte| byte == b'1').count();
            ensure!(row.get(sample) == alt_count as f32, "a call of {} differs", variant.id);
        }
        count += 1;
    }
    ensure!(count == cohort.variants.len(), "too many variants");
    println!("GEUVADIS: every call of {count} variants equals a plain reading of the text");
    Ok(())
}

fn compare_index_with_scan(source: &GenotypeSource, all: &DecodedGenotypes) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..50 {
        let regions = [100, 20_000, 300_000].map(|width| {
            let start = all.variants[rng.random_range(0..all.variants.len())].pos;
            Region { chrom: Chrom::new("22"), start, end: start + width }
        });
        let actual = source.read(Some(&regions))?;
        let select_rows = |cohort: &'_ DecodedGenotypes| {
            let indices = 0..cohort.variants.len();
            let is_inside = |index: &usize| {
                let variant = &cohort.variants[*index];
                regions.iter().any(|region| region.contains(&variant.chrom, variant.pos))
            };
            indices.filter(is_inside).collect::<Vec<_>>()
        };
        let expected =
            select_rows(all).into_iter().map(|index| (&all.variants[index], all.matrix.row(index)));
        let actual_rows = actual.variants.iter().zip((0..).map(|index| actual.matrix.row(index)));
        ensure!(actual_rows.eq(expected), "the index gives other variants for {regions:?}");
    }
    println!("GEUVADIS: 50 queries of the index equal a scan");
    Ok(())
}

fn compare_formats(context: &Context) -> Result<()> {
    let read = |extension| -> Result<_> {
        let path = context.shared_path("data/formats/regenie_example").with_extension(extension);
        let source = GenotypeSource::open(&path)?;
        Ok((source.samples().to_vec(), source.read(None)?))
    };
    let bed = read("bed")?;
    ensure!(
        (bed.0.len(), bed.1.variants.len()) == (500, 1_000),
        "expected 500 samples and 1,000 variants"
    );
    ensure!(read("pgen")? == bed && read("bgen")? == bed, "the formats differ");
    println!("REGENIE's example: bed, pgen and bgen give the same samples, variants and calls");
    Ok(())
}

/// GENCODE's gene lines, its transcript lines and the expression file give each gene the same TSS.
fn compare_gene_models(context: &Context) -> Result<()> {
    let read_start_sites = |kind: &str| -> Result<HashMap<_, _>> {
        let path =
            context.shared_path(&format!("data/annotations/gencode.v19.chr22.{kind}.gtf.gz"));
        Ok(read_genes(&path)?.into_iter().map(|gene| (gene.id, (gene.tss, gene.strand))).collect())
    };
    let genes = read_start_sites("genes")?;
    ensure!(
        genes == read_start_sites("transcripts")?,
        "the TSSs of gene and transcript lines differ"
    );
    let records =
        phenotypes::read(&context.shared_path("data/geuvadis/genes.50percent.chr22.bed.gz"))?
            .records;
    let is_same = |record: &&phenotypes::Phenotype| {
        let actual = genes.get(&record.id).map(|&(tss, strand)| (Some(tss), strand));
        actual == Some((record.tss, record.strand))
    };
    // The expression file gives the other eight a TSS that is not the end of their gene line.
    let (gene_count, matching_count) = (genes.len(), records.iter().filter(is_same).count());
    ensure!(
        (matching_count, records.len()) == (600, 608),
        "{matching_count} TSSs agree with GEUVADIS"
    );
    println!(
        "GENCODE: {gene_count} TSSs agree with those of transcripts, and {matching_count} with GEUVADIS"
    );
    Ok(())
}

fn check_track_kinds(context: &Context) -> Result<()> {
    let mut count = 0;
    for entry in fs::read_dir(context.shared_path("data/annotations"))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let expected = match () {
            () if name.contains(".gtf") || name.contains(".bed12") => AnnotationKind::GeneModels,
            () if name.contains(".tsv") => AnnotationKind::Table,
            () => AnnotationKind::Intervals,
        };
        ensure!(
            AnnotationKind::from_path(&path)? == expected,
            "{name} is not detected as {expected}"
        );
        if expected == AnnotationKind::Intervals {
            let track = read_intervals(&path)?;
            let line_count = read_data_lines(context, &format!("data/annotations/{name}"))?.count();
            ensure!(
                track.regions.len() == line_count,
                "{name}: the region count differs from the line count"
            );
            let has_expected_content = match track.content {
                IntervalContent::States { names, .. } => {
                    name.contains("ChromHMM25") && names.len() == 25
                }
                content => content == IntervalContent::Presence && !name.contains("ChromHMM"),
            };
            ensure!(has_expected_content, "the fourth column of {name} is misread");
            count += 1;
        }
    }
    ensure!(count > 0, "data/annotations has no track");
    println!("{count} tracks are read in full, and only ChromHMM's as states");
    Ok(())
}

fn compare_sad_scores_with_h5py(context: &Context) -> Result<()> {
    let scores = SadScores::open(&context.shared_path("data/formats/basenji.sad.h5"))?;
    let (variant, score) = (&scores.variants()[1], scores.read(&[1], &[1_022])?[[0, 0]]);
    ensure!(
        (scores.variants().len(), scores.target_ids().len()) == (16, 1_024),
        "expected 16 variants and 1,024 targets"
    );
    // The 16-bit float nearest to -8.32.
    ensure!(variant.id == "rs12740374" && score == -1_065.0 / 128.0, "{variant:?} has {score}");
    println!("Basenji: 16 variants by 1,024 targets, and the score of rs12740374 that h5py gives");
    Ok(())
}
