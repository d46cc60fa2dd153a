//! `locuskit coloc`.

use std::fs;

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;

use crate::support::Scratch;

const VARIANTS: usize = 40;

/// A signal of this size at `peak`, fading over its neighbours.
fn compute_z(peak: usize, size: f64, j: usize) -> f64 {
    size * 0.8_f64.powi(j.abs_diff(peak) as i32)
}

fn compute_maf(j: usize) -> f64 {
    0.1 + 0.01 * j as f64
}

/// The standard error in `n` samples, of a trait of variance 1.
fn compute_se(n: f64, j: usize) -> f64 {
    (2.0 * n * compute_maf(j) * (1.0 - compute_maf(j))).sqrt().recip()
}

/// A table of the locus that starts at `start`: each variant's site, then `cells`.
fn format_table(columns: &str, start: usize, cells: impl Fn(usize) -> String) -> String {
    let rows = (0..VARIANTS).map(|j| format!("1 {} A G {}\n", start + 100 * j, cells(j)));
    format!("chrom pos ref alt {columns}\n{}", rows.collect::<String>())
}

fn concatenate_tables(first: String, second: String) -> String {
    first + second.split_once('\n').unwrap().1
}

fn format_gene(name: &str, start: usize, peak: usize) -> String {
    format_table("gene_id beta se maf n", start, |j| {
        format!(
            "{name} {} {} {} 500",
            compute_z(peak, 7.0, j) * compute_se(500.0, j),
            compute_se(500.0, j),
            compute_maf(j)
        )
    })
}

/// A GWAS of a trait whose standard deviation is `sd`, with nothing to say so.
fn format_gwas(start: usize, peak: usize, sd: f64) -> String {
    format_table("beta se", start, |j| {
        format!("{} {}", sd * compute_z(peak, 5.7, j) * compute_se(2e4, j), sd * compute_se(2e4, j))
    })
}

fn create_file_pair() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("eqtl.txt", format_gene("g1", 1_000, 10));
    scratch.write("gwas.txt", format_gwas(1_000, 11, 1.0));
    scratch
}

/// H4 of that pair, in plain arithmetic, given the GWAS's V and W and the eQTL's weights.
fn compute_h4(v: impl Fn(usize) -> f64, w: f64, weight: impl Fn(usize) -> f64) -> f64 {
    let abf = |z: f64, v: f64, w: f64| (v / (v + w)).sqrt() * (z * z * w / (v + w) / 2.0).exp();
    let first = |j| weight(j) * abf(compute_z(10, 7.0, j), compute_se(500.0, j).powi(2), 0.0225);
    let second = |j| abf(compute_z(11, 5.7, j), v(j), w);
    let sum = |term: &dyn Fn(usize) -> f64| (0..VARIANTS).map(term).sum::<f64>();
    let (a, b, c) = (sum(&first), sum(&second), sum(&|j| first(j) * second(j)));
    1e-5 * c / (1.0 + 1e-4 * (a + b) + 1e-8 * (a * b - c) + 1e-5 * c)
}

fn run_coloc(scratch: &Scratch, arguments: &str) -> Vec<Record> {
    scratch.run(&format!("coloc {arguments} --out out"));
    scratch.table("out/coloc.tsv")
}

#[track_caller]
fn assert_h4(scratch: &Scratch, arguments: &str, expected: f64) {
    let actual = run_coloc(scratch, arguments)[0].number("h4");
    assert!((actual - expected).abs() < 1e-5, "{actual} against {expected}");
}

#[test]
fn h4_matches_formula_for_each_form_of_statistics() {
    let scratch = create_file_pair();
    let (v, flat) = (|j| compute_se(2e4, j).powi(2), |_| 1.0);
    let standard = compute_h4(v, 0.0225, flat);
    assert!((0.2..0.98).contains(&standard), "the case must be sensitive: {standard}");
    assert_h4(&scratch, "eqtl.txt gwas.txt --sdy 1", standard);
    assert_h4(&scratch, "eqtl.txt gwas.txt --type2 cc", compute_h4(v, 0.04, flat));

    // With no standard errors or frequencies, the eQTL's frequencies are borrowed.
    scratch.write("z.txt", format_table("z", 1_000, |j| compute_z(11, 5.7, j).to_string()));
    assert!(scratch.fail("coloc eqtl.txt z.txt --out out").contains("--n2"));
    assert_h4(&scratch, "eqtl.txt z.txt --n2 20000", standard);
    let rows = (0..VARIANTS)
        .map(|j| format!("chr1\t{}\t{}\n", 1_000 + 100 * j, compute_z(11, 5.7, j).powi(2)));
    scratch.write("bare.txt", rows.collect::<String>());
    let flags = "--columns2 chrom=1,pos=2,chisq=3 --cases2 4000 --controls2 16000";
    assert_h4(
        &scratch,
        &format!("eqtl.txt bare.txt {flags}"),
        compute_h4(|j| v(j) / 0.16, 0.04, flat),
    );

    let weight = |j: usize| if j == 11 { 20.5 } else { 0.5 };
    let rows = (0..VARIANTS).map(|j| format!("1_{}_A_G {}\n", 1_000 + 100 * j, weight(j) / 7.0));
    scratch.write("prior.txt", format!("variant_id prior\n{}", rows.collect::<String>()));
    assert_h4(&scratch, "eqtl.txt gwas.txt --prior prior.txt", compute_h4(v, 0.0225, weight));
}

#[test]
fn effect_scale_is_inferred_or_requested() {
    let scratch = create_file_pair();
    let standard = compute_h4(|j| compute_se(2e4, j).powi(2), 0.0225, |_| 1.0);
    assert!(scratch.run("coloc eqtl.txt gwas.txt --out out").contains("sdY is taken as 1"));
    scratch.write("raw.txt", format_gwas(1_000, 11, 40.0));
    assert!(scratch.fail("coloc eqtl.txt raw.txt --out out").contains("--sdy2"));
    assert_h4(&scratch, "eqtl.txt raw.txt --sdy2 40", standard);
    run_coloc(&scratch, "eqtl.txt raw.txt --n2 20000");
    assert!((scratch.table("out/loci.tsv")[1].number("sdy") - 40.0).abs() < 1.0);
}

#[test]
fn input_order_is_symmetric_and_detail_tables_are_written() {
    let scratch = create_file_pair();
    let forward = run_coloc(&scratch, "eqtl.txt gwas.txt").remove(0);
    let variants = scratch.table("out/shared_variants.tsv");
    assert!((variants.iter().map(|row| row.number("probability")).sum::<f64>() - 1.0).abs() < 1e-3);
    assert_eq!(forward["top_variant"], "1_2000_A_G");
    let sensitivity = scratch.table("out/sensitivity.tsv");
    assert!(
        sensitivity
            .iter()
            .all(|row| (row.number("h4") > 0.8)
                == (row.number("p12") > forward.number("p12_needed")))
    );

    let backward = run_coloc(&scratch, "gwas.txt eqtl.txt").remove(0);
    assert_eq!([&backward["locus"], &backward["study1"]], ["g1", "gwas"]);
    assert_eq!([&backward["h1"], &backward["h4"]], [&forward["h2"], &forward["h4"]]);
}

#[test]
fn each_gene_in_directory_is_paired_with_overlapping_gwas() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("tissues")).unwrap();
    scratch.write(
        "tissues/liver.txt",
        concatenate_tables(format_gene("g1", 1_000, 10), format_gene("g2", 50_000_000, 30)),
    );
    scratch.write(
        "tissues/lung.txt",
        concatenate_tables(format_gene("g1", 1_000, 30), format_gene("g3", 9_000_000, 5)),
    );
    scratch.write(
        "wide.txt",
        concatenate_tables(format_gwas(1_000, 10, 1.0), format_gwas(50_000_000, 10, 1.0)),
    );
    scratch.write("narrow.txt", format_gwas(50_000_000, 30, 1.0));
    let format_calls = |rows: &[Record]| -> Vec<String> {
        let format_call = |r: &Record| {
            format!("{} {} {} {}", r["locus"], r["study1"], r["study2"], r.number("h4") > 0.8)
        };
        rows.iter().map(format_call).collect()
    };
    let rows = run_coloc(&scratch, "tissues wide.txt narrow.txt --threads 1");
    let expected =
        ["g1 liver wide true", "g2 liver wide false", "g2 liver narrow true", "g1 lung wide false"];
    assert_eq!(format_calls(&rows), expected);
    assert!(scratch.table("out/loci.tsv")[3]["reason"].contains("no overlap"));
    let best = &scratch.table("out/genes.tsv")[1];
    assert_eq!(
        [&best["gwas"], &best["rank"], &best["locus"], &best["study"]],
        ["wide", "1", "g1", "liver"]
    );
    assert_eq!(rows, run_coloc(&scratch, "tissues wide.txt narrow.txt --threads 3"));

    // Two GWAS are compared around the first's lead variants, not over the whole genome.
    scratch.write(
        "other.txt",
        concatenate_tables(format_gwas(1_000, 30, 1.0), format_gwas(50_000_000, 10, 1.0)),
    );
    let expected = ["1:1000-4900 wide other false", "1:50000000-50003900 wide other true"];
    assert_eq!(format_calls(&run_coloc(&scratch, "wide.txt other.txt")), expected);
}

#[test]
fn invalid_inputs_and_options_are_rejected() {
    let scratch = create_file_pair();
    let lines: Vec<String> = scratch.read("gwas.txt").lines().map(String::from).collect();
    scratch.write("hits.txt", format!("{}\n{}\n", lines[0], lines[9..15].join("\n")));
    scratch.write("shifted.txt", format_gwas(1_001, 11, 1.0));
    scratch.write("elsewhere.txt", format_gwas(9_000_000, 11, 1.0));
    for (arguments, reason) in [
        ("eqtl.txt hits.txt", "only significant"),
        ("eqtl.txt shifted.txt", "genome builds"),
        ("eqtl.txt elsewhere.txt", "no variant in common"),
        ("eqtl.txt gwas.txt --method susie", "--ld"),
        ("eqtl.txt gwas.txt --method ecaviar", "--ld"),
        ("eqtl.txt gwas.txt --p12 2", "p12"),
        ("eqtl.txt gwas.txt --only g9", "g9"),
        ("eqtl.txt", "two inputs"),
        ("project.toml --n2 50", "second input"),
    ] {
        let message = scratch.fail(&format!("coloc {arguments} --out out"));
        assert!(
            message.contains(reason) && !scratch.path("out").exists(),
            "{arguments}: {message}"
        );
    }
}

#[test]
fn published_signals_are_compared_pair_by_pair() {
    let scratch = Scratch::new();
    let columns = "molecular_trait_id lbf_variable1 lbf_variable2 lbf_variable3";
    for (name, peaks) in [("eqtl", [5, 20]), ("pqtl", [35, 5])] {
        let cells = |j| {
            format!("{name}1 {} 0 {}", compute_z(peaks[0], 900.0, j), compute_z(peaks[1], 20.0, j))
        };
        scratch.write(&format!("{name}.txt"), format_table(columns, 1_000, cells));
    }
    let format_call =
        |r: &Record| format!("{} {} {}", r["signal1"], r["signal2"], r.number("h4") > 0.9);
    let actual: Vec<String> =
        run_coloc(&scratch, "eqtl.txt pqtl.txt").iter().map(format_call).collect();
    assert_eq!(actual, ["1 1 false", "1 3 true", "3 1 false", "3 3 false"]);
}

#[test]
fn ecaviar_multiplies_caviars_pips() {
    let scratch = create_file_pair();
    let row = |i| {
        (0..VARIANTS).map(|j| compute_z(i, 1.0, j).to_string()).collect::<Vec<_>>().join(" ") + "\n"
    };
    scratch.write("r.ld", (0..VARIANTS).map(row).collect::<String>());
    let pips = |file: &str| {
        let flags = "--ld r.ld --ld-in-sample --method caviar --prior-variance 5.7 --min-pip 0";
        scratch.run(&format!("finemap --sumstats {file} {flags} --out fit"));
        scratch
            .table("fit/variants.parquet")
            .iter()
            .map(|row| row.number("pip"))
            .collect::<Vec<_>>()
    };
    let expected =
        pips("eqtl.txt").iter().zip(pips("gwas.txt")).map(|(a, b)| a * b).fold(0.0, f64::max);
    let actual = run_coloc(&scratch, "eqtl.txt gwas.txt --method ecaviar --ld r.ld --ld-in-sample")
        [0]
    .number("clpp");
    assert!(
        expected > 0.001 && (actual / expected - 1.0).abs() < 1e-4,
        "{actual} against {expected}"
    );
}

#[test]
fn genes_are_prioritised_and_evaluated() {
    let scratch = Scratch::new();
    let genes = [("near", 100), ("coded", 300), ("far", 5_000)].map(|(name, kb)| {
        format!(
            "1\t.\tgene\t{kb}000\t{kb}900\t.\t+\t.\tgene_id \"{name}\"; gene_name \"{}\";\n",
            name.to_uppercase()
        )
    });
    scratch.write("genes.gtf", genes.concat());
    let sets = "variant_id pip cs\n1_110000_A_G 0.5 1\n1_110100_A_G 0.5 1\n1_300500_C_T 0.9 2\n1_5001000_A_G 1 3\n";
    scratch.write("gwas.txt", sets);
    let eqtls = |pip: f64| {
        format!(
            "locus variant_id pip cs\nnear 1_110000_A_G 0.3 1\ncoded 1_110100_A_G {pip} 1\nfar 1_5001000_A_G 0.05 1\n"
        )
    };
    scratch.write("eqtl.txt", eqtls(0.25));
    scratch.write("ems.txt", eqtls(0.9));
    scratch.write("vep.txt", "variant_id gene consequence\n1_300500_C_T coded missense_variant\n1_110000_A_G near synonymous_variant\n");

    let inputs = "eqtl.txt gwas.txt --genes genes.gtf --reweighted ems.txt --consequences vep.txt";
    let clpps: Vec<f64> =
        run_coloc(&scratch, inputs).iter().map(|row| row.number("clpp")).collect();
    assert_eq!(clpps, [0.15, 0.125, 0.05]);
    let picks = |r: &Record| {
        ["gene", "gene_ems", "clpp_ems", "nearest_gene", "known_genes"]
            .map(|c| r[c].as_str())
            .join(" ")
    };
    let regions: Vec<String> = scratch.table("out/regions.tsv").iter().map(picks).collect();
    assert_eq!(regions, ["NEAR CODED 0.45 NEAR CODED", "NA NA NA FAR NA"]);
    let scores = || -> Vec<String> {
        let score = |r: &Record| format!("{} {} {}", r["method"], r["precision"], r["recall"]);
        scratch.table("out/evaluation.tsv").iter().map(score).collect()
    };
    assert_eq!(scores(), ["clpp 0 0", "clpp_ems 1 1", "nearest_gene 0 0"]);

    scratch.write("known.txt", "NEAR\nfar\n");
    run_coloc(&scratch, &format!("{inputs} --known-genes known.txt"));
    assert_eq!(scores(), ["clpp 1 0.5", "clpp_ems 0 0", "nearest_gene 1 1"]);
    assert!(
        scratch.fail("coloc eqtl.txt gwas.txt --method abf --out out").contains("--method clpp")
    );
}

#[test]
fn project_and_results_inputs_recover_shared_genes() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(12).tissues(1));
    let shared = cohort.truth.gwas.iter().filter(|signal| signal.shared);
    let shared: Vec<&String> = shared.map(|signal| &cohort.genes[signal.gene].id).collect();
    scratch.run("finemap project.toml --write-sumstats --out fits");
    let find_shared = |inputs: &str| -> Vec<String> {
        let mut rows = run_coloc(&scratch, inputs);
        rows.retain(|row| row["study1"] == "liver" && row.number("h4") > 0.8);
        rows.iter().map(|row| row["locus"].clone()).collect()
    };
    assert!(find_shared("project.toml").iter().eq(shared.iter().copied()));
    assert!(find_shared("fits trait.fastGWA --method abf").iter().eq(shared.iter().copied()));

    // The second gene's eQTLs lie mostly on variants that the GWAS lacks, and its fit imputes.
    for inputs in ["project.toml --method susie", "fits"] {
        assert!(find_shared(inputs).iter().eq(shared.iter().copied()));
    }
    scratch.run("finemap project.toml --model published --out published");
    assert_eq!(find_shared("published"), [shared[0].as_str()]);
    let loci = scratch.table("out/loci.tsv");
    let second = loci.iter().find(|row| row["locus"] == *shared[1]).unwrap();
    assert!(second["reason"].contains("half of each one's posterior"), "{second:?}");
}
