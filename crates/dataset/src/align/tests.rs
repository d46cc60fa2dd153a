use std::borrow::Cow;
use std::path::Path;

use locuskit_core_types::Chrom;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::*;

/// Variants written `[id=]pos:ref:alt[:frequency]`, or as a bare ID.
struct MockFile(Vec<(Variant, f64)>);

fn parse_file(chrom: &str, text: &str) -> MockFile {
    let parse = |word: &str| {
        let (id, word) = word.split_once('=').unwrap_or((".", word));
        let fields: Vec<&str> = word.split(':').collect();
        let Ok(pos) = fields[0].parse() else { return (Variant::with_id(word), f64::NAN) };
        let frequency = fields.get(3).map_or(f64::NAN, |field| field.parse().unwrap());
        (Variant::new(id, Chrom::new(chrom), pos, fields[1], fields[2]), frequency)
    };
    MockFile(text.split_whitespace().map(parse).collect())
}

impl VariantSource for MockFile {
    fn path(&self) -> &Path {
        Path::new("list")
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn variant(&self, row: usize) -> Cow<'_, Variant> {
        Cow::Borrowed(&self.0[row].0)
    }

    fn frequency(&self, row: usize) -> f64 {
        self.0[row].1
    }
}

/// A table of likely causal variants: true REFs, but no signs and no frequencies. Its first row
/// has been counted different_sites.
struct MockPipTable(MockFile);

impl VariantSource for MockPipTable {
    fn path(&self) -> &Path {
        self.0.path()
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn variant(&self, row: usize) -> Cow<'_, Variant> {
        self.0.variant(row)
    }

    fn is_reference_known(&self) -> bool {
        true
    }

    fn needs_signs(&self) -> bool {
        false
    }

    fn is_counted(&self, row: usize) -> bool {
        row > 0
    }

    fn is_dense(&self) -> bool {
        false
    }
}

/// For each of the second list's rows: `+` or `-` if matched, `n` if new, `x` if dropped.
fn classify_rows(first: &str, second: &str) -> String {
    classify_source_rows(&parse_file("chr1", first), &parse_file("1", second))
}

fn classify_source_rows(first: &dyn VariantSource, second: &dyn VariantSource) -> String {
    let (_, alignments) = align_variants(&[first, second]).unwrap();
    let is_existing =
        |link: VariantLink| alignments[0].links.iter().flatten().any(|l| l.index == link.index);
    let classify = |link: &Option<VariantLink>| match *link {
        None => 'x',
        Some(link) if !is_existing(link) => 'n',
        Some(link) if link.flipped => '-',
        Some(_) => '+',
    };
    alignments[1].links.iter().map(classify).collect()
}

/// The catalogue, in the format of the inputs, and the index in it of each row of the last input.
fn merge_files(texts: &[&str]) -> (String, Vec<u32>) {
    let lists: Vec<MockFile> = texts.iter().map(|text| parse_file("1", text)).collect();
    let sources: Vec<_> = lists.iter().map(|list| list as &dyn VariantSource).collect();
    let (variants, mut alignments) = align_variants(&sources).unwrap();
    let write = |v: &Variant| format!("{}={}:{}:{}", v.id, v.pos, v.reference, v.alt);
    let indices = alignments.pop().unwrap().links.iter().map(|link| link.unwrap().index).collect();
    (variants.iter().map(write).collect::<Vec<_>>().join(" "), indices)
}

fn format_snps(alleles: &str) -> String {
    (100..130).map(|pos| format!(" {pos}:{alleles}")).collect()
}

/// Frequencies lie outside 0.4 to 0.6, so the true orientation is identifiable in every case.
#[test]
fn shuffled_file_aligns_at_any_swap_and_complement_rate() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for [swap_rate, complement_rate] in
        [0.0, 0.5, 1.0].map(|a| [0.0, 0.5, 1.0].map(|b| [a, b])).concat()
    {
        let (mut first, mut rows) = (String::new(), Vec::new());
        for index in 0..200 {
            let write = |[a, b]: [usize; 2], frequency: f64| {
                format!(" {}:{}:{}:{frequency}", index + 1, &"ACGT"[a..=a], &"ACGT"[b..=b])
            };
            let reference = rng.random_range(0..4);
            let mut bases = [reference, (reference + rng.random_range(1..4)) % 4];
            let mut frequency = rng.random_range(0.61..1.39) % 1.0;
            first += &write(bases, frequency);
            let flipped = rng.random_bool(swap_rate);
            if flipped {
                (bases, frequency) = ([bases[1], bases[0]], 1.0 - frequency);
            }
            if rng.random_bool(complement_rate) {
                bases = bases.map(|base| 3 - base);
            }
            rows.push((write(bases, frequency), Some(VariantLink { index, flipped })));
        }
        rows.shuffle(&mut rng);
        let (second, expected): (String, Vec<_>) = rows.into_iter().unzip();
        let (_, alignments) =
            align_variants(&[&parse_file("1", &first), &parse_file("1", &second)]).unwrap();
        assert_eq!(
            alignments[1].links, expected,
            "{swap_rate} swapped, {complement_rate} on the other strand"
        );
    }
}

#[test]
fn other_strand_is_inferred_above_one_percent_of_snps() {
    for (complemented_count, expected) in [(1, "-n"), (2, "++")] {
        let file = |complemented_count| -> String {
            (0..100)
                .map(|j| {
                    format!(" {}:{}", j + 2, if j < complemented_count { "T:C" } else { "A:G" })
                })
                .collect()
        };
        let actual = classify_rows(
            &format!("1:A:T{}", file(0)),
            &format!("1:T:A{}", file(complemented_count)),
        );
        assert_eq!(&actual[..2], expected);
    }
}

#[test]
fn swapped_alleles_flip_and_other_alleles_are_other_variants() {
    let first = "1:A:G 2:A:G 3:A:G 4:A:T 5:A:AT 6:C:G";
    assert_eq!(classify_rows(first, "1:a:g 2:G:A 3:A:C 4:T:A 5:AT:A 6:C:G 7:A:G"), "+-n--+n");
}

#[test]
fn palindromes_follow_the_strand_of_the_other_snps() {
    assert_eq!(classify_rows("1:A:G 2:A:G 3:A:T 4:C:G", "1:T:C 2:C:T 3:T:A 4:C:G"), "+-+-");
}

#[test]
fn with_mixed_strands_palindromes_need_frequencies_far_from_half() {
    let first = "1:A:G 2:A:G 3:A:T:0.1 4:A:T:0.1 5:A:T:0.45 6:A:T:0.1";
    let second = "1:G:A 2:T:C 3:T:A:0.12 4:A:T:0.85 5:A:T:0.2 6:A:T";
    assert_eq!(classify_rows(first, second), "-++-xx");
    assert_eq!(
        classify_source_rows(&MockPipTable(parse_file("1", first)), &parse_file("1", second)),
        "-+xxxx"
    );
    assert_eq!(
        classify_source_rows(&parse_file("1", first), &MockPipTable(parse_file("1", second))),
        "-+++++"
    );
}

#[test]
fn a_mirrored_indel_is_another_variant_between_files_that_both_count_alt() {
    let [first, second] =
        ["5:A:AT", "5:AT:A"].map(|indel| format!("{indel}{}", format_snps("A:G")));
    assert!(classify_rows(&first, &second).starts_with("n+"));
    assert_eq!(classify_rows("5:A:AT 5:AT:A", "5:AT:A"), "x");
    assert_eq!(classify_rows("5:A:AT", "5:AT:A 5:A:AT"), "x+");
}

#[test]
fn id_or_reliable_allele_order_resolves_two_candidates() {
    let first = format!("rs1=5:A:AT rs2=5:AT:A{}", format_snps("A:G"));
    assert_eq!(merge_files(&[&first, "rs2=5:: rs1=5::"]).1, [1, 0]);
    assert_eq!(classify_rows(&first, "rs3=5::"), "x");
    assert_eq!(
        classify_source_rows(
            &parse_file("1", &first),
            &MockPipTable(parse_file("1", "5:AT:A 5:A:AT 5::"))
        ),
        "++x"
    );
    let substitutions = format!("5:AC:GT 5:GT:AC{}", format_snps("A:G"));
    assert!(
        classify_rows(&substitutions, &format!("5:GT:AC{}", format_snps("A:G"))).starts_with('+')
    );
    assert!(
        classify_rows(&substitutions, &format!("5:GT:AC{}", format_snps("G:A"))).starts_with('x')
    );
}

#[test]
fn duplicates_within_a_file_match_by_alleles_or_id() {
    let file = "a=1:A:G b=1:G:A c=2:A:AT d=2:A:AT e=3:: e=3:: f=3:: g=4:A:G h=4:T:C";
    assert_eq!(merge_files(&[file]).1, [0, 0, 1, 1, 2, 2, 3, 4, 5]);
}

#[test]
fn later_files_fill_in_ids_alleles_and_positions() {
    let files = ["rs1 2:A:G 3::A rs4=4:C:T 5::A", "rs1=1:A:G rs2=2:G:A c=3:A:G d=4:T:C", "rs1 4::"];
    assert_eq!(merge_files(&files).0, "rs1=1:A:G rs2=2:A:G c=3:G:A rs4=4:C:T 1_5=5::A");
    // The other strand's bases would change which allele is counted.
    assert_eq!(merge_files(&["a=1:A:G b=2::A", "1:T:C 2:C:T"]).0, "a=1:A:G b=2::A");
    assert_eq!(merge_files(&["a=1:A:AT b=2::A", "1:D:I 2::"]).0, "a=1:A:AT b=2::A");
    let with_later_ids = ["1:A:G rs9 2:A:G", "rs2=2:A:G rs1=1:A:G", "rs9 rs1 rs2"];
    assert_eq!(merge_files(&with_later_ids).1, [0, 1, 2]);
    assert_eq!(
        merge_files(&["rs1 5:A:G", "rs1=5:A:G"]).1,
        [1],
        "position takes precedence over ID"
    );
}

#[test]
fn each_row_is_counted_under_the_rule_that_matched_it() {
    let first = parse_file("1", "1:A:G 2:A:G 3:A:G 4:A:G 5:: 6:A:G 6:A:C");
    let text = "1:G:A 2:G:A 3:T:C 4:: 5:A:G 6::";
    for (second, skipped) in [
        (&parse_file("1", text) as &dyn VariantSource, 0),
        (&MockPipTable(parse_file("1", text)), 1),
    ] {
        let Alignment { match_counts, dropped, uncounted, .. } =
            &align_variants(&[&first, second]).unwrap().1[1];
        let counts: Vec<_> =
            match_counts.0.iter().map(|(rule, cases)| (*rule, cases.count)).collect();
        let expected = [
            ("matched", 3),
            ("matched without alleles", 2),
            ("matched, and flipped to count ALT", 2 - skipped),
            ("on the other strand", 1),
        ];
        assert_eq!((&counts[..], dropped.total()), (&expected[..], 1));
        assert_eq!(uncounted[..2], [skipped == 1, false]);
    }
}

#[test]
fn indels_coded_by_length_count_the_longer_or_the_shorter_allele() {
    assert_eq!(classify_rows("1:A:AT 2:A:AT 3:AT:A 4:A:G", "1:D:I 2:I:D 3:I:D 4:D:I"), "+-+n");
}

#[test]
fn a_third_allele_does_not_match_as_the_other_strand() {
    let first = format!("5:A:G 5:A:T{}", format_snps("A:G"));
    assert!(classify_rows(&first, &format!("5:T:C{}", format_snps("A:G"))).starts_with("n+"));
}

#[test]
fn variants_without_alleles_match_a_unique_variant_by_site_or_id() {
    assert_eq!(classify_rows("1:A:G 2:A:G 2:A:C 3:A:G", "1:: 2:: 3::A chr1_1_A_G rs9"), "+x-+n");
}

#[test]
fn low_overlap_is_rejected_with_keys_from_both_files() {
    let create_file = |from: u32, count: u32| {
        parse_file("1", &(from..from + count).map(|pos| format!(" {pos}:A:G")).collect::<String>())
    };
    let error =
        align_variants(&[&create_file(1, 100), &create_file(97, 100)]).unwrap_err().to_string();
    let parts = ["4 of 100", "first has 1_1_A_G", "second has 1_101_A_G"];
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    assert!(align_variants(&[&create_file(1, 20), &create_file(500, 20)]).is_err());
    assert!(
        align_variants(&[&create_file(1, 100), &create_file(96, 100)]).is_ok(),
        "5% are shared"
    );
    assert!(
        align_variants(&[&create_file(1, 19), &create_file(500, 100)]).is_ok(),
        "too few variants to test"
    );
    assert!(
        align_variants(&[&create_file(1, 100), &create_file(500_000, 100)]).is_ok(),
        "disjoint regions"
    );
    assert!(
        align_variants(&[&create_file(1, 100), &MockPipTable(create_file(500, 100))]).is_ok(),
        "not complete loci"
    );
}

#[test]
fn the_catalogue_is_sorted_and_every_variant_has_its_own_id() {
    let mut first = parse_file("chr1", "9:A:G 5:A:T 5:A:C");
    for (variant, _) in &mut first.0[1..] {
        variant.id = "rs5".into();
    }
    let (variants, alignments) = align_variants(&[&first, &parse_file("01", "7:C:T")]).unwrap();
    let ids: Vec<&str> = variants.iter().map(|variant| variant.id.as_str()).collect();
    assert_eq!(ids, ["rs5_A_C", "rs5_A_T", "chr1_7_C_T", "chr1_9_A_G"]);
    assert_eq!(alignments[0].links, [3, 1, 0].map(|index| Some(VariantLink::new(index))));
    let different_sites = "a=1:A:G b=1:A:C a=2:A:G";
    assert_eq!(
        merge_files(&[different_sites]).0,
        "b=1:A:C a=1:A:G a=2:A:G",
        "no site shares an ID"
    );
}
