//! `locuskit cafeh --model published`, and the reference's flags.

use std::fmt::Write;

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;
use ndarray::{Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Scratch;

const SAMPLES: usize = 400;
const VARIANTS: usize = 30;
const STUDIES: [&str; 3] = ["liver", "blood", "muscle"];
/// Each study's causal variant, and the effect of its allele.
const TRUTH: [(usize, f64); 3] = [(5, 0.8), (5, -0.8), (20, 0.8)];
const GENOTYPE: &str = "cafeh --mode genotype -X x.tsv -Y y.tsv -c cov.tsv";
const BETA: &str = "cafeh --mode beta -R ld.tsv -B beta.tsv -S se.tsv -n n.tsv";
const Z: &str = "cafeh --mode z -R ld.tsv -z z.tsv -n n.tsv";

fn create_names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|i| format!("{prefix}{i}")).collect()
}

/// As pandas writes a matrix: an empty corner, and an empty cell for NaN.
fn format_matrix(rows: &[impl AsRef<str>], columns: &[String], values: &Array2<f64>) -> String {
    let corner = "\t".repeat(rows[0].as_ref().split('\t').count());
    let mut text = format!("{corner}{}\n", columns.join("\t"));
    for (name, row) in rows.iter().zip(values.outer_iter()) {
        let cells: Vec<String> =
            row.iter().map(|value| value.to_string().replace("NaN", "")).collect();
        writeln!(text, "{}\t{}", name.as_ref(), cells.join("\t")).unwrap();
    }
    text
}

/// One simulated locus in all the reference's files.
fn create_locus() -> Scratch {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut x = Array2::zeros((VARIANTS, SAMPLES));
    for haplotype in 0..2 * SAMPLES {
        let mut allele = rng.random_bool(0.5);
        for j in 0..VARIANTS {
            allele ^= rng.random_bool(0.15);
            x[[j, haplotype / 2]] += f64::from(allele);
        }
    }
    let mut noise =
        |rows| Array2::from_shape_simple_fn((rows, SAMPLES), || rng.random_range(-1.7..1.7));
    let y =
        noise(3) + Array2::from_shape_fn((3, SAMPLES), |(t, i)| TRUTH[t].1 * x[[TRUTH[t].0, i]]);
    let covariates = noise(3);
    let mut measured = &y + &covariates * 0.5 + 10.0;
    measured.slice_mut(ndarray::s![1, ..25]).fill(f64::NAN);

    let standardise = |a: &Array2<f64>| {
        let centred = a - a.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
        let lengths = centred.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
        (&centred / &lengths, lengths)
    };
    let ((unit_x, x_lengths), (unit_y, y_lengths)) = (standardise(&x), standardise(&y));
    let (r, scale) = (unit_y.dot(&unit_x.t()), y_lengths.dot(&x_lengths.recip().t()));
    let (beta, se) = (&r * &scale, ((1.0 - r.pow2()) / (SAMPLES - 2) as f64).sqrt() * &scale);

    let (scratch, variants, samples) =
        (Scratch::new(), create_names("snp", VARIANTS), create_names("id", SAMPLES));
    scratch.write("x.tsv", format_matrix(&variants, &samples, &x));
    scratch.write("y.tsv", format_matrix(&STUDIES, &samples, &measured));
    scratch.write(
        "cov.tsv",
        format_matrix(&STUDIES.map(|study| format!("{study}\tage")), &samples, &covariates),
    );
    scratch.write("ld.tsv", format_matrix(&variants, &variants, &unit_x.dot(&unit_x.t())));
    let n = Array2::from_elem(beta.dim(), SAMPLES as f64);
    for (name, values) in
        [("z.tsv", &(&beta / &se)), ("beta.tsv", &beta), ("se.tsv", &se), ("n.tsv", &n)]
    {
        scratch.write(name, format_matrix(&STUDIES, &variants, values));
    }
    scratch
}

/// Rewrites the cells of a file.
fn edit_cells(scratch: &Scratch, name: &str, change: impl FnOnce(&mut Vec<Vec<String>>)) {
    let text = scratch.read(name);
    let mut rows = text.lines().map(|line| line.split('\t').map(String::from).collect()).collect();
    change(&mut rows);
    scratch.write(name, rows.iter().map(|row| row.join("\t") + "\n").collect::<String>());
}

/// The rows with a PIP above 0.9 are the causal variants, and only the first two studies share.
fn assert_truth(scratch: &Scratch, out: &str, mode: &str) -> Vec<Record> {
    let mut rows = scratch.table(&format!("{out}/cafeh.{mode}.results"));
    rows.retain(|row| row.number("pip") > 0.9);
    let calls: Vec<String> =
        rows.iter().map(|row| format!("{} {}", row["study"], row["variant_id"])).collect();
    assert_eq!(calls, ["liver snp5", "blood snp5", "muscle snp20"], "{out}");
    let pairs = scratch.table(&format!("{out}/coloc.tsv"));
    for column in ["p_any", "p_top"] {
        assert_eq!(
            pairs.iter().map(|row| row.number(column) > 0.9).collect::<Vec<_>>(),
            [true, false, false]
        );
    }
    rows
}

#[test]
fn default_model_excludes_flipped_variant() {
    let scratch = create_locus();
    edit_cells(&scratch, "z.tsv", |rows| rows[1][1 + 6] = format!("-{}", rows[1][1 + 6]));
    scratch.run(&format!("{Z} --ld-in-sample --out out"));
    assert_truth(&scratch, "out", "z");
    let loci = scratch.table("out/loci.tsv");
    assert_eq!([&loci[0]["discordant"], &loci[0]["ld_verdict"]], ["snp6", "discordant"]);
    assert_eq!(loci[1]["ld_verdict"], "consistent");
}

#[test]
fn both_models_recover_causal_variants_in_every_mode() {
    let scratch = create_locus();
    for (command, mode) in [(GENOTYPE, "genotype"), (BETA, "beta"), (Z, "z")] {
        for model in ["default", "published"] {
            let out = format!("{model}-{mode}");
            scratch.run(&format!("{command} --model {model} --out {out}"));
            let text = scratch.read(&format!("{out}/cafeh.{mode}.results"));
            let header = "\tvariant_id\tstudy\tpip\ttop_component\talpha\trank\tp_active\tpi\teffect\teffect_var";
            assert!(text.starts_with(&format!("{header}\n0\tsnp0\tliver\t")));
            assert_eq!(text.lines().count(), 1 + 3 * VARIANTS);
            let calls = assert_truth(&scratch, &out, mode);
            assert_eq!(calls[0]["top_component"], calls[1]["top_component"]);
            for (row, (_, effect)) in calls.iter().zip(TRUTH) {
                assert_eq!([row.number("rank"), row.number("alpha")], [0.0, 0.0]);
                assert!(row.number("pi") > 0.9 && row.number("p_active") > 0.9);
                let (actual, sd) = (row.number("effect"), row.number("effect_var").sqrt());
                assert!(actual * effect.signum() > 5.0 * sd, "{out}: {row:?}");
                assert!(mode == "z" || (actual - effect).abs() < 3.0 * sd, "{out}: {row:?}");
            }
            assert_eq!(scratch.table(&format!("{out}/credible_sets.tsv")).len(), 3);
        }
    }
}

#[test]
fn reference_options_work_and_modes_share_output_directory() {
    let scratch = create_locus();
    let options =
        "-K 3 --p0k 0.2 --prior-variance 0.5 --tolerance 1e-6 --max-iter 50 --no-ard --save-model";
    let printed = scratch.run(&format!("{GENOTYPE} {options} --verbose --model published -o out"));
    assert!(printed.contains("ELBO"));
    let rows = scratch.table("out/cafeh.genotype.results");
    assert!(rows.iter().all(|row| row.number("top_component") < 3.0));
    assert!(scratch.run(&format!("{BETA} {options} -o out")).contains("--model published"));
    scratch.run("cafeh --mode z --ld ld.tsv --betas beta.tsv --standard-errors se.tsv --sample-sizes 400 --out out");
    assert_eq!(scratch.table("out/cafeh.genotype.results"), rows);
    for name in ["genotype.model", "beta.model", "beta.results", "z.results"] {
        assert!(scratch.path(&format!("out/cafeh.{name}")).is_file(), "{name}");
    }
}

#[test]
fn files_are_matched_by_their_labels() {
    let scratch = create_locus();
    let fit_pips = |command: &str, mode: &str| {
        scratch.run(&format!("{command} --model published --out out"));
        let rows = scratch.table(&format!("out/cafeh.{mode}.results"));
        rows.iter().map(|row| row.number("pip")).collect::<Vec<f64>>()
    };
    let before = [fit_pips(GENOTYPE, "genotype"), fit_pips(BETA, "beta")].concat();
    for (name, label_count) in [("x.tsv", 1), ("cov.tsv", 2), ("se.tsv", 1), ("ld.tsv", 1)] {
        edit_cells(&scratch, name, |rows| {
            for row in rows.iter_mut() {
                row[label_count..].reverse();
            }
            if name != "x.tsv" {
                rows[1..].reverse();
            }
        });
    }
    let after = [fit_pips(GENOTYPE, "genotype"), fit_pips(BETA, "beta")].concat();
    assert!(before.iter().zip(&after).all(|(a, b)| (a - b).abs() < 1e-4));

    edit_cells(&scratch, "x.tsv", |rows| {
        rows[0][1..].clone_from_slice(&create_names("other", SAMPLES))
    });
    assert!(scratch.run(&format!("{GENOTYPE} --out out")).contains("matched by order"));
    edit_cells(&scratch, "x.tsv", |rows| rows[0][1] = "id3".into());
    assert!(scratch.fail(&format!("{GENOTYPE} --out out")).contains("give both the same names"));
}

#[test]
fn missing_statistics_are_dropped_and_counted() {
    let scratch = create_locus();
    edit_cells(&scratch, "beta.tsv", |rows| rows[1][13] = "NA".into());
    edit_cells(&scratch, "se.tsv", |rows| rows[2][14] = "0".into());
    for model in ["default", "published"] {
        assert!(scratch.run(&format!("{BETA} --model {model} --out out")).contains("dropped 2"));
        assert_truth(&scratch, "out", "beta");
    }
}

#[test]
fn zero_prior_weight_excludes_variant() {
    let scratch = create_locus();
    let weights: String =
        (0..VARIANTS).map(|j| format!("snp{j}\t{}\n", u8::from(j != 20))).collect();
    scratch.write("prior.tsv", format!("variant_id\tprior\n{weights}"));
    scratch.run(&format!("{BETA} --model published --prior prior.tsv --out out"));
    let muscle = &scratch.table("out/cafeh.beta.results")[2 * VARIANTS..];
    assert_eq!(muscle[20].number("pip"), 0.0);
    assert!(muscle[19].number("pip") + muscle[21].number("pip") > 0.9);
}

#[test]
fn invalid_input_gives_descriptive_error_and_no_output() {
    let scratch = create_locus();
    let get_error = |command: &str| scratch.fail(&format!("{command} --out out"));
    assert!(get_error("cafeh --mode beta -R ld.tsv -B beta.tsv -n n.tsv").contains("-B and -S"));
    assert!(get_error(&format!("{Z} --model published --p0k 2")).contains("between 0 and 1"));
    edit_cells(&scratch, "cov.tsv", |rows| rows[2][0] = "Blood".into());
    assert!(get_error(GENOTYPE).contains("no row for the study \"blood\""));
    edit_cells(&scratch, "y.tsv", |rows| rows[3][1..].fill("1".into()));
    assert!(get_error("cafeh -X x.tsv -Y y.tsv").contains("muscle: the trait is constant"));
    edit_cells(&scratch, "z.tsv", |rows| rows[2][4] = "high".into());
    let message = get_error(Z);
    assert!(message.contains("z.tsv") && message.contains("line 3"), "{message}");
    assert!(!scratch.path("out").exists());
}

#[test]
fn published_model_detects_shared_signal_in_project() {
    let (scratch, cohort) =
        Scratch::with_cohort(CohortParams::default().genes(2).samples(400).tissues(2).seed(1));
    scratch.run("cafeh project.toml --model published --out out");
    assert!(scratch.table("out/loci.tsv").iter().all(|row| row["status"] == "ok"));
    let with_trait = |gene: usize| {
        let pairs = scratch.table("out/coloc.tsv");
        let pairs = pairs
            .iter()
            .filter(|row| row["locus"] == cohort.genes[gene].id && row["study2"] == "trait");
        pairs.map(|row| row.number("p_any")).fold(0.0, f64::max)
    };
    assert!(with_trait(0) > 0.9 && with_trait(1) < 0.5);
}
