//! The analyses of signals, on tables whose expected counts are written out.

use super::{FindingsTable, read_rows};
use crate::support::Scratch;

/// At g1, liver and blood share two signals in opposite order, and skin has only the first. At g2,
/// liver and blood differ. g1 and g2 lie together, and g3 far away.
const COMPONENTS: &str = "locus component study activity effect_z variant_id
g1 1 liver 1.0 9 1_1000_A_G
g1 1 blood 0.9 -5 1_1000_A_G
g1 1 skin 0.5 8 1_1000_A_G
g1 1 ldl 1.0 12 1_1000_A_G
g1 2 liver 0.8 4 1_5000_A_G
g1 2 blood 1.0 7 1_5000_A_G
g1 2 skin 0.49 30 1_5000_A_G
g1 2 ldl 0.1 1 1_5000_A_G
g2 1 liver 1.0 6 1_1000_A_G
g2 1 blood 0.0 0 1_1000_A_G
g2 1 ldl 1.0 12 1_1000_A_G
g2 2 blood 1.0 6 1_9000_A_G
g3 1 skin 1.0 6 2_1000_A_G
g3 1 liver 0.0 0 2_1000_A_G
g3 1 ldl 0.9 7 2_1000_A_G
";
const JOINT: &str = "components.tsv --gwas ldl";
const COLOC: &str = "gene,tissue1,tissue2,PP.H3.abf,PP.H4.abf
g1,liver,blood,0.9,0.1
g1,skin,liver,0.1,0.9
g1,blood,skin,0.2,0.2
g2,liver,blood,1.0,0.0
g1,skin,ldl,0.0,0.8
";

fn create_joint_tables() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("components.tsv", COMPONENTS);
    scratch.write("coloc.csv", COLOC);
    scratch
}

#[test]
fn signals_are_counted_and_compared_by_the_published_rules() {
    let scratch = create_joint_tables();
    let found = FindingsTable::from_command(&scratch, &format!("heterogeneity {JOINT}"));
    assert_eq!(
        read_rows(&scratch, "heterogeneity/genes.tsv"),
        ["g1 NA 3 3 2", "g2 NA 2 2 2", "g3 NA 2 1 1"]
    );
    assert_eq!(found.format_counts("several", "liver", "NA"), "1/2");

    let found = FindingsTable::from_command(&scratch, &format!("sharing {JOINT}"));
    let shared = ["any", "top", "all"].map(|rule| found.format_counts("shared_pairs", rule, "NA"));
    assert_eq!(shared, ["3/4", "1/4", "1/4"]);
    assert_eq!(found.format_counts("one_tissue", "NA", "NA"), "3/5");
    assert_eq!(read_rows(&scratch, "sharing/signals.tsv")[1], "g1 2 1_5000_A_G 2 liver,blood");
    assert!(read_rows(&scratch, "sharing/similarity.tsv")[0].starts_with("any liver blood 2 0.5 "));

    let found = FindingsTable::from_command(&scratch, &format!("primary {JOINT}"));
    assert_eq!(found.format_counts("specific", "blood", "NA"), "0/1 1/2");
    let found =
        FindingsTable::from_command(&scratch, &format!("sharing {JOINT} --study LIVER,skin"));
    assert_eq!(found.format_counts("shared_pairs", "all", "NA"), "0/1");
}

#[test]
fn large_credible_set_does_not_merge_two_signals() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("sets")).unwrap();
    let header = "molecular_trait_id cs_id variant pip\n";
    scratch.write("sets/a.tsv", format!("{header}ENSG01.1 L2 1_9_A_G 1\nENSG01.1 L1 1_1_A_G 1\n"));
    scratch.write("sets/b.tsv", format!("{header}ENSG01.2 L1 chr1_2_A_G 1\n"));
    scratch.write("sets/c.tsv", format!("{header}ENSG01 L1 1_2_A_G 0.4\nENSG01 L1 1_1_A_G 0.6\n"));
    FindingsTable::from_command(&scratch, "sharing sets");
    let tissues =
        scratch.table("sharing/signals.tsv").into_iter().map(|row| row["tissues"].clone());
    assert_eq!(Vec::from_iter(tissues), ["a,c", "a", "b"]);
    assert_eq!(read_rows(&scratch, "sharing/genes.tsv"), ["ENSG01.1 NA 3 3 1 1 0"]);
}

#[test]
fn methods_are_compared_on_the_pairs_with_two_signals() {
    let scratch = create_joint_tables();
    let found = FindingsTable::from_command(&scratch, "pairwise coloc.csv --against liver");
    assert_eq!(found.format_counts("shared_pairs", "h4", "NA"), "1/3");
    assert_eq!(found.get("cohort", "blood", "NA")["estimate"], "0.05");

    let pips = "locus study variant_id pip\ng1 liver v1 0.5\ng1 blood v1 0.6\ng1 skin v1 0.4\ng2 liver v1 1\n";
    scratch.write("pips.tsv", pips);
    FindingsTable::from_command(
        &scratch,
        &format!("agreement {JOINT} --coloc coloc.csv --ecaviar pips.tsv"),
    );
    assert_eq!(
        read_rows(&scratch, "agreement/calls.tsv"),
        ["g1 liver blood 1 0 1 0 1", "g1 liver skin 1 1 0 1 0"]
    );
    assert!(
        read_rows(&scratch, "agreement/agreement.tsv")
            .contains(&"cafeh_top coloc 1 0 0 1 1".into())
    );
}

#[test]
fn gwas_locus_counts_once_per_tissue() {
    let scratch = create_joint_tables();
    scratch.write("known.csv", "Gene,Tissue\nG1,Blood\ng3,liver\nother,liver\n");
    let found = FindingsTable::from_command(
        &scratch,
        &format!("target-tissue {JOINT} --known known.csv --coloc coloc.csv"),
    );
    let ranked = scratch.table("target-tissue/tissues.tsv").into_iter().map(|row| {
        ["rule", "rank", "study", "n_colocalized", "n_loci"]
            .map(|name| row[name].as_str())
            .join(" ")
    });
    let expected = "any 1 skin 2 2, any 2.5 liver 1 2, any 2.5 blood 1 2, \
                    top 1 skin 2 2, top 2 liver 1 2, top 3 blood 0 2";
    assert_eq!(Vec::from_iter(ranked).join(", "), expected);
    let known = ["cafeh_any", "cafeh_top", "coloc"]
        .map(|method| found.format_counts("known", method, "all genes"));
    assert_eq!(known, ["1/2", "0/2", "0/2"]);
    assert_eq!(found.format_counts("known", "cafeh_any", "without an eQTL there"), "0/1");
}

#[test]
fn track_applies_only_to_its_tissue() {
    let scratch = create_joint_tables();
    scratch.write("liver.egenes.txt", "gene_id variant_id slope slope_se\ng1 1_3000_A_G 9 1\ng1 1_1000_A_G 8 1\ng2 1_1000_A_G 6 1\n");
    scratch.write("promoter.bed", "chr1\t999\t1000\n");
    scratch.write("other.bed", "chr1\t0\t9999\n");
    scratch.write("tracks.csv", "path,tissue\npromoter.bed,Liver\nother.bed,skin\n");
    let found = FindingsTable::from_command(
        &scratch,
        &format!("elements {JOINT} --leads liver.egenes.txt --manifest tracks.csv"),
    );
    assert_eq!(found.format_counts("elements", "liver", "promoter"), "2/2 1/2");
    assert_eq!(found.filter_by_question("elements").count(), 1);
}

#[test]
fn invalid_input_is_reported_and_leaves_no_output() {
    let scratch = create_joint_tables();
    scratch.write("high.tsv", COMPONENTS.replace("blood 0.9", "blood 9"));
    scratch.write("words.tsv", COMPONENTS.replace("blood 0.9", "blood yes"));
    scratch.write("twice.tsv", COMPONENTS.replace("g1 1 skin", "g1 1 liver"));
    scratch.write("no_sets.tsv", "gene tissue variant_id pip\ng a v1 0.99\ng b v1 0.99\n");
    scratch.write("symbols.gmt", "set\t\tSORT1\tAPOE\n");
    scratch.write("brain.tsv", "tissue group p\ncortex brain 0.1\n");
    for (arguments, expected) in [
        ("sharing high.tsv", "high.tsv, line 3: the activity is 9"),
        ("sharing words.tsv", "words.tsv, line 3"),
        ("sharing twice.tsv", "twice.tsv, line 4"),
        ("sharing components.tsv components.tsv", "count twice"),
        ("sharing components.tsv --study lung", "no study is named \"lung\""),
        ("sharing components.tsv --study liver", "2 or more QTL studies"),
        ("sharing components.tsv --groups brain.tsv", "names none of the studies"),
        ("sharing project.toml", "is a project"),
        ("sharing no_sets.tsv", "no credible set"),
        ("sharing absent.tsv", "absent.tsv"),
        ("gwas-sharing components.tsv", "--gwas"),
        ("gene-sets components.tsv --sets symbols.gmt", "give --genes"),
        ("constraint components.tsv --scores coloc.csv", "no column pLI"),
        ("target-tissue components.tsv --gwas ldl --ranking brain.tsv", "none of the studies"),
        ("pairwise coloc.csv --p12 1e-5", "need statistics"),
        (
            "mixed-model components.tsv --response activity --fixed activity --group locus",
            "cannot be fitted",
        ),
    ] {
        let message = scratch.fail(&format!("analyze {arguments} --out out"));
        assert!(message.contains(expected), "{arguments}: {message}");
        assert!(!scratch.path("out").exists());
    }
}
