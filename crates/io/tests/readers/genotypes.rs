use std::fs;
use std::io::Read;
use std::path::Path;

use locuskit_core_types::Region;
use locuskit_io::Result;
use locuskit_io::genotypes::{DecodedGenotypes, GenotypeFormat, GenotypeSource};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{assert_error_contains, region, sample, write_temp_directory};

/// Each variant's key and dosages, with -1 for missing.
type DosageRows = Vec<(String, Vec<f32>)>;

const HEADER: &str = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT";

fn read_sample(name: &str) -> Vec<u8> {
    fs::read(sample("genotypes").join(name)).unwrap()
}

fn read(path: &Path, regions: Option<&[Region]>) -> Result<DecodedGenotypes> {
    GenotypeSource::open(path)?.read(regions)
}

/// Reads the first of these files.
fn read_files(files: &[(&str, &[u8])]) -> Result<DosageRows> {
    read(&write_temp_directory(files).path().join(files[0].0), None)
        .map(|table| collect_rows(&table))
}

fn collect_rows(DecodedGenotypes { variants, matrix, .. }: &DecodedGenotypes) -> DosageRows {
    let row = |index| (0..matrix.n_samples()).map(move |i| matrix.row(index).get(i).max(-1.0));
    variants
        .iter()
        .enumerate()
        .map(|(index, variant)| (variant.key().into(), row(index).collect()))
        .collect()
}

fn to_rows<const N: usize>(rows: &[(&str, [f32; N])]) -> DosageRows {
    rows.iter().map(|(key, values)| (key.to_string(), values.to_vec())).collect()
}

/// A reference parser for a diploid VCF whose FORMAT is GT or GT:DS.
fn parse_reference_vcf(vcf: &str) -> DosageRows {
    let mut rows = Vec::new();
    for line in vcf.lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<&str> = line.split('\t').collect();
        for (number, alt) in (1..).zip(fields[4].split(',')) {
            let value = |field: &&str| match field.split_once(':') {
                _ if field.starts_with('.') => -1.0,
                Some((_, dosage)) => dosage.parse().unwrap(),
                None => field.split(['/', '|']).filter(|a| a.parse() == Ok(number)).count() as f32,
            };
            let key = [fields[0], fields[1], fields[3], alt].join("_");
            rows.push((key, fields[9..].iter().map(value).collect()));
        }
    }
    rows
}

fn read_vcf_text(set: &str) -> String {
    let mut text = String::new();
    let compressed = read_sample(&format!("{set}.vcf.gz"));
    flate2::read::MultiGzDecoder::new(&compressed[..]).read_to_string(&mut text).unwrap();
    text
}

#[track_caller]
fn assert_close(found: &DosageRows, expected: &DosageRows, tolerance: f32, context: &str) {
    assert_eq!(found.len(), expected.len(), "{context}");
    for ((key, values), (expected_key, expected)) in found.iter().zip(expected) {
        assert_eq!((key, values.len()), (expected_key, expected.len()), "{context}");
        let error = values.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(error <= tolerance, "{context}: {key} is off by {error}");
    }
}

#[test]
fn all_formats_match_the_source_vcf() {
    let step = 1.0 / 16_384.0;
    let sets: [(&str, &[&str], f32); 4] = [
        (
            "calls",
            &["", ".vcf.gz", ".bcf", ".bed", ".fam", ".pvar", ".bgen", ".sample", ".bcf.csi"],
            0.0,
        ),
        ("alleles", &[".vcf.gz", ".bcf", ".pgen"], 0.0),
        ("dosages", &[".vcf.gz", ".bcf", ".pgen", ".bgen"], step),
        ("dosages", &["8.bgen"], 1.0 / 255.0 + step),
    ];
    for (set, suffixes, tolerance) in sets {
        let expected = parse_reference_vcf(&read_vcf_text(set));
        for name in suffixes.iter().map(|suffix| format!("genotypes/{set}{suffix}")) {
            let source = GenotypeSource::open(&sample(&name)).unwrap();
            assert!(
                source.samples().iter().cloned().eq((0..601).map(|i| format!("s{i}"))),
                "{name}"
            );
            assert_close(&collect_rows(&source.read(None).unwrap()), &expected, tolerance, &name);
        }
    }
}

#[test]
fn regions_select_the_same_variants_in_every_format() {
    let all = parse_reference_vcf(&read_vcf_text("calls"));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..40 {
        // Sites are 9,000 bases apart, so the ends fall on them or a base to either side.
        let mut draw = |_| {
            let start = 9_000 * rng.random_range(0..80) + rng.random_range(0..3);
            let end = start + 9_000 * rng.random_range(0..12) + rng.random_range(0..2);
            region(["chr1", "2", "3"].choose(&mut rng).unwrap(), start, end)
        };
        let regions: Vec<Region> = (0..4).map(&mut draw).collect();
        let mut expected = all.clone();
        expected.retain(|(key, _)| {
            let parts: Vec<&str> = key.split('_').collect();
            let chrom = region(parts[0], 0, 0).chrom;
            regions.iter().any(|region| region.contains(&chrom, parts[1].parse().unwrap()))
        });
        for suffix in ["vcf.gz", "bcf", "bed", "pgen", "bgen"] {
            let found =
                read(&sample(&format!("genotypes/calls.{suffix}")), Some(&regions)).unwrap();
            assert_close(&collect_rows(&found), &expected, 0.0, &format!("{suffix} {regions:?}"));
        }
    }
}

#[test]
fn index_skips_blocks_outside_the_regions() {
    for (name, index) in [("calls.vcf.gz", "calls.vcf.gz.tbi"), ("calls.bcf", "calls.bcf.csi")] {
        // This corrupts the last block of records.
        let mut corrupt = read_sample(name);
        *corrupt.iter_mut().nth_back(34).unwrap() ^= 1;
        let directory = write_temp_directory(&[(name, &corrupt), (index, &read_sample(index))]);
        let path = directory.path().join(name);
        assert_eq!(read(&path, Some(&[region("1", 1, 20_000)])).unwrap().variants.len(), 3);
        assert_error_contains(read(&path, None), "corrupt");
    }
}

#[test]
fn stale_index_is_ignored() {
    let directory = write_temp_directory(&[
        ("a.vcf.gz", &read_sample("alleles.vcf.gz")),
        ("a.vcf.gz.tbi", &read_sample("calls.vcf.gz.tbi")),
    ]);
    let everything = [region("1", 1, u32::MAX), region("2", 1, u32::MAX)];
    let found = read(&directory.path().join("a.vcf.gz"), Some(&everything)).unwrap();
    assert_eq!(collect_rows(&found), parse_reference_vcf(&read_vcf_text("alleles")));
}

#[test]
fn ploidy_dosages_and_special_alleles_match_in_vcf_and_bcf() {
    let expected = to_rows(&[
        ("chr2_900_A_G", [0.0, 1.0, 2.0, -1.0, 1.0]),
        ("chr2_100_A_CT", [1.0, -1.0, -1.0, 2.0, 0.0]),
        ("chr2_200_C_T", [1.0, 0.0, 0.0, -1.0, 1.0]),
        ("chr2_200_C_G", [1.0, 2.0, 0.0, -1.0, 0.0]),
        ("chr2_300_T_C", [0.25, 1.0, 1.875, 0.5, -1.0]),
        ("chr2_400_A_C", [0.75, 0.0, 0.0, 1.0, 0.0]),
        ("chr2_400_A_T", [0.25, 1.5, 0.0, 1.0, 0.0]),
        ("chr2_500_G_A", [0.0, 2.0, 1.5, -1.0, 0.125]),
        ("chr2_800_G_A", [0.5, 2.0, 1.0, 0.0, 1.5]),
        ("chrX_100_A_T", [0.0, 2.0, 1.0, -1.0, 2.0]),
        ("chrX_200_A_T", [0.25, 2.0, 0.75, -1.0, 2.0]),
        ("chrX_300_A_T", [0.25, 2.0, 0.75, -1.0, 2.0]),
    ]);
    for name in ["genotypes/mixed.vcf", "genotypes/mixed.bcf"] {
        let table = read(&sample(name), None).unwrap();
        assert_eq!(collect_rows(&table), expected, "{name}");
        let mut locations: Vec<_> = table.dropped.0.values().map(|count| &count.first).collect();
        locations.sort();
        assert_eq!(locations, ["chr2:200", "chr2:600", "chr2:700"]);
        assert_eq!((&*table.variants[0].id, &*table.variants[1].id), ("plain", ""));
        assert_eq!(read(&sample(name), Some(&[region("23", 1, 200)])).unwrap().variants.len(), 2);
    }
}

#[test]
fn bgen_of_any_ploidy_and_number_of_alleles_gives_expected_counts() {
    let expected = to_rows(&[
        ("1_1_A_C", [0.4, 0.8, 2.0 / 3.0, -1.0]),
        ("1_1_A_G", [1.2, 0.8, 3.2 / 3.0, -1.0]),
        ("1_2_A_C", [0.4, 0.6, 4.0 / 3.0, -1.0]),
        ("1_2_A_G", [1.2, 0.4, 1.6 / 3.0, -1.0]),
    ]);
    let found = read(&sample("genotypes/ploidy.bgen"), None).unwrap();
    assert_close(&collect_rows(&found), &expected, 1.0 / 16_384.0, "ploidy.bgen");
}

#[test]
fn fixed_width_pgen_and_external_header_are_read() {
    let text: [(&str, &[u8]); 2] = [("a.pvar", b"1 v 7 G A\n"), ("a.psam", b"#IID\na\nb\n")];
    let pgen =
        |mode: u8, body: &[u8]| [&[0x6c, 0x1b, mode, 1, 0, 0, 0, 2, 0, 0, 0][..], body].concat();
    let check = |files: &[(&str, &[u8])], expected| {
        assert_eq!(
            read_files(&[files, &text].concat()).unwrap(),
            to_rows(&[("1_7_A_G", expected)])
        );
    };
    check(&[("a.pgen", &[0x6c, 0x1b, 1, 0b00_10])], [1.0, 2.0]);
    check(&[("a.pgen", &pgen(2, &[0x40, 0b11_01]))], [1.0, -1.0]);
    check(&[("a.pgen", &pgen(3, &[0xc0, 1, 0b11_11, 0, 0x20, 0xff, 0xff]))], [0.5, -1.0]);
    check(&[("a.pgen", &pgen(4, &[0x40, 0b10_11, 0, 0x60, 0, 0x80, 0, 0, 0, 0]))], [1.5, 2.0]);
    let header = pgen(0x30, &[0x40, 3, 0, 0, 0, 0, 0, 0, 0, 0, 1]);
    check(&[("a.pgen", &[0x6c, 0x1b, 0x20, 0b00_10]), ("a.pgen.pgi", &header)], [2.0, 0.0]);
}

#[test]
fn rows_match_reference_for_any_sample_and_thread_count() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let sample_fields: [&[&str]; 3] = [
        &["0|0", "0|1", "1|0", "1/1", "./.", ".|."],
        &["0/0", "0/1", "1/2", "2|2", "./."],
        &["0/0:0", "0/1:0.75", "1|1:1.96875", "0|0:0.015625", "./.:."],
    ];
    for n_samples in (1..=70).chain([1_000]) {
        let mut text = (0..n_samples).fold(HEADER.to_owned(), |line, i| format!("{line}\ts{i}"));
        for pos in 0..n_samples + 3 {
            let (alts, format) = [("C", "GT"), ("C,G", "GT"), ("C", "GT:DS")][pos % 3];
            text += &format!("\n1\t{}\t.\tA\t{alts}\t.\t.\t.\t{format}", 5_000 - pos);
            for _ in 0..n_samples {
                text.extend(["\t", sample_fields[pos % 3].choose(&mut rng).unwrap()]);
            }
        }
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let found = pool.install(|| read_files(&[("a.vcf", text.as_bytes())])).unwrap();
            assert_close(&found, &parse_reference_vcf(&text), 0.0, &format!("{n_samples} samples"));
        }
    }
}

#[test]
fn files_split_by_chromosome_join_by_sample() {
    let vcf = |samples: &str, chrom: &str, calls: &str| {
        format!("{HEADER}\t{samples}\n{chrom}\t5\t.\tA\tC\t.\t.\t.\tGT\t{calls}\n").into_bytes()
    };
    let directory = write_temp_directory(&[
        ("chr10.vcf", &vcf("b\ta", "10", "./.\t0/1")),
        ("chr2.vcf", &vcf("a\tb", "2", "0/0\t1/1")),
        ("chr2.log", b"made today"),
        ("other.vcf", &vcf("a\tc", "3", "0/0\t1/1")),
    ]);
    for pattern in ["chr{chrom}.vcf", "{chrom}", "chr*.vcf", "chr*"] {
        let found = read(&directory.path().join(pattern), None).unwrap();
        assert_eq!(
            collect_rows(&found),
            to_rows(&[("2_5_A_C", [0.0, 2.0]), ("10_5_A_C", [1.0, -1.0])])
        );
    }
    assert_error_contains(
        read(&directory.path().join("*.vcf"), None),
        "must have the same samples",
    );
    assert_error_contains(read(&directory.path().join("none*"), None), "no such genotype file");
}

#[test]
fn malformed_vcf_error_reports_line() {
    let vcf = |record: &str| format!("##fileformat=VCFv4.2\n{HEADER}\ta\tb\n{record}\n");
    let record = |fields: &str| vcf(&format!("1\t5\t.\tA\tC\t.\t.\t.\t{fields}"));
    for (text, expected) in [
        (record("GT\t0/1"), "line 3: the header names 2 samples, but this line has 1"),
        (record("GT\t0/1\t0/1\t0/0"), "but this line has 3"),
        (record("GT\t0/1\t0/2"), "line 3: sample b has \"0/2\"; expected only alleles that ALT"),
        (record("GT\t0/1\t0/"), "sample b has \"0/\""),
        (record("GT\tA/C\t0/0"), "sample a has \"A/C\""),
        (record("GT:DS\t0/0:0\t0/0:0,25"), "with a decimal point"),
        (record("ES:SE\t1:1\t1:1"), "line 3: FORMAT has neither GT nor DS"),
        (vcf("1\tfive\t.\tA\tC\t.\t.\t.\tGT\t0/1\t0/1"), "line 3: POS is \"five\""),
        (vcf("1\t5\t.\tA"), "line 3: expected 9 tab-separated fields"),
        (vcf("").replace("\tb", "\ta"), "samples 1 and 2 both have the ID \"a\""),
        (vcf("").replace('\t', ","), "line 2: expected the header"),
    ] {
        assert_error_contains(read_files(&[("a.vcf", text.as_bytes())]), expected);
    }
    let gwas = write_temp_directory(&[("a.vcf", record("ES:SE\t1:1\t1:1").as_bytes())]);
    assert_eq!(GenotypeFormat::from_path(&gwas.path().join("a.vcf")), None);
    assert_eq!(GenotypeFormat::from_path(&sample("annotations/genes.bed")), None);
    assert_eq!(
        GenotypeFormat::from_path(&sample("genotypes/calls.bim")),
        Some(GenotypeFormat::Plink1)
    );
}

#[test]
fn inconsistent_file_sets_are_rejected() {
    let (bed, pgen, bgen) =
        (read_sample("calls.bed"), read_sample("calls.pgen"), read_sample("calls.bgen"));
    let (pvar, psam, other) =
        (read_sample("calls.pvar"), read_sample("calls.psam"), read_sample("dosages.pvar"));
    assert_error_contains(read_files(&[("a.bed", &bed), ("a.pvar", &pvar)]), "a.fam: this file");
    assert_error_contains(
        read_files(&[("a.bed", &bed), ("a.pvar", &other), ("a.psam", &psam)]),
        "another set",
    );
    assert_error_contains(
        read_files(&[("a.pgen", &pgen), ("a.pvar", &other), ("a.psam", &psam)]),
        "has 12",
    );
    assert_error_contains(
        read_files(&[("a.pgen", &pgen), ("a.pvar", &pvar), ("a.psam", b"#IID\na")]),
        "has 1",
    );
    assert_error_contains(read_files(&[("a.bgen", &bgen)]), "has no sample IDs");
}
