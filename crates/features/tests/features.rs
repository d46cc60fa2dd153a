//! Each kind of track against literal expected values or brute force.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use locuskit_core_types::{Chrom, Region, Strand, Variant};
use locuskit_features::{
    Annotator, Contingency, ExonBoundaries, Feature, FeatureError, Genome, Intervals, KeyedTable,
    Kind, Lifted, Liftover, MotifSet, PackedSequence, PeakSummits, Signal, Track, merge_variants,
    select_binary,
};
use ndarray::array;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn make_region(chrom: &str, start: u32, end: u32) -> Region {
    Region { chrom: Chrom::new(chrom), start, end }
}

fn make_snp(chrom: &str, pos: u32, reference: &str, alt: &str) -> Variant {
    Variant::new(".", Chrom::new(chrom), pos, reference, alt)
}

fn make_peak_track(name: &str, regions: &[Region]) -> Intervals {
    Intervals::new(Feature::new(name, Kind::Binary, "peaks"), regions.to_vec())
}

fn build_annotator<T: Track + 'static>(tracks: impl IntoIterator<Item = T>) -> Annotator {
    let mut annotator = Annotator::default();
    for track in tracks {
        annotator.add(track).unwrap();
    }
    annotator
}

fn format_values(annotator: &Annotator, variants: &[Variant]) -> String {
    format!("{:?}", annotator.annotate(variants).unwrap().into_raw_vec_and_offset().0)
}

#[test]
fn overlaps_match_brute_force_in_any_order() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..300 {
        let (n_regions, n_variants) = (rng.random_range(0..40), rng.random_range(0..90));
        let mut draw = |names: [&'static str; 2]| {
            (names[rng.random_range(0..2)], rng.random_range(1..300), rng.random_range(0..12))
        };
        let regions: Vec<Region> = (0..n_regions)
            .map(|_| draw(["chr1", "chr2"]))
            .map(|(chrom, start, width)| make_region(chrom, start, start + width))
            .collect();
        let variants: Vec<Variant> = (0..n_variants)
            .map(|_| draw(["1", "2"]))
            .map(|(chrom, pos, _)| make_snp(chrom, pos, "A", "C"))
            .collect();
        let found = build_annotator([make_peak_track("a", &regions)]).annotate(&variants).unwrap();
        for (variant, &value) in variants.iter().zip(&found) {
            let inside = regions.iter().any(|region| region.contains(&variant.chrom, variant.pos));
            assert_eq!(value, f32::from(inside));
        }
    }
}

fn make_score_table() -> KeyedTable {
    let features = [("sad", Kind::Allelic), ("phylop", Kind::Continuous)];
    let features = features.map(|(name, kind)| Feature::new(name, kind, "table")).into();
    let rows =
        vec![make_snp("1", 10, "A", "G"), make_snp("1", 10, "A", "T"), Variant::with_id("rs7")];
    KeyedTable::new(features, rows, array![[0.5, 2.0], [0.25, 3.0], [1.0, 4.0]])
}

#[test]
fn allele_swap_negates_only_allelic_values() {
    let named = Variant { id: "rs7".into(), ..make_snp("2", 5, "C", "T") };
    let variants = [
        make_snp("chr1", 10, "A", "T"),
        make_snp("1", 10, "G", "A"),
        make_snp("1", 10, "A", "C"),
        named,
    ];
    let found = format_values(&build_annotator([make_score_table()]), &variants);
    assert_eq!(found, "[0.25, 3.0, -0.5, 2.0, NaN, NaN, 1.0, 4.0]");
}

#[test]
fn liftover_complements_reverse_strand_and_leaves_unmapped_missing() {
    let liftover: Liftover = Arc::new(|_, pos| match pos {
        110 => Some((Chrom::new("1"), 10, Strand::Forward)),
        53 => Some((Chrom::new("1"), 10, Strand::Reverse)),
        _ => None,
    });
    let lifted = build_annotator([Lifted::new(make_score_table(), liftover)]);
    let variants =
        [make_snp("1", 110, "A", "G"), make_snp("5", 53, "C", "T"), make_snp("1", 10, "A", "G")];
    assert_eq!(format_values(&lifted, &variants), "[0.5, 2.0, -0.5, 2.0, NaN, NaN]");
}

#[test]
fn tracks_that_share_a_liftover_lift_each_variant_once() {
    static CALL_COUNT: AtomicUsize = AtomicUsize::new(0);
    // It reverses the order of the variants.
    let liftover: Liftover = Arc::new(|chrom, pos| {
        CALL_COUNT.fetch_add(1, Ordering::Relaxed);
        Some((chrom.clone(), 100 - pos, Strand::Forward))
    });
    let tracks = [("a", 10), ("b", 20)].map(|(name, pos)| {
        Lifted::new(make_peak_track(name, &[make_region("1", pos, pos)]), liftover.clone())
    });
    let variants = [80, 85, 90].map(|pos| make_snp("1", pos, "A", "G"));
    let values = build_annotator(tracks).annotate(&variants).unwrap();
    assert_eq!(values, array![[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]]);
    assert_eq!(CALL_COUNT.load(Ordering::Relaxed), 3);
}

#[test]
fn merged_variants_are_sorted_by_site_and_distinct() {
    let rows = [("10", 5, "G"), ("chr2", 7, "T"), ("2", 7, "G"), ("10", 5, "G"), ("2", 3, "G")];
    let snps = Vec::from(rows.map(|(chrom, pos, alt)| make_snp(chrom, pos, "A", alt)));
    let unplaced = vec![Variant::new("rs1", Chrom::default(), 0, "", "")];
    let (catalogue, indices) = merge_variants(vec![snps, unplaced]);
    assert_eq!(indices, [4, 3, 2, 4, 1, 0]);
    assert_eq!(Vec::from_iter(catalogue.iter().map(|variant| variant.pos)), [0, 3, 7, 7, 5]);
}

#[test]
fn signal_is_missing_between_segments() {
    let segments = [(make_region("1", 20, 29), 2.0), (make_region("1", 5, 9), -1.5)];
    let signal =
        build_annotator([Signal::new(Feature::new("s", Kind::Continuous, "signal"), segments)]);
    let variants = [4, 5, 9, 10, 29, 30].map(|pos| make_snp("1", pos, "A", "C"));
    assert_eq!(format_values(&signal, &variants), "[NaN, -1.5, -1.5, NaN, 2.0, NaN]");
}

#[test]
fn tracks_of_disjoint_chromosomes_merge_into_one_feature() {
    let mut split = build_annotator([
        make_peak_track("a", &[make_region("1", 5, 6)]),
        make_peak_track("a", &[make_region("2", 7, 8)]),
    ]);
    let variants =
        [("2", 7), ("1", 7), ("1", 5), ("3", 5)].map(|(chrom, pos)| make_snp(chrom, pos, "A", "C"));
    assert_eq!(format_values(&split, &variants), "[1.0, 0.0, 1.0, 0.0]");
    let duplicate = split.add(make_peak_track("a", &[make_region("chr2", 1, 2)]));
    assert!(matches!(duplicate, Err(FeatureError::DuplicateName(_))));
}

#[test]
fn select_features_fills_absent_features_and_rejects_changed_ones() {
    let (a, b) = (
        make_peak_track("a", &[make_region("1", 5, 6)]),
        make_peak_track("b", &[make_region("1", 7, 8)]),
    );
    let trained = build_annotator([a.clone(), b.clone()]);
    let wider = make_peak_track("a", &[make_region("1", 5, 6), make_region("2", 1, 9)]);
    let reordered =
        build_annotator([b.clone(), wider]).select_features(trained.features()).unwrap();
    assert_eq!(format_values(&reordered, &[make_snp("1", 5, "A", "C")]), "[1.0, 0.0]");
    let narrower = build_annotator([b.clone(), a.clone()]).select_features(reordered.features());
    assert!(narrower.is_ok(), "a may lack chromosome 2");
    let missing = build_annotator([a]).select_features(trained.features());
    assert_eq!(format_values(&missing.unwrap(), &[make_snp("1", 5, "A", "C")]), "[1.0, NaN]");
    let shifted = build_annotator([make_peak_track("a", &[make_region("1", 6, 7)]), b])
        .select_features(trained.features());
    assert!(matches!(shifted, Err(FeatureError::ContentMismatch(name)) if name == "a"));
}

#[test]
fn fisher_matches_exact_fractions() {
    let table = |positives_in, positives, negatives_in, negatives| Contingency {
        positives_in,
        positives,
        negatives_in,
        negatives,
    };
    assert!((table(3, 4, 1, 4).compute_fisher_p() - 34.0 / 70.0).abs() < 1e-12);
    assert!((table(8, 10, 1, 6).compute_fisher_p() - 400.0 / 11_440.0).abs() < 1e-12);
}

#[test]
fn each_selection_rule_selects_its_track() {
    let (mark, baseline) =
        ["histone", Feature::BASELINE].map(|c| Feature::new("", Kind::Binary, c)).into();
    let table = |positives_in, negatives_in| Contingency {
        positives_in,
        positives: 100,
        negatives_in,
        negatives: 1000,
    };
    let mut candidates = vec![(&mark, table(10, 100)); 40];
    candidates[3].1 = table(80, 300);
    candidates[7].1 = table(8, 1);
    candidates[11].1 = table(1, 200);
    candidates[20].0 = &baseline;
    assert_eq!(select_binary(&candidates), [3, 7, 11, 20]);
    candidates[11].1 = table(1, 12);
    assert_eq!(select_binary(&candidates), [3, 7, 20], "the depletion is not significant");
}

#[test]
fn proximities_decay_from_the_nearest_summit_and_exon_end() {
    let forward = vec![make_region("1", 1_000, 1_300), make_region("1", 1_250, 1_600)];
    let (track, reverse) = (make_peak_track("a", &forward), vec![make_region("1", 2_200, 3_000)]);
    let peaks = vec![(Chrom::new("1"), 5_000, 9.0), (Chrom::new("1"), 1_000, 2.0)];
    let mut annotator = Annotator::default();
    annotator.add(PeakSummits::new(&track.features()[0], peaks)).unwrap();
    annotator.add(ExonBoundaries::new([forward, reverse])).unwrap();
    let variants = [1_000, 1_300, 3_000, 4_900].map(|pos| make_snp("1", pos, "A", "C"));
    let [e1, e3] = [-1.0_f32, -3.0].map(f32::exp);
    let expected = array![
        [1.0, -0.25, 1.0, 0.2],
        [e3, -0.25 * e3, 0.5, 0.25],
        [0.0, 0.0, 3.0 / 17.0, 1.0],
        [e1, 0.25 * e1, 1.0 / 12.0, 3.0 / 22.0]
    ];
    let error = annotator.annotate(&variants).unwrap() - expected;
    assert!(error.iter().all(|error| error.abs() < 1e-6), "{error}");
}

fn make_genome(bases: &[u8]) -> Genome {
    let (mut genome, mut sequence) = (Genome::default(), PackedSequence::default());
    for line in bases.chunks(7) {
        sequence.append(line);
    }
    genome.insert(Chrom::new("chr1"), sequence);
    genome
}

#[test]
fn motif_is_made_or_broken_on_either_strand_and_by_indels() {
    let to_counts = |base: char| ['A', 'C', 'G', 'T'].map(|other| 50.0 * f32::from(base == other));
    let motifs = [("ETS", "AGAGGAAGTG"), ("other", "CCGCGTTACGCG")];
    let motifs = MotifSet::new(
        motifs.map(|(name, site)| (name.into(), site.chars().map(to_counts).collect())),
    );
    // The site is at 21 to 30, and its reverse complement with one mismatch at 51 to 60.
    let flank = "tttttttttttttttttttt";
    let genome = make_genome(format!("{flank}AGAGGAAGTG{flank}CACTTGCTCT{flank}NN").as_bytes());
    let find_signs = |pos, reference, alt| {
        let context = genome.build_context(&make_snp("1", pos, reference, alt), motifs.flank())?;
        let changes = motifs.find_changes(&context);
        Some(Vec::from_iter(changes.iter().map(|motif| (motif.name, motif.change > 0.0))))
    };
    for (pos, reference, alt, is_made) in [
        (21, "A", "C", false),
        (30, "G", "T", false),
        (24, "T", "G", true),
        (24, "GG", "G", false),
        (25, "G", "GCC", false),
        (56, "G", "C", true),
    ] {
        assert_eq!(find_signs(pos, reference, alt), Some(vec![("ETS", is_made)]), "{pos} {alt}");
    }
    assert_eq!(find_signs(31, "T", "C"), Some(Vec::new()));
    // Neither allele is the genome's; the flank has N; the flank is before the first base.
    assert_eq!(
        [find_signs(24, "A", "C"), find_signs(75, "T", "C"), find_signs(3, "T", "C")],
        [None, None, None]
    );
}
