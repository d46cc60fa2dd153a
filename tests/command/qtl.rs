//! `qtl`, and the phenotype groups, phenotype tables and hidden factors that all steps share.

use std::collections::{BTreeMap, BTreeSet};

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;
use locuskit_simulate::SimulatedCohort;

use crate::support::Scratch;

const LIVER: &str = "qtl --genotypes genotypes.vcf --name liver --window 100000 --normalize";
const LIVER_FILES: &str = "--phenotypes liver.expression.bed --covariates liver.covariates.tsv";

fn create_cohort(gene_count: usize) -> (Scratch, SimulatedCohort) {
    let params = CohortParams::default().genes(gene_count).samples(200).tissues(2);
    Scratch::with_cohort(params.chromosomes(2))
}

fn read_cells(scratch: &Scratch, name: &str) -> Vec<Vec<String>> {
    scratch.read(name).lines().map(|line| line.split('\t').map(Into::into).collect()).collect()
}

fn write_cells(scratch: &Scratch, name: &str, rows: &[Vec<String>]) {
    scratch.write(name, String::from_iter(rows.iter().map(|row| row.join("\t") + "\n")));
}

fn is_significant(row: &&Record) -> bool {
    row.number("q_value") <= 0.05
}

#[test]
fn egenes_match_the_truth_for_any_thread_count_and_in_run() {
    let (scratch, _) = create_cohort(40);
    scratch.run("qtl project.toml --threads 1 --out one");
    scratch.run("qtl project.toml --threads 3 --out three");
    scratch.assert_same("one", "three");
    let get_key = |row: &Record| [row["locus"].clone(), row["study"].clone()];
    let truth = scratch.table("truth.tsv");
    let expected =
        BTreeSet::from_iter(truth.iter().filter(|row| row["study"] != "trait").map(get_key));
    let rows = scratch.table("one/phenotypes.tsv");
    let called = BTreeSet::from_iter(rows.iter().filter(is_significant).map(get_key));
    let true_count = called.intersection(&expected).count();
    assert!(rows.len() == 80 && 2 * true_count > expected.len(), "{true_count}");
    assert!(called.len() - true_count <= called.len() / 7, "{true_count} of {}", called.len());

    scratch.run("run project.toml --out all");
    scratch.run("qtl project.toml --permutations 500 --out one");
    assert_eq!(scratch.read("all/qtl/phenotypes.tsv"), scratch.read("one/phenotypes.tsv"));
    scratch.run("report one --out report");
    let lead = &rows.iter().find(is_significant).unwrap()["variant_id"];
    for page in ["all/report/qtl.html", "report/index.html"].map(|name| scratch.read(name)) {
        assert!(page.contains(lead) && page.contains("QQ plot: liver") && page.contains("<svg"));
    }
}

#[test]
fn nominal_table_gives_coloc_and_meta_the_statistics_of_finemap() {
    let (scratch, _) = create_cohort(6);
    scratch.run("qtl project.toml --out qtl");
    scratch.run("finemap project.toml --write-sumstats --out fm");
    for (table, name) in [("qtl/nominal.parquet", "a"), ("fm/sumstats.parquet", "b")] {
        let notes = scratch.run(&format!("coloc {table} trait.fastGWA --out coloc.{name}"));
        assert!(name == "b" || !notes.contains("note: qtl/"), "{notes}");
    }
    let read_h4 = |name: &str| {
        let rows = scratch.table(name).into_iter().filter(|row| row["study1"] != "trait");
        BTreeMap::from_iter(
            rows.map(|row| ([row["locus"].clone(), row["study1"].clone()], row.number("h4"))),
        )
    };
    let (found, expected) = (read_h4("coloc.a/coloc.tsv"), read_h4("coloc.b/coloc.tsv"));
    assert_eq!(found.len(), 12);
    assert!(found.iter().all(|(key, h4)| (h4 - expected[key]).abs() < 1e-4));
    assert!(scratch.run("meta qtl/nominal.parquet --out meta").contains("over 2 studies"));
    assert!(scratch.fail("coloc qtl/phenotypes.tsv trait.fastGWA --out x").contains("significant"));
}

#[test]
fn merged_shards_match_one_process_when_groups_span_them() {
    let (scratch, cohort) = create_cohort(24);
    let lines =
        (0..).zip(&cohort.genes).map(|(index, gene)| format!("{}\tG{}\n", gene.id, index / 5));
    scratch.write("groups.txt", String::from_iter(lines));
    let job = format!("{LIVER} {LIVER_FILES} --groups groups.txt");
    assert!(scratch.run(&format!("{job} --out whole")).contains("of 5 groups"));
    for index in 1..=3 {
        scratch.run(&format!("{job} --shard {index}/3 --out part{index}"));
    }
    assert!(scratch.table("part1/phenotypes.tsv").iter().all(|row| row["q_value"] == "NA"));
    scratch.run("merge part1 part2 part3 --out merged");
    scratch.assert_same("whole", "merged");
}

#[test]
fn introns_have_one_test_and_rank_with_their_gene() {
    let (scratch, cohort) = create_cohort(20);
    let mut rows = read_cells(&scratch, "liver.expression.bed");
    for (row, gene) in rows.split_off(1).into_iter().zip(&cohort.genes) {
        for offset in 0..3 {
            let (region, mut intron) = (&gene.region, row.clone());
            let (start, end) = (region.start + 10 + offset, region.start + 90);
            intron[3] = format!("{}:{start}:{end}:clu_{}_NA", region.chrom, region.start);
            rows.push(intron);
        }
    }
    write_cells(&scratch, "introns.bed", &rows);
    let study = "[[study]]\nname = 'splicing'\nphenotypes = 'introns.bed'\n\
                 covariates = 'liver.covariates.tsv'\nnormalize = true\n";
    scratch.write("project.toml", scratch.read("project.toml") + study);
    scratch.run("run project.toml --out all");

    // Copies of one phenotype are no more tests than it is.
    scratch.run("qtl project.toml --model published --permutations 2000 --no-nominal --out qtl");
    let tests = scratch.table("qtl/phenotypes.tsv");
    let select = |study: &str| Vec::from_iter(tests.iter().filter(|row| row["study"] == study));
    assert_eq!(select("splicing").len(), 20);
    for (cluster, gene) in select("splicing").into_iter().zip(select("liver")) {
        assert_eq!((&cluster["gene"], &*cluster["n_phenotypes"]), (&gene["gene"], "3"));
        // Each has a Monte Carlo standard error of at most 0.011.
        assert!((cluster.number("p_permutation") - gene.number("p_permutation")).abs() < 0.055);
    }
    let ranked = scratch.table("all/coloc/genes.tsv");
    let symbols = BTreeSet::from_iter(ranked.iter().map(|row| &row["gene"]));
    assert_eq!((ranked.len(), symbols.len()), (20, 20));

    // The introns are copies of liver's expression, so they share its eQTLs and have no others.
    let assert_shared_with_expression = |table: &str, column: &str| {
        let mut rows = scratch.table(table);
        rows.retain(|row| row["study1"] == "splicing" && row["study2"] == "liver");
        assert_eq!(rows.len(), 60, "{table}");
        for (rows, test) in rows.chunks(3).zip(select("liver")) {
            let (p_beta, probability) = (test.number("p_beta"), rows[0].number(column));
            assert!(p_beta > 1e-4 || probability > 0.8, "{:?}", rows[0]);
            assert!(p_beta < 0.2 || probability < 0.5, "{:?}", rows[0]);
        }
        rows
    };
    assert_shared_with_expression("all/cafeh/coloc.tsv", "p_any");

    // Without a GWAS, each intron is compared with its gene's expression.
    let project = scratch.read("project.toml");
    let gwas = "[[study]]\nname = \"trait\"\nsumstats = \"trait.fastGWA\"\n";
    scratch.write("qtls.toml", project.replace(gwas, ""));
    scratch.run("coloc qtls.toml --out abf");
    let pairs = assert_shared_with_expression("abf/coloc.tsv", "h4");
    assert_eq!(pairs[0]["locus2"], cohort.genes[0].id);
    scratch.run("finemap qtls.toml --out fm");
    assert_eq!(scratch.table("fm/loci.tsv").len(), 2 * 20 + 60);
    scratch.run("coloc fm --out pairs");
    let pairs = scratch.table("pairs/coloc.tsv");
    assert!(pairs.iter().any(|row| {
        row["study1"] == "liver" && row["study2"] == "splicing" && row["locus2"].contains(":clu_")
    }));
}

#[test]
fn case_control_phenotype_has_log_odds_ratios() {
    let scratch = Scratch::new();
    // Carriers: 120 cases and 180 controls. Others: 70 cases and 630 controls.
    let format_cells =
        |get: fn(usize) -> String| String::from_iter((0..1000).map(|i| format!("\t{}", get(i))));
    let samples = format_cells(|i| format!("s{i}"));
    let calls = format_cells(|i| format!("0/{}", usize::from(i < 300)));
    let values = format_cells(|i| if (120..930).contains(&i) { "1" } else { "2" }.into());
    let columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(' ', "\t");
    scratch.write(
        "g.vcf",
        format!("##fileformat=VCFv4.2\n{columns}{samples}\n1\t10\tv\tA\tG\t.\t.\t.\tGT{calls}\n"),
    );
    scratch.write("y.bed", format!("#chr\tstart\tend\tid{samples}\n1\t9\t10\ty{values}\n"));
    scratch.write(
        "p.toml",
        "genotypes = 'g.vcf'\n[[study]]\nname = 'a'\nphenotypes = 'y.bed'\ncase_control = true\n",
    );
    for (model, expected) in [("default", 6_f64.ln()), ("published", 0.3)] {
        scratch.run(&format!("qtl p.toml --model {model} --permutations 100 --out qtl"));
        for table in ["qtl/phenotypes.tsv", "qtl/nominal.parquet"] {
            assert!((scratch.table(table)[0].number("beta") - expected).abs() < 0.01, "{model}");
        }
    }
}

#[test]
fn plink_table_matches_bed_and_untestable_phenotypes_have_a_reason() {
    let (scratch, _) = create_cohort(6);
    let mut rows = read_cells(&scratch, "liver.expression.bed");
    rows[1][4..20].fill("NA".into());
    rows[2][4..].fill("1".into());
    write_cells(&scratch, "liver.expression.bed", &rows);
    let regions = Vec::from_iter(rows[1..].iter().map(|row| row[..4].to_vec()));
    write_cells(&scratch, "regions.bed", &regions);
    rows[0][3] = "IID".into();
    let transposed = (3..rows[0].len()).map(|j| rows.iter().map(|row| row[j].clone()).collect());
    write_cells(&scratch, "traits.txt", &Vec::from_iter(transposed));

    assert!(scratch.run(&format!("{LIVER} {LIVER_FILES} --out bed")).contains("1 could not be"));
    let job = format!("{LIVER} --phenotypes traits.txt --covariates liver.covariates.tsv");
    assert!(scratch.fail(&format!("{job} --out table")).contains("--regions"));
    scratch.run(&format!("{job} --regions regions.bed --out table"));
    assert_eq!(scratch.read("table/phenotypes.tsv"), scratch.read("bed/phenotypes.tsv"));
    let tests = scratch.table("bed/phenotypes.tsv");
    assert!(tests[0].number("p_beta") > 0.0 && tests[1]["reason"].contains("constant"));
    assert!(scratch.fail(&format!("{job} --permutations 5 --out x")).contains("permutations is 5"));
}

#[test]
fn hidden_factors_restore_power_and_their_absence_is_noted() {
    let (scratch, _) = create_cohort(60);
    let mut rows = read_cells(&scratch, "liver.expression.bed");
    for (gene, row) in (0..).map(f64::from).zip(&mut rows[1..]) {
        for (sample, value) in (0..).map(f64::from).zip(&mut row[4..]) {
            let batch_effect = 5.0 * (gene * gene).cos() * (sample * sample).sin();
            *value = (value.parse::<f64>().unwrap() + batch_effect).to_string();
        }
    }
    write_cells(&scratch, "noisy.bed", &rows);
    let job = format!("{LIVER} --phenotypes noisy.bed --no-nominal");
    assert!(scratch.run(&format!("{job} --out plain")).contains("has no covariates"));
    assert!(!scratch.run(&format!("{job} --hidden-factors --out factors")).contains("covariates"));
    let [plain, adjusted] = ["plain", "factors"].map(|directory| {
        scratch.table(&format!("{directory}/phenotypes.tsv")).iter().filter(is_significant).count()
    });
    assert!(2 * adjusted > 3 * plain, "{adjusted} against {plain}");

    scratch.write(
        "counts.toml",
        "genotypes = 'genotypes.vcf'\n[[study]]\nname = 'a'\nphenotypes = 'noisy.bed'\n\
         hidden_factors = 3\ngenotype_pcs = 2\n",
    );
    scratch.run("finemap counts.toml --window 1000 --out fm");
    let fits = scratch.table("fm/loci.tsv");
    assert!(fits.iter().any(|row| row.number("n") == (rows[0].len() - 4 - 5) as f64));
    let message = scratch.fail(&format!("{job} --hidden-factors 60 --out x"));
    assert!(message.contains("at most 59"), "{message}");
}
