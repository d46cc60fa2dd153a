//! Statistics that do not fit their LD.

use locuskit_io::output::Record;

use crate::support::Scratch;

const VARIANTS: usize = 40;
const CAUSAL: usize = 20;

/// LD that decays with distance.
fn compute_r(i: usize, j: usize) -> f64 {
    0.95_f64.powi(i.abs_diff(j) as i32)
}

/// A directory with `ld.txt`, and `z.tsv` with one signal whose scores went through `change`.
fn create_locus(change: impl Fn(usize, f64) -> f64) -> Scratch {
    let scratch = Scratch::new();
    let row = |i| {
        (0..VARIANTS).map(|j| format!("{:.6}", compute_r(i, j))).collect::<Vec<_>>().join(" ")
            + "\n"
    };
    scratch.write("ld.txt", (0..VARIANTS).map(row).collect::<String>());
    let score = |j| format!("rs{j}\t{}\n", change(j, 15.0 * compute_r(j, CAUSAL)));
    scratch.write(
        "z.tsv",
        "variant_id\tz\n".to_owned() + &(0..VARIANTS).map(score).collect::<String>(),
    );
    scratch
}

/// What the command printed, the locus's row, and the variants in its sets.
fn run_finemap(scratch: &Scratch, options: &str) -> (String, Record, Vec<String>) {
    let printed = scratch.run(&format!("finemap --sumstats z.tsv --ld ld.txt --out out {options}"));
    let members = scratch.table("out/credible_sets.tsv");
    let members = members.iter().map(|row| row["variant_id"].clone()).collect();
    (printed, scratch.table("out/loci.tsv").remove(0), members)
}

#[test]
fn consistent_statistics_give_no_warning() {
    let (printed, row, members) = run_finemap(&create_locus(|_, z| z), "--n 50000");
    assert_eq!((&*row["ld_verdict"], &*row["discordant"]), ("consistent", "NA"));
    assert_eq!(members, ["rs20"]);
    assert!(!printed.contains("LD") && !printed.contains("sample size"), "{printed}");
}

#[test]
fn flipped_variant_is_reported_and_excluded_by_every_method() {
    let scratch = create_locus(|j, z| if j == 23 { -z } else { z });
    for method in ["susie", "finemap", "caviar"] {
        for origin in ["", "--ld-samples 500", "--ld-in-sample"] {
            let (printed, row, members) =
                run_finemap(&scratch, &format!("--n 50000 --method {method} {origin}"));
            assert_eq!((&*row["ld_verdict"], &*row["discordant"]), ("discordant", "rs23"));
            assert!(row.number("ld_mismatch") > 0.1);
            assert!(members[0] == "rs20" && !members.contains(&"rs23".into()), "{method} {origin}");
            assert!(method != "susie" || members.len() == 1, "{origin}: {members:?}");
            assert!(printed.contains("left out for contradicting the LD: 1"), "{printed}");
        }
    }
    scratch.write(
        "project.toml",
        "[[study]]\nname = 'a'\nsumstats = 'z.tsv'\nld = 'ld.txt'\nn = 50000\n",
    );
    scratch.run("cafeh project.toml --out joint");
    assert_eq!(scratch.table("joint/loci.tsv")[0]["discordant"], "rs23");
    assert!(scratch.table("joint/credible_sets.tsv").iter().all(|row| row["variant_id"] == "rs20"));
}

#[test]
fn permuted_ld_fails_qc() {
    let scratch = create_locus(|j, _| 15.0 * compute_r(j * 17 % VARIANTS, CAUSAL));
    for origin in ["", "--ld-in-sample"] {
        let (printed, row, _) = run_finemap(&scratch, &format!("--n 50000 {origin}"));
        assert_eq!(row["ld_verdict"], "mismatched");
        assert!(printed.contains("Loci to distrust"), "{printed}");
    }
}

#[test]
fn correlated_sets_of_one_variant_are_flagged() {
    let scratch =
        create_locus(|j, z| z + 15.0 * compute_r(j, CAUSAL + 12) + 15.0 * compute_r(j, CAUSAL));
    let (printed, row, members) = run_finemap(&scratch, "--n 5000000 --ld-in-sample");
    assert_eq!(members.len(), 2);
    assert_eq!(row["reason"], "correlated one-variant sets");
    assert!(printed.contains("Loci to distrust"), "{printed}");
}

#[test]
fn missing_sample_size_gives_warning_and_uneven_ones_fit_the_ld() {
    let scratch = create_locus(|_, z| z);
    assert!(run_finemap(&scratch, "").0.contains("no sample size is given"));

    let size = |j: usize| if j % 4 == 1 { 6000.0 } else { 10_000.0_f64 };
    let score =
        |j| format!("rs{j}\t{}\t{}\n", 0.15 * size(j).sqrt() * compute_r(j, CAUSAL), size(j));
    scratch.write(
        "z.tsv",
        "variant_id\tz\tn\n".to_owned() + &(0..VARIANTS).map(score).collect::<String>(),
    );
    let (printed, row, members) = run_finemap(&scratch, "--ld-in-sample");
    assert!(!printed.contains("sample size"), "{printed}");
    assert_eq!((&*row["ld_verdict"], &members[..]), ("consistent", &["rs20".to_owned()][..]));
}
