//! The analyses of variants, on tables whose expected counts are written out.

use super::{FindingsTable, read_rows};
use crate::support::Scratch;

const UNIFORM: &str = "gene tissue variant_id pip cs
g1 liver 1_1000_A_G 0.95 1
g1 liver 1_2000_A_G 0.05 1
g1 blood 1_1000_A_G 0.09 -1
g1 blood 1_11000_A_G 0.99 1
g1 skin 1_11001_A_G 0.91 1
g2 liver 1_3000_A_G 1.0 1
g2 blood 1_3000_A_G 0.1 1
g2 blood 1_4000_A_G 0.9 1
";

fn create_uniform_tables() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("uniform.tsv", UNIFORM);
    let ids = (1..=100).map(|kb| kb * 1_000).chain([11_001, 5_000_000]);
    scratch.write("tested.txt", String::from_iter(ids.map(|pos| format!("chr1_{pos}_A_G\n"))));
    scratch
}

#[test]
fn specific_eqtls_and_their_pairs_respect_the_thresholds() {
    let scratch = create_uniform_tables();
    let found = FindingsTable::from_command(&scratch, "specific-eqtls uniform.tsv");
    assert_eq!(found.format_counts("specific", "NA", "NA"), "3/4");
    let expected =
        ["g1 liver 1_1000_A_G blood 1_11000_A_G 10000", "g1 blood 1_11000_A_G skin 1_11001_A_G 1"];
    assert_eq!(read_rows(&scratch, "specific-eqtls/pairs.tsv"), expected);
}

#[test]
fn published_table_takes_its_background_from_the_variant_list() {
    let scratch = create_uniform_tables();
    scratch.write("peak.bed", "1\t0\t3000\n");
    scratch.write(
        "genes.gtf",
        ["g1", "g2"]
            .map(|id| format!("1\t.\tgene\t1000\t9000\t.\t+\t.\tgene_id \"{id}\";\n"))
            .concat(),
    );
    let job = "features uniform.tsv --annotations peak.bed --genes genes.gtf";
    assert!(scratch.fail(&format!("analyze {job} --out out")).contains("--variants"));
    // Five fits of 101 variants, three of which are in the peak.
    let found = FindingsTable::from_command(&scratch, &format!("{job} --variants tested.txt"));
    assert_eq!(found.format_counts("enrichment", "peak", "0.9-1"), "2/4 13/501");
    assert_eq!(found.get("enrichment", "peak", "0.9-1")["estimate"], "16.8333");
    assert_eq!(found.format_counts("enrichment", "peak", "0.01-0.1"), "3/3 12/502");
    assert_eq!(
        found.format_counts("enrichment", "tss_distance (1 to 10 kb)", "0.9-1"),
        "1/4 44/501"
    );
}

#[test]
fn assay_hits_are_evaluated_among_assayed_variants() {
    let scratch = create_uniform_tables();
    let p = |kb: usize| [1e-9, 0.004, 0.006].get(kb - 1).copied().unwrap_or(0.5);
    let assay = String::from_iter((1..=10).map(|kb| format!("1,{kb}000,A,G,{}\n", p(kb))));
    scratch.write("assay.csv", format!("Chromosome,Position,Ref,Alt,P-Value\n{assay}"));
    let job = "pip-bins uniform.tsv --variants tested.txt --hits assay.csv";
    assert_eq!(
        FindingsTable::from_command(&scratch, job).format_counts(
            "enrichment",
            "uniform.tsv",
            "0.9-1"
        ),
        "1/2 1/8"
    );

    let sampled = FindingsTable::from_command(&scratch, &format!("{job} --downsample 6"));
    let row = sampled.get("enrichment", "uniform.tsv", "0.9-1");
    assert_eq!(row.number("n1") + row.number("n2"), 6.0);
    scratch.write("vep.tsv", "variant_id gene consequence\n1_1000_A_G g1 missense_variant\n");
    let noncoding = FindingsTable::from_command(&scratch, &format!("{job} --consequences vep.tsv"));
    assert_eq!(noncoding.format_counts("enrichment", "uniform.tsv", "0.9-1"), "0/1 1/8");
}

#[test]
fn scores_are_evaluated_by_pair_or_by_variant() {
    let scratch = create_uniform_tables();
    let scores =
        (1..=10).map(|kb| format!("g1 1_{kb}000_A_G {}\ng2 1_{kb}000_A_G {kb}\n", 30 - kb));
    scratch.write("scores.tsv", format!("gene variant_id ems\n{}", String::from_iter(scores)));
    // The hits are 1_1000 for g1, which scores 29, and 1_3000 for g2, which scores 3.
    let by_pair = FindingsTable::from_command(&scratch, "score-bins scores.tsv --hits uniform.tsv");
    assert_eq!(by_pair.format_counts("enrichment", "ems", "0-50"), "1/10 1/10");
    assert_eq!(by_pair.get("auc", "ems", "NA")["estimate"], "0.555556");
    let by_variant = FindingsTable::from_command(
        &scratch,
        "score-bins scores.tsv --hits uniform.tsv --by-variant",
    );
    assert_eq!(by_variant.get("auc", "ems", "NA")["estimate"], "0.9375");
}

#[test]
fn prior_change_lists_changed_pips_sets_and_genes() {
    let scratch = create_uniform_tables();
    let informed =
        UNIFORM.replace("g2 blood 1_3000_A_G 0.1 1\n", "").replace("4000_A_G 0.9", "4000_A_G 1.0");
    scratch.write("informed.tsv", informed.replace("11001", "12345"));
    scratch.write("ldl.tsv", "variant_id pip\nchr1_4000_G_A 0.11\nchr1_1000_A_G 0.5\n");
    let found = FindingsTable::from_command(
        &scratch,
        "prior-change uniform.tsv --informed informed.tsv --traits ldl.tsv",
    );
    let crossed =
        ["g1 skin 1_11001_A_G 0.91 NA", "g1 skin 1_12345_A_G NA 0.91", "g2 blood 1_4000_A_G 0.9 1"];
    assert_eq!(read_rows(&scratch, "prior-change/eqtls.tsv"), crossed);
    assert!(read_rows(&scratch, "prior-change/sets.tsv").contains(&"g2 blood 1 2 1".into()));
    assert!(read_rows(&scratch, "prior-change/bins.tsv").contains(&"blood 0.5-0.9 0.9-1 1".into()));
    assert_eq!(
        read_rows(&scratch, "prior-change/genes.tsv"),
        ["ldl g1 0.475 0.475", "ldl g2 0.099 0.11"]
    );
    assert_eq!(found.get("colocalized", "ldl", "NA")["n1"], "1");
}

#[test]
fn factor_features_are_tested_in_their_tissue_against_controls() {
    let scratch = Scratch::new();
    let tissues = ["Liver", "Whole_Blood", "Skin"];
    let eqtls = (1..=9).map(|i| format!("g{i} {} 1_{i}_A_G 1\n", tissues[i % 3]));
    scratch.write("pips.tsv", format!("gene tissue variant_id pip\n{}", String::from_iter(eqtls)));
    let scores =
        (1..=9).map(|i| format!("1_{i}_A_G {} 0 0 0\n", if i % 3 == 0 { -10 * i } else { i }));
    let header = "variant_id CHIP:eGFP-HNF4A:HepG2 CHIP:CTCF:HepG2 CHIP:ALB HNF4AB";
    scratch.write("scores.tsv", format!("{header}\n{}", String::from_iter(scores)));
    scratch.write("factors.txt", "HNF4A\nCTCF\n");
    let tpm = "#1.2\n3\t7\nName\tDescription\tLiver\tWhole Blood\tSkin\tA\tB\tC\tD\n\
               E1\tHNF4A\t100\t9\t11\t0\t0\t0\t0\nE2\tCTCF\t90\t1\t80\t80\t80\t80\t80\nE3\tALB\t900\t0\t0\t0\t0\t0\t0\n";
    scratch.write("tpm.gct", tpm);
    let found = FindingsTable::from_command(
        &scratch,
        "tf pips.tsv --annotations scores.tsv --tpm tpm.gct --factors factors.txt",
    );
    assert_eq!(
        read_rows(&scratch, "tf/features.tsv"),
        ["scores:CHIP:eGFP-HNF4A:HepG2 HNF4A Liver Whole_Blood"]
    );
    assert_eq!(found.format_counts("tf", "Liver", "scores:CHIP:eGFP-HNF4A:HepG2"), "180/3 12/3");
}
