//! Seeded property tests: corrupt statistics give the clean result or an error that names the
//! cause, and clean ones give no warning.

use std::fmt::Write;
use std::fs;

use locuskit_dataset::{AlignedPart, Error, LoadOptions, LocusData, read_statistics};
use locuskit_io::project::Project;
use locuskit_io::sumstats::ReadOptions;
use locuskit_numeric::tails::log_chi_square_1;
use locuskit_runtime::RunLog;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SEEDS: std::ops::Range<u64> = 0..20;
const VARIANT_COUNT: usize = 90;
const PANEL_SIZE: usize = 300;
const SAMPLE_SIZE: f64 = 50_000.0;
const PANEL: &str = "genotypes = 'panel.vcf'";
const MATRIX: &str = "ld = 'ld.txt'";

fn draw_normal(rng: &mut ChaCha8Rng) -> f64 {
    (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0
}

/// One variant's statistics, for the effect allele.
#[derive(Clone, Copy)]
struct Association {
    index: usize,
    /// The effect allele, and the other one.
    alleles: [char; 2],
    frequency: f64,
    beta: f64,
    se: f64,
    p: f64,
}

/// A panel with REF A and ALT G, and a GWAS with one causal variant and that panel's LD.
struct SimulatedLocus {
    dosages: Vec<Vec<f64>>,
    /// Each variant's dosages, centred and with norm 1.
    standardised: Vec<Vec<f64>>,
    /// As in PLINK, the effect allele is the minor one.
    associations: Vec<Association>,
}

fn compute_dot_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

impl SimulatedLocus {
    fn new(seed: u64, causal_z: f64) -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        // A haplotype keeps its uniform draw from one variant to the next with probability 0.95.
        let mut draws = Vec::from_iter((0..2 * PANEL_SIZE).map(|_| rng.random::<f64>()));
        let (mut dosages, mut threshold) = (Vec::new(), rng.random_range(0.1..0.5_f64));
        for _ in 0..VARIANT_COUNT {
            threshold = (threshold + rng.random_range(-0.05..0.05)).clamp(0.05, 0.5);
            for draw in &mut draws {
                *draw = if rng.random_bool(0.05) { rng.random() } else { *draw };
            }
            let is_alt_major = rng.random_bool(0.3);
            let count_alt = |pair: &[f64]| {
                pair.iter().filter(|&&draw| (draw < threshold) != is_alt_major).count() as f64
            };
            dosages.push(Vec::from_iter(draws.chunks(2).map(count_alt)));
        }
        let compute_mean = |values: &[f64]| values.iter().sum::<f64>() / PANEL_SIZE as f64;
        let standardised = Vec::from_iter(dosages.iter().map(|values| {
            let mean = compute_mean(values);
            let centred = Vec::from_iter(values.iter().map(|value| value - mean));
            let norm = compute_dot_product(&centred, &centred).sqrt();
            Vec::from_iter(centred.iter().map(|value| value / norm))
        }));
        let causal = &standardised[rng.random_range(0..VARIANT_COUNT)];
        let phenotype = Vec::from_iter(causal.iter().map(|x| causal_z * x + draw_normal(rng)));
        let associations = Vec::from_iter((0..VARIANT_COUNT).map(|index| {
            let alt_frequency = compute_mean(&dosages[index]) / 2.0;
            let (alleles, sign) =
                if alt_frequency > 0.5 { (['A', 'G'], -1.0) } else { (['G', 'A'], 1.0) };
            let frequency = alt_frequency.min(1.0 - alt_frequency);
            let z = sign * compute_dot_product(&standardised[index], &phenotype);
            let se = (2.0 * SAMPLE_SIZE * frequency * (1.0 - frequency)).sqrt().recip();
            let p = log_chi_square_1(z * z).exp();
            Association { index, alleles, frequency, beta: z * se, se, p }
        }));
        Self { dosages, standardised, associations }
    }

    /// The sign that converts an effect of ALT to one of the minor allele.
    fn get_minor_sign(&self, index: usize) -> f64 {
        if self.associations[index].alleles[0] == 'G' { 1.0 } else { -1.0 }
    }

    fn compute_alt_z(&self, index: usize) -> f64 {
        self.get_minor_sign(index) * self.associations[index].beta / self.associations[index].se
    }

    fn compute_alt_r(&self, i: usize, j: usize) -> f64 {
        compute_dot_product(&self.standardised[i], &self.standardised[j])
    }

    /// A table with the variants' IDs and positions, then the columns `header`.
    fn format_table(&self, header: &str, mut format: impl FnMut(Association) -> String) -> String {
        let mut text = format!("SNP CHR BP {header}\n");
        for &row in &self.associations {
            writeln!(text, "rs{} 1 {} {}", row.index, 100 * (row.index + 1), format(row)).unwrap();
        }
        text
    }

    /// As `format_table`, with `A1`, `A2` and `FRQ` before the columns `header`.
    fn format_gwas(&self, header: &str, mut format: impl FnMut(Association) -> String) -> String {
        self.format_table(&format!("A1 A2 FRQ {header}"), |row| {
            format!("{} {} {:.4} {}", row.alleles[0], row.alleles[1], row.frequency, format(row))
        })
    }

    fn format_clean_gwas(&self) -> String {
        self.format_gwas("BETA SE P N", |r| format!("{} {} {:e} 50000", r.beta, r.se, r.p))
    }

    /// A labelled matrix that counts ALT where `get_sign` is 1.
    fn format_matrix(
        &self,
        get_sign: impl Fn(usize) -> f64,
        get_label: impl Fn(usize) -> String,
    ) -> String {
        let mut text = Vec::from_iter((0..VARIANT_COUNT).map(get_label)).join(" ") + "\n";
        for i in 0..VARIANT_COUNT {
            let get_r = |j| format!("{:.5}", get_sign(i) * get_sign(j) * self.compute_alt_r(i, j));
            text += &(Vec::from_iter((0..VARIANT_COUNT).map(get_r)).join(" ") + "\n");
        }
        text
    }

    fn format_panel(&self) -> String {
        let samples = String::from_iter((0..PANEL_SIZE).map(|sample| format!("\ts{sample}")));
        let mut text = format!(
            "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT{samples}\n"
        );
        for (index, dosages) in self.dosages.iter().enumerate() {
            let calls = dosages.iter().map(|&dosage| ["\t0/0", "\t0/1", "\t1/1"][dosage as usize]);
            let (pos, calls) = (100 * (index + 1), String::from_iter(calls));
            writeln!(text, "1\t{pos}\trs{index}\tA\tG\t.\t.\t.\tGT{calls}").unwrap();
        }
        text
    }

    /// Loads `statistics` as a project's study that also has the keys `settings`.
    fn load(&self, statistics: &str, settings: &str, matrix: &str) -> Result<LoadedStudy, String> {
        let directory = tempfile::tempdir().unwrap();
        let project = format!("[[study]]\nname = 'gwas'\nsumstats = 'gwas.txt'\n{settings}\n");
        let panel = self.format_panel();
        for (name, text) in [
            ("gwas.txt", statistics),
            ("panel.vcf", &panel),
            ("ld.txt", matrix),
            ("project.toml", &project),
        ] {
            fs::write(directory.path().join(name), text).unwrap();
        }
        let project = Project::read(&directory.path().join("project.toml")).unwrap();
        let part = AlignedPart::load(&project, &LoadOptions::default(), RunLog::default())
            .map_err(|error| error.to_string())?;
        let warnings = String::from_iter(part.log().warnings().iter().map(|w| format!("{w}\n")));
        let table = read_statistics(
            &directory.path().join("gwas.txt"),
            &ReadOptions::default(),
            &mut RunLog::default(),
        );
        let file_z = table.map_or(Vec::new(), |t| (0..t.len()).map(|row| t.z(row)).collect());
        let copy_study = |locus: &LocusData<'_>| {
            let study = &locus.studies[0];
            let get_sign = |j: usize| if locus.variants[j].alt == "A" { -1.0 } else { 1.0 };
            let copy = study.solver_input().map_err(|reason| reason.to_string()).map(|input| {
                let r = input.ld.submatrix(&Vec::from_iter(0..study.z.len()));
                let get_r = |((i, j), &r)| get_sign(i) * get_sign(j) * f64::from(r);
                LoadedStudy {
                    z: Vec::from_iter((0..study.z.len()).map(|j| get_sign(j) * study.z[j])),
                    r: r.indexed_iter().map(get_r).collect(),
                    n: study.n,
                    file_z: file_z.clone(),
                    warnings: warnings.clone(),
                }
            });
            Ok::<_, Error>(copy)
        };
        let mut loaded = Vec::new();
        let result = part.map_loci("", copy_study, |study| {
            loaded.push(study);
            Ok(())
        });
        result.unwrap();
        assert_eq!(loaded.len(), 1);
        loaded.remove(0)
    }

    /// Requires the simulated z-scores, to within `tolerance`, by both ways of reading a file.
    #[track_caller]
    fn assert_z(&self, study: &LoadedStudy, tolerance: f64) {
        assert_eq!([study.z.len(), study.file_z.len()], [VARIANT_COUNT; 2], "{}", study.warnings);
        for j in 0..VARIANT_COUNT {
            let (actual, expected) = (study.z[j], self.compute_alt_z(j));
            assert!((actual - expected).abs() < tolerance, "{actual}, not {expected}");
            assert_eq!(actual.abs(), study.file_z[j].abs());
        }
    }

    #[track_caller]
    fn assert_r(&self, study: &LoadedStudy) {
        assert_eq!(study.r.len(), VARIANT_COUNT * VARIANT_COUNT);
        for (index, actual) in study.r.iter().enumerate() {
            let expected = self.compute_alt_r(index / VARIANT_COUNT, index % VARIANT_COUNT);
            assert!((actual - expected).abs() < 1e-4, "{actual}, not {expected}");
        }
    }
}

/// What a solver gets, for allele G.
#[derive(Debug)]
struct LoadedStudy {
    z: Vec<f64>,
    r: Vec<f64>,
    n: Option<f64>,
    /// The z-scores that `read_statistics` gives.
    file_z: Vec<f64>,
    warnings: String,
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in {text:?}");
}

type RowFormat = fn(Association) -> String;

#[test]
fn misnamed_columns_are_corrected_and_reported() {
    let corruptions: [(&str, RowFormat, &str); 8] = [
        ("Effect SE P", |r| format!("{} {} {:e}", r.beta.exp(), r.se, r.p), "Effect holds odds"),
        ("BETA SE Z", |r| format!("{} {} {}", r.beta.exp(), r.se, r.beta / r.se), "holds odds"),
        ("OR SE P", |r| format!("{} {} {:e}", r.beta, r.se, r.p), "OR holds log odds"),
        ("BETA SE P", |r| format!("{} {} {:e}", r.beta, r.se * r.se, r.p), "SE holds variances"),
        ("BETA varbeta P", |r| format!("{} {} {:e}", r.beta, r.se, r.p), "holds standard errors"),
        ("BETA SE P", |r| format!("{} {} {}", r.beta, r.se, -r.p.log10()), "P holds base 10"),
        ("BETA SE P", |r| format!("{} {} {}", r.beta, r.se, -r.p.ln()), "P holds natural"),
        (
            "OR SE P",
            |r| format!("{} {} {:e}", r.beta.exp(), r.se * r.beta.exp(), r.p),
            "standard errors of odds ratios",
        ),
    ];
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 8.0);
        for (header, format, cause) in corruptions {
            let study = locus.load(&locus.format_gwas(header, format), PANEL, "").unwrap();
            assert_contains(&study.warnings, cause);
            locus.assert_z(&study, 1e-9);
        }
    }
}

#[test]
fn odds_ratios_without_a_second_statistic_are_corrected_or_rejected() {
    let mut corrected_count = 0;
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 8.0);
        let with_p = locus.format_gwas("BETA P", |r| format!("{} {:e}", r.beta.exp(), r.p));
        match locus.load(&with_p, PANEL, "") {
            Ok(study) => {
                locus.assert_z(&study, 1e-6);
                corrected_count += 1;
            }
            Err(message) => assert_contains(&message, "--columns odds_ratio=BETA"),
        }
        let with_se = locus.format_gwas("BETA SE", |r| format!("{} {}", r.beta.exp(), r.se));
        assert_contains(&locus.load(&with_se, PANEL, "").unwrap_err(), "odds_ratio=BETA");
        let study = locus.load(&with_se, &format!("{PANEL}\ncolumns = 'odds_ratio=BETA'"), "");
        assert!((study.unwrap().z[0] - locus.compute_alt_z(0)).abs() < 1e-9);
    }
    assert!(corrected_count > 0);
}

#[test]
fn standard_errors_in_other_units_are_rejected() {
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 3.0);
        let format = |r: Association| format!("{} {} {:e}", r.beta, r.se / 10.0, r.p);
        let table = locus.format_gwas("BETA SE P", format);
        assert_contains(&locus.load(&table, PANEL, "").unwrap_err(), "give --columns se=;");
        let study = locus.load(&table, &format!("{PANEL}\ncolumns = 'se='"), "").unwrap();
        assert!((study.z[0] - locus.compute_alt_z(0)).abs() < 1e-6);
    }
}

#[test]
fn underflowed_p_values_are_estimated_or_rejected() {
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 50.0);
        for minimum in [0.0, 1e-300, f64::MIN_POSITIVE] {
            let format = |r: Association| {
                format!("{} {:e} 50000", r.beta, if r.p < 1e-300 { minimum } else { r.p })
            };
            let table = locus.format_gwas("BETA P N", format);
            let study = locus.load(&table, PANEL, "").unwrap();
            assert_contains(&study.warnings, "estimated from beta");
            locus.assert_z(&study, 0.05);
            let message = locus.load(&table.replace("FRQ", "other"), PANEL, "").unwrap_err();
            assert_contains(&message, "a p-value is 0");
        }
    }
}

#[test]
fn study_count_is_never_used_as_the_sample_size() {
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 8.0);
        let format_table = |count: usize| {
            locus.format_gwas("BETA SE N", |r| {
                format!("{} {} {}", r.beta, r.se, count - r.index % 2)
            })
        };
        let study = locus.load(&format_table(4), PANEL, "").unwrap();
        assert_contains(&study.warnings, "is a count of studies");
        assert_eq!(study.n, None);
        assert_contains(&locus.load(&format_table(45), PANEL, "").unwrap_err(), "count of studies");
        let study = locus.load(&format_table(45), &format!("{PANEL}\nn = 50000"), "").unwrap();
        assert_eq!(study.n, Some(SAMPLE_SIZE));
    }
}

#[test]
fn declared_sample_size_is_checked_against_the_file() {
    let locus = SimulatedLocus::new(0, 8.0);
    let table = locus.format_clean_gwas();
    let load = |table, settings| locus.load(table, &format!("{PANEL}\n{settings}"), "");
    assert_contains(&load(&table, "n = 300").unwrap_err(), "column N is 50000");
    assert_contains(&load(&table, "n = 5000000").unwrap_err(), "column N is 50000");
    assert_contains(&load(&table, "n = 25000").unwrap().warnings, "50000, but 25000 was given");
    assert_eq!(load(&table, "n = 300\ncolumns = 'n='").unwrap().n, Some(300.0));
    // The column may hold the effective size.
    for settings in ["n = 52000", "cases = 13000\ncontrols = 400000"] {
        assert_eq!(load(&table, settings).unwrap().warnings, "");
    }
    // The standard errors confirm the declared size.
    let wrong_column = table.replace(" 50000\n", " 900\n");
    assert_eq!(load(&wrong_column, "n = 50000").unwrap().n, Some(SAMPLE_SIZE));
}

#[test]
fn wrong_effect_allele_is_rejected_with_the_option_that_corrects_it() {
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 8.0);
        let table = locus.format_clean_gwas().replace("A1 A2", "A2 A1");
        assert_contains(&locus.load(&table, PANEL, "").unwrap_err(), "--columns effect_allele=A2");
        let study = locus.load(&table, &format!("{PANEL}\ncolumns = 'effect_allele=A2'"), "");
        locus.assert_z(&study.unwrap(), 1e-9);

        // Effects count ALT, and the frequency is the minor allele's.
        let table = locus.format_table("REF ALT FRQ Z N", |r| {
            format!("A G {} {} 50000", r.frequency, locus.compute_alt_z(r.index))
        });
        assert_contains(&locus.load(&table, PANEL, "").unwrap().warnings, "--columns maf=FRQ");
    }
}

#[test]
fn statistics_without_alleles_are_oriented_by_their_panel() {
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 8.0);
        for header in ["NMISS BETA SE R2 T", "N BETA SE other Z"] {
            for counts_alt in [false, true] {
                let table = locus.format_table(header, |r| {
                    let beta =
                        if counts_alt { locus.compute_alt_z(r.index) * r.se } else { r.beta };
                    format!("50000 {beta} {} 0.1 {}", r.se, beta / r.se)
                });
                locus.assert_z(&locus.load(&table, PANEL, "").unwrap(), 1e-9);
            }
        }
    }
}

#[test]
fn matrix_signs_are_recovered_under_each_convention() {
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, 8.0);
        let minor_effects = locus.format_table("REF ALT A1 Z N", |r| {
            format!("A G {} {} 50000", r.alleles[0], r.beta / r.se)
        });
        let alt_effects = locus.format_table("REF ALT AF Z N", |r| {
            let frequency = 0.5 + locus.get_minor_sign(r.index) * (r.frequency - 0.5);
            format!("A G {frequency} {} 50000", locus.compute_alt_z(r.index))
        });
        let labels: [fn(usize) -> String; 3] = [
            |j| format!("V{}", j + 1),
            |j| format!("rs{j}"),
            |j| format!("1:{}:A:G", 100 * (j + 1)),
        ];
        for (table, has_alt_effects) in [(&minor_effects, false), (&alt_effects, true)] {
            for (get_label, has_alleles) in labels.into_iter().zip([false, false, true]) {
                for counts_alt in [false, true] {
                    let get_sign = |j| if counts_alt { 1.0 } else { locus.get_minor_sign(j) };
                    let matrix = locus.format_matrix(get_sign, get_label);
                    let study = locus.load(table, MATRIX, &matrix).unwrap();
                    locus.assert_r(&study);
                    let is_as_declared = counts_alt == (has_alleles || has_alt_effects);
                    assert_eq!(study.warnings.is_empty(), is_as_declared, "{}", study.warnings);
                }
            }
        }

        // These statistics do not say which allele is REF.
        let (table, matrix) = (locus.format_clean_gwas(), locus.format_matrix(|_| 1.0, labels[1]));
        let reason = locus.load(&table, MATRIX, &matrix).unwrap_err();
        assert_contains(&reason, "contradict the signs of the LD matrix");
        for suffix in ["A_G", "G"] {
            let matrix = locus.format_matrix(|_| 1.0, |j| format!("rs{j}_{suffix}"));
            locus.assert_r(&locus.load(&table, MATRIX, &matrix).unwrap());
        }
    }
}

#[test]
fn clean_files_give_no_warning() {
    // Genomic control with λ = 1.8, of only the p-value or only the standard error.
    let formats: [(&str, RowFormat); 7] = [
        ("BETA SE P", |r| format!("{:.4} {:.4} {:.1e}", r.beta, r.se, r.p)),
        ("BETA SE P", |r| format!("{:.2} {:.2} {:.3}", r.beta, r.se, r.p)),
        ("OR SE P", |r| format!("{:.2} {:.4} {:.2e}", r.beta.exp(), r.se, r.p)),
        ("OR SE P", |r| format!("{:.5} {:.4} {:.3e}", r.beta.exp(), r.se, r.p)),
        ("BETA SE P", |r| format!("{} {} {:e}", r.beta, r.se * 1.8_f64.sqrt(), r.p)),
        ("BETA SE P", |r| {
            format!(
                "{} {} {:e}",
                r.beta,
                r.se,
                log_chi_square_1((r.beta / r.se).powi(2) / 1.8).exp()
            )
        }),
        ("BETA SE", |r| format!("{} {}", 100.0 * r.beta, 100.0 * r.se)),
    ];
    for seed in SEEDS {
        let locus = SimulatedLocus::new(seed, [0.0, 8.0][seed as usize % 2]);
        for (header, format) in formats {
            let table = locus.format_gwas(&format!("{header} N"), |r| format(r) + " 50000");
            assert_eq!(locus.load(&table, PANEL, "").unwrap().warnings, "", "{seed} {table}");
        }
        let matrix = locus.format_matrix(|j| locus.get_minor_sign(j), |j| format!("rs{j}"));
        assert_eq!(locus.load(&locus.format_clean_gwas(), MATRIX, &matrix).unwrap().warnings, "");

        // Frequencies of another ancestry, with Fst = 0.15.
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let table = locus.format_table("A1 A2 FRQ Z N", |r| {
            let drift = (0.3 * r.frequency * (1.0 - r.frequency)).sqrt() * draw_normal(rng);
            let frequency = (r.frequency + drift).clamp(0.01, 0.99);
            format!("{} {} {frequency} {} 50000", r.alleles[0], r.alleles[1], r.beta / r.se)
        });
        assert_eq!(locus.load(&table, PANEL, "").unwrap().warnings, "");
    }
}
