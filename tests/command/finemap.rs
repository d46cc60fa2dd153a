//! `locuskit finemap`, on a simulated cohort.

use std::collections::BTreeMap;

use locuskit_pipeline::demo::CohortParams;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Scratch;

const LIVER: &str = "finemap --genotypes genotypes.vcf --phenotypes liver.expression.bed \
    --covariates liver.covariates.tsv --window 150000";

fn create_cohort(genes: usize) -> Scratch {
    Scratch::with_cohort(CohortParams::default().genes(genes).samples(300).tissues(1)).0
}

fn read_pips(scratch: &Scratch, directory: &str) -> BTreeMap<(String, String), f64> {
    let rows = scratch.table(&format!("{directory}/variants.parquet"));
    rows.iter()
        .map(|row| ((row["locus"].clone(), row["variant_id"].clone()), row.number("pip")))
        .collect()
}

#[track_caller]
fn assert_same_pips(scratch: &Scratch, directories: [&str; 2], tolerance: f64) {
    let [first, second] = directories.map(|directory| read_pips(scratch, directory));
    assert!(first.values().any(|&pip| pip > 0.3), "there is a signal to compare");
    for key in first.keys().chain(second.keys()) {
        let [a, b] = [&first, &second].map(|pips| pips.get(key).copied().unwrap_or(0.0));
        assert!((a - b).abs() <= tolerance, "{key:?}: {a} and {b}");
    }
}

/// Rewrites a tab-separated file. Row 0 is its header; `##` lines are kept as they are.
fn edit_cells(scratch: &Scratch, name: &str, change: impl FnOnce(&mut Vec<Vec<String>>)) {
    let text = scratch.read(name);
    let (metadata, lines): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("##"));
    let mut rows = lines.iter().map(|line| line.split('\t').map(String::from).collect()).collect();
    change(&mut rows);
    let lines = metadata.into_iter().map(String::from).chain(rows.iter().map(|row| row.join("\t")));
    scratch.write(name, lines.map(|line| line + "\n").collect::<String>());
}

/// Writes the liver's statistics as `stats.tsv`.
fn write_statistics(scratch: &Scratch) {
    scratch.run(&format!("{LIVER} --write-sumstats --min-pip 0 --out own"));
    let columns = ["locus", "variant_id", "chrom", "pos", "ref", "alt", "beta", "se", "n"];
    let rows = scratch.table("own/sumstats.parquet");
    let lines = rows.iter().map(|row| columns.map(|column| row[column].as_str()).join("\t") + "\n");
    scratch.write("stats.tsv", columns.join("\t") + "\n" + &lines.collect::<String>());
}

#[test]
fn credible_sets_contain_causal_variants() {
    let scratch = create_cohort(80);
    scratch.run(&format!("{LIVER} --out fm"));
    let truth = scratch.table("truth.tsv");
    let mut sets = BTreeMap::new();
    for row in scratch.table("fm/credible_sets.tsv") {
        assert!(row.number("purity") >= 0.5);
        let is_causal = truth.iter().any(|t| {
            t["study"] == "liver"
                && t["locus"] == row["locus"]
                && t["variant_id"] == row["variant_id"]
        });
        *sets.entry((row["locus"].clone(), row["cs"].clone())).or_insert(false) |= is_causal;
    }
    let true_sets = sets.values().filter(|&&is_true| is_true).count();
    assert!(
        sets.len() >= 30 && true_sets as f64 >= 0.9 * sets.len() as f64,
        "{true_sets} of {}",
        sets.len()
    );
    assert_eq!(scratch.table("fm/loci.tsv").len(), 80);
}

#[test]
fn shuffled_samples_and_rows_and_swapped_alleles_change_no_pip() {
    let scratch = create_cohort(8);
    scratch.run(&format!("{LIVER} --min-pip 0 --out clean"));
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    for (name, fixed) in
        [("genotypes.vcf", 9), ("liver.expression.bed", 4), ("liver.covariates.tsv", 1)]
    {
        edit_cells(&scratch, name, |rows| {
            let mut order: Vec<usize> = (0..rows[0].len()).collect();
            order[fixed..].shuffle(&mut rng);
            for row in rows.iter_mut() {
                *row = order.iter().map(|&index| row[index].clone()).collect();
            }
            rows[1..].shuffle(&mut rng);
        });
    }
    edit_cells(&scratch, "genotypes.vcf", |rows| {
        for row in rows[1..].iter_mut().filter(|_| rng.random_bool(0.5)) {
            row.swap(3, 4);
            for call in &mut row[9..] {
                *call = call.replace('0', "x").replace('1', "0").replace('x', "1");
            }
        }
    });
    scratch.run(&format!("{LIVER} --min-pip 0 --out mixed"));
    assert_same_pips(&scratch, ["clean", "mixed"], 1e-4);
}

#[test]
fn statistics_are_aligned_to_their_panel_whichever_allele_they_count() {
    let scratch = create_cohort(8);
    write_statistics(&scratch);
    let finemap = "finemap --sumstats stats.tsv --genotypes genotypes.vcf --min-pip 0";
    scratch.run(&format!("{finemap} --out clean"));
    let mut rng = ChaCha8Rng::seed_from_u64(8);
    edit_cells(&scratch, "stats.tsv", |rows| {
        rows[1..].shuffle(&mut rng);
        for row in rows[1..].iter_mut().filter(|row| row[3].parse::<u32>().unwrap() % 2 == 0) {
            row.swap(4, 5);
            row[6] = (-row[6].parse::<f64>().unwrap()).to_string();
        }
        for row in &mut rows[1..] {
            row[2] = row[2].trim_start_matches("chr").into();
        }
    });
    scratch.run(&format!("{finemap} --out mixed"));
    assert_same_pips(&scratch, ["clean", "mixed"], 1e-4);
    let alleles = &scratch.json("mixed/run.json")["inputs"]["stats.tsv"]["alleles"];
    assert!(
        alleles["matched, and flipped to count ALT"]["count"].as_u64() > Some(100),
        "{alleles}"
    );

    edit_cells(&scratch, "stats.tsv", |rows| {
        for row in &mut rows[1..] {
            row[3] = (row[3].parse::<u32>().unwrap() + 12_345).to_string();
        }
    });
    assert!(scratch.fail(&format!("{finemap} --out shifted")).contains("genome builds"));
}

#[test]
fn lead_variant_missing_from_panel_is_reported() {
    let scratch = create_cohort(8);
    write_statistics(&scratch);
    let pairs = scratch.table("own/sumstats.parquet");
    let lead =
        pairs.iter().max_by(|a, b| a.number("z").abs().total_cmp(&b.number("z").abs())).unwrap();
    let is_lead = |id: &String| {
        pairs.iter().any(|row| {
            row["variant_id"] == *id && row.number("z").abs() > lead.number("z").abs() - 1e-3
        })
    };
    edit_cells(&scratch, "genotypes.vcf", |rows| rows.retain(|row| !is_lead(&row[2])));
    let printed = scratch.run("finemap --sumstats stats.tsv --genotypes genotypes.vcf --out fm");
    assert!(printed.contains("lead_left_out"), "{printed}");
    let loci = scratch.table("fm/loci.tsv");
    let row = loci.iter().find(|row| row["locus"] == lead["locus"]).unwrap();
    assert!(is_lead(&row["lead_left_out"]) && row.number("n_left_out") >= 1.0);
}

#[test]
fn prior_shifts_probability_within_credible_set() {
    let scratch = create_cohort(8);
    scratch.run(&format!("{LIVER} --out uniform"));
    let sets = scratch.table("uniform/credible_sets.tsv");
    let favoured = sets.iter().find(|row| (0.02..0.3).contains(&row.number("pip"))).unwrap();
    let weight = |id: &String| if *id == favoured["variant_id"] { 1000 } else { 1 };
    let rows = scratch.table("uniform/catalogue.parquet");
    let lines: String = rows
        .iter()
        .map(|row| format!("{},{}\n", row["variant_id"], weight(&row["variant_id"])))
        .collect();
    scratch.write("prior.csv", format!("variant_id,prior\n{lines}"));
    scratch.run(&format!("{LIVER} --prior prior.csv --only {} --out informed", favoured["locus"]));
    assert!(
        read_pips(&scratch, "informed")
            [&(favoured["locus"].clone(), favoured["variant_id"].clone())]
            > 0.9
    );
    assert_eq!(scratch.table("informed/loci.tsv").len(), 1);

    // A prior that names one of a project's studies leaves the others alone.
    scratch
        .write("prior.csv", format!("variant_id,prior,study\n{}", lines.replace('\n', ",trait\n")));
    scratch.run("finemap project.toml --prior prior.csv --out other");
    let rows = scratch.table("other/credible_sets.tsv");
    let same = rows.iter().find(|row| {
        row["study"] == "liver"
            && ["locus", "variant_id"].iter().all(|key| row[key] == favoured[key])
    });
    assert!(same.unwrap().number("pip") < 0.5);

    scratch.write("prior.csv", "variant_id,prior\nrs_none,1\n");
    assert!(
        scratch
            .fail(&format!("{LIVER} --prior prior.csv --out none"))
            .contains("none of the variants")
    );
}

#[test]
fn prior_keyed_by_rsid_applies_to_multiallelic_variants() {
    let scratch = create_cohort(8);
    scratch.run(&format!("{LIVER} --out plain"));
    let sets = scratch.table("plain/credible_sets.tsv");
    let favoured = sets.iter().find(|row| (0.02..0.3).contains(&row.number("pip"))).unwrap();
    let (id, mut prior) = (&favoured["variant_id"], String::from("variant_id,prior\n"));
    edit_cells(&scratch, "genotypes.vcf", |rows| {
        for row in &mut rows[1..] {
            prior += &format!("{},{}\n", row[2], if row[2] == *id { 1000 } else { 1 });
            if row[2] == *id {
                row[4] += ",TTT";
            }
        }
    });
    scratch.write("prior.csv", prior);
    scratch.run(&format!("{LIVER} --out uniform"));
    scratch.run(&format!("{LIVER} --prior prior.csv --out refitted"));
    scratch.run("reweight uniform --prior prior.csv --out reweighted");
    let allele = format!("{id}_{}_{}", favoured["ref"], favoured["alt"]);
    let pip =
        |directory| read_pips(&scratch, directory)[&(favoured["locus"].clone(), allele.clone())];
    assert!(pip("uniform") < 0.3 && pip("refitted") > 0.9 && pip("reweighted") > 0.9);
}

#[test]
fn strand_ambiguous_snps_are_used_by_abf_and_left_out_of_fits() {
    let scratch = create_cohort(10);
    let third = |pos: &str| pos.parse::<u32>().unwrap() % 3;
    edit_cells(&scratch, "genotypes.vcf", |rows| {
        for row in &mut rows[1..] {
            let alleles = if third(&row[1]) == 0 { ["A", "T"] } else { ["A", "G"] };
            row[3..5].clone_from_slice(&alleles.map(String::from));
        }
    });
    let write_gwas = |alleles: [[&str; 2]; 3]| {
        edit_cells(&scratch, "trait.fastGWA", |rows| {
            for row in &mut rows[1..] {
                let pair = alleles[third(&row[2]) as usize];
                row[3..5].clone_from_slice(&pair.map(String::from));
                row[6] = "0.5".into();
            }
        })
    };
    write_gwas([["T", "A"], ["G", "A"], ["G", "A"]]);
    scratch.run("run project.toml --out clean");
    write_gwas([["T", "A"], ["A", "G"], ["C", "T"]]);
    assert!(scratch.run("run project.toml --out mixed").contains("only for ABF"));

    assert!(scratch.read("clean/coloc/coloc.tsv").lines().count() > 5);
    let pairs = |directory| scratch.table(&format!("{directory}/coloc/coloc.tsv"));
    for (clean, mixed) in pairs("clean").iter().zip(&pairs("mixed")) {
        assert_eq!([&clean["n_variants"], &clean["h4"]], [&mixed["n_variants"], &mixed["h4"]]);
    }
    let count_left_out = |directory: &str| {
        let loci = scratch.table(&format!("{directory}/finemap/loci.tsv"));
        loci.iter().map(|row| row.number("n_left_out")).sum::<f64>()
    };
    assert!(count_left_out("clean") == 0.0 && count_left_out("mixed") > 0.0);
}

#[test]
fn missing_phenotype_value_excludes_sample() {
    let scratch = create_cohort(8);
    edit_cells(&scratch, "liver.expression.bed", |rows| {
        for row in &mut rows[1..] {
            row[9] = "NA".into();
        }
    });
    scratch.run(&format!("{LIVER} --normalize --min-pip 0 --out missing"));
    edit_cells(&scratch, "liver.expression.bed", |rows| {
        for row in rows.iter_mut() {
            row.remove(9);
        }
    });
    scratch.run(&format!("{LIVER} --normalize --min-pip 0 --out removed"));
    assert_same_pips(&scratch, ["missing", "removed"], 1e-4);
}

#[test]
fn unfitted_locus_has_row_with_reason() {
    let scratch = create_cohort(6);
    edit_cells(&scratch, "liver.expression.bed", |rows| {
        rows[1][4..].fill("2.5".into());
        rows[2][0] = "chr9".into();
        rows[3][6..].fill("NA".into());
        rows[4][5] = "Inf".into();
    });
    scratch.run(&format!("{LIVER} --out fm"));
    let loci = scratch.table("fm/loci.tsv");
    assert_eq!(loci.iter().filter(|row| row["status"] == "ok").count(), 2);
    for reason in ["constant", "no variants", "too few", "not a finite number: line 5"] {
        assert!(
            loci.iter().any(|row| row["status"] != "ok" && row["reason"].contains(reason)),
            "{reason}"
        );
    }
}

#[test]
fn malformed_file_error_names_line_and_writes_no_results() {
    let scratch = create_cohort(4);
    edit_cells(&scratch, "liver.expression.bed", |rows| rows[3].truncate(20));
    let message = scratch.fail(&format!("{LIVER} --out fm"));
    assert!(message.contains("liver.expression.bed, line 4"), "{message}");
    assert!(!scratch.path("fm").exists());
    assert!(scratch.fail(&format!("{LIVER} --coverage 1.5 --out fm")).contains("coverage"));
}

#[test]
fn chromosome_23_matches_x() {
    let scratch = create_cohort(4);
    scratch.run(&format!("{LIVER} --out clean"));
    for (name, chrom) in [("genotypes.vcf", "23"), ("liver.expression.bed", "chrX")] {
        edit_cells(&scratch, name, |rows| {
            for row in &mut rows[1..] {
                row[0] = chrom.into();
            }
        });
    }
    scratch.run(&format!("{LIVER} --out x"));
    assert_same_pips(&scratch, ["clean", "x"], 0.0);
}
