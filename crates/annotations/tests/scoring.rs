//! Scoring with a model file, through the example program, on files that the tests write.

#[allow(dead_code, reason = "the tests call `write_scores`, not `main`")]
#[path = "../examples/score_with_model.rs"]
mod program;

use std::path::Path;
use std::{assert_matches, fs};

use locuskit_annotations::{
    AnnotationSources, Annotations, ColumnMap, Error, GeneModels, GenePairing, PairChunk,
    scan_pairs,
};
use locuskit_ems::core_types::stored::Stored;
use locuskit_ems::core_types::{Chrom, CredibleSet, Effect, Posterior, Region, Strand, Variant};
use locuskit_ems::features::{Annotator, Feature, Intervals, Kind, Target};
use locuskit_ems::{EmsParams, Example, Folds, Model, Scorer, VariantGenePair};
use tempfile::TempDir;

const GENE_COUNT: u32 = 60;
const GENE_LENGTH: u32 = 30_000;
const VARIANTS_PER_GENE: u32 = 100;

fn get_tss(gene: u32) -> u32 {
    gene * 3_000_000
}

fn get_target(gene: u32) -> Target {
    let tss = get_tss(gene);
    Target { tss: Some(tss), strand: Some(Strand::Forward), body: Some((tss, tss + GENE_LENGTH)) }
}

fn create_variant(gene: u32, index: u32) -> Variant {
    Variant::new(".", Chrom::new("chr1"), get_tss(gene) + 500 * index, "A", "G")
}

/// The index of a gene's causal variant, which is the only one in a peak.
fn get_causal_index(gene: u32) -> u32 {
    gene * 37 % VARIANTS_PER_GENE
}

/// Writes `genes.gtf`, `peaks.bed` and `unused.bed`.
fn write_annotations() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let (mut gtf, mut peaks) = (String::new(), String::new());
    // In descending order, so that file order differs from position order.
    for gene in (1..=GENE_COUNT).rev() {
        let (start, end) = (get_tss(gene), get_tss(gene) + GENE_LENGTH);
        gtf += &format!(
            "chr1\ttest\tgene\t{start}\t{end}\t.\t+\t.\t\
             gene_id \"ENSG{gene}.1\"; gene_name \"SYM{gene}\";\n"
        );
        let pos = create_variant(gene, get_causal_index(gene)).pos;
        peaks += &format!("chr1\t{}\t{}\n", pos - 51, pos + 50);
    }
    for (name, text) in
        [("genes.gtf", &*gtf), ("peaks.bed", &peaks), ("unused.bed", "chr1\t5\t9\n")]
    {
        fs::write(directory.path().join(name), text).unwrap();
    }
    directory
}

/// Trains on features built in memory, without this crate, and writes `model.ems`.
fn train_model(directory: &Path) -> Scorer {
    let mut annotator = Annotator::default();
    let mut add_track = |name, category, get_bounds: &dyn Fn(u32) -> [u32; 2]| {
        let regions = (1..=GENE_COUNT).map(get_bounds);
        let regions = regions.map(|[start, end]| Region { chrom: Chrom::new("chr1"), start, end });
        annotator.add(Intervals::new(Feature::new(name, Kind::Binary, category), regions)).unwrap();
    };
    add_track("genic", Feature::BASELINE, &|gene| [get_tss(gene), get_tss(gene) + GENE_LENGTH]);
    add_track("peaks", "intervals", &|gene| {
        let pos = create_variant(gene, get_causal_index(gene)).pos;
        [pos - 50, pos + 50]
    });
    let create_example = |gene| {
        let variants =
            Vec::from_iter((0..VARIANTS_PER_GENE).map(|index| create_variant(gene, index)));
        let causal = get_causal_index(gene) as usize;
        let alpha = (0..variants.len()).map(|index| f64::from(index == causal)).collect();
        let set = Some(CredibleSet { variants: vec![causal], purity: 1.0 });
        let posterior =
            Posterior::from_effects(variants.len(), vec![Effect { alpha, lbf: vec![], set }]);
        Example::new(get_target(gene), &variants, &posterior).unwrap()
    };
    let examples: Vec<Example> = (1..=GENE_COUNT).map(create_example).collect();
    let folds = Folds::contiguous(examples.iter().map(Example::span), 5).unwrap();
    let liver = EmsParams::default().fit(&examples, &folds, &annotator).unwrap();
    let model =
        Model { build: Some("GRCh38".into()), tissues: vec![("liver".into(), liver.clone())] };
    fs::write(directory.join("model.ems"), model.to_bytes().unwrap()).unwrap();
    Scorer::new(liver, &annotator).unwrap()
}

fn run_program(directory: &Path, pairs: &str, tracks: &[&str]) -> Result<String, String> {
    fs::write(directory.join("pairs.tsv"), pairs).unwrap();
    let files = ["model.ems", "pairs.tsv", "genes.gtf"].iter().chain(tracks);
    let mut arguments =
        Vec::from_iter(files.map(|name| directory.join(name).display().to_string()));
    arguments.insert(1, "liver".into());
    let mut output = Vec::new();
    program::write_scores(&arguments, &mut output).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(output).unwrap())
}

fn load_genes(directory: &Path) -> GeneModels {
    let sources =
        AnnotationSources { genes: Some(directory.join("genes.gtf")), tracks: Vec::new() };
    Annotations::load(&sources).unwrap().genes
}

fn scan_text(
    text: &str,
    genes: &GeneModels,
    pairing: GenePairing,
    sink: impl FnMut(PairChunk) -> Result<(), Error>,
) -> Result<u64, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Ok(scan_pairs(file.path(), &ColumnMap::default(), genes, pairing, sink)?.total())
}

#[test]
fn program_matches_a_scorer_built_in_memory() {
    let directory = write_annotations();
    let scorer = train_model(directory.path());
    let far_variant = create_variant(7, 3_000);
    let rows = [
        (create_variant(7, get_causal_index(7)), "SYM7", Some(7)),
        (create_variant(7, get_causal_index(7) - 1), "ENSG7.4", Some(7)),
        (create_variant(41, 90), "NA", Some(41)),
        (far_variant, "NA", None),
    ];
    let mut table = String::from("variant_id\tgene_id\nchr1_5_A_G\tUNKNOWN\n");
    let mut expected = String::from("v\tg\trf_score_raw\tems\tems_normalized\n");
    let mut normalized_scores = Vec::new();
    for (variant, gene_name, gene) in rows {
        table += &format!("{}\t{gene_name}\n", variant.label());
        let (gene_id, pair) = match gene {
            Some(gene) => {
                (format!("ENSG{gene}.1"), VariantGenePair { variant: 0, target: get_target(gene) })
            }
            None => ("NA".into(), VariantGenePair::without_gene(0, variant.pos)),
        };
        let score = scorer.score(&[&variant], &[pair]).unwrap()[0];
        let values = [score.raw, score.ems, score.normalized].map(|x| format!("{:.5e}", x as f32));
        expected += &format!("{}\t{gene_id}\t{}\n", variant.label(), values.join("\t"));
        normalized_scores.push(score.normalized);
    }
    assert!(normalized_scores[0] > 10.0 * normalized_scores[1], "{normalized_scores:?}");
    assert_eq!(run_program(directory.path(), &table, &["unused.bed", "peaks.bed"]), Ok(expected));
}

#[test]
fn program_accepts_a_missing_track_and_rejects_another_build() {
    let directory = write_annotations();
    train_model(directory.path());
    assert_matches!(run_program(directory.path(), "chr1_5_A_G\n", &["unused.bed"]), Ok(_));
    let error = run_program(directory.path(), "chr1_5_A_G_b37\n", &["peaks.bed"]).unwrap_err();
    assert!(error.contains("GRCh37"), "{error}");
}

#[test]
fn load_for_features_keeps_only_requested_tracks() {
    let directory = write_annotations();
    let paths = ["unused.bed", "peaks.bed"].map(|name| directory.path().join(name));
    let requested = [Feature::new("peaks", Kind::Binary, "intervals")];
    let sources = AnnotationSources::from_paths(None, &paths);
    let annotations = Annotations::load_for_features(&sources, &requested).unwrap();
    let names =
        Vec::from_iter(annotations.annotator.features().iter().map(|feature| &feature.name));
    assert_eq!(names, ["peaks"]);
    assert!(annotations.inputs.iter().map(|input| &input.path).eq(&paths));
}

#[test]
fn variant_without_a_gene_is_paired_with_each_gene_in_the_window() {
    let genes = load_genes(write_annotations().path());
    let mut ids = Vec::new();
    let dropped_count =
        scan_text("chr1_7500000_A_G\nrs1\n", &genes, GenePairing::Genes(1_500_000), |chunk| {
            ids.extend(chunk.pairs.iter().map(|pair| genes[pair.gene.unwrap()].id.as_str()));
            Ok(())
        });
    assert_eq!((ids, dropped_count.unwrap()), (vec!["ENSG2.1", "ENSG3.1"], 1));
}

#[test]
fn chunks_preserve_row_order_and_a_sink_error_stops_the_scan() {
    // Each position occurs twice: in the first chunk and in the second, for the lowest ones.
    let expected: Vec<u32> = (0..40_000).map(|row| row % 35_000 + 1).collect();
    let table: String = expected.iter().map(|pos| format!("chr1_{pos}_A_G\n")).collect();
    let (genes, pairing) = (GeneModels::default(), GenePairing::ConstantDistance);
    let mut chunks: Vec<Vec<u32>> = Vec::new();
    scan_text(&table, &genes, pairing, |chunk| {
        chunks.push(chunk.pairs.iter().map(|pair| chunk.variants[pair.variant].pos).collect());
        Ok(())
    })
    .unwrap();
    assert_eq!((chunks.len(), chunks.concat()), (2, expected));

    let mut call_count = 0;
    let result = scan_text(&table, &genes, pairing, |_| {
        call_count += 1;
        Err(Error::MissingBim { path: "sink".into() })
    });
    assert_matches!((result, call_count), (Err(Error::MissingBim { .. }), 1));
}

#[test]
fn scan_fails_without_gene_models_or_without_any_pair() {
    let (table, pairing) = ("variant_id\tgene_id\nchr2_5_A_G\tSYM1\n", GenePairing::default());
    let result = scan_text(table, &GeneModels::default(), pairing, |_| Ok(()));
    assert_matches!(result, Err(Error::MissingGeneModels));
    let result = scan_text(table, &load_genes(write_annotations().path()), pairing, |_| Ok(()));
    assert_matches!(result, Err(Error::NoPairs { first, .. }) if first == "SYM1");
}

#[test]
fn readme_contains_the_example_program() {
    let (_, program) = include_str!("../examples/score_with_model.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../README.md").contains(program));
}
