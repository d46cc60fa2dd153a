//! `locuskit check`.

use locuskit_pipeline::demo::CohortParams;

use crate::support::Scratch;

#[track_caller]
fn assert_contains_all(report: &str, expected: &[&str]) {
    for text in expected {
        assert!(report.contains(text), "expected {text:?} in\n{report}");
    }
}

#[test]
fn check_describes_each_cohort_file_and_project() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(3).samples(60));
    let variants = format!("{} usable", cohort.variants.len());
    for (file, expected) in [
        ("genotypes.vcf", &["genotypes, VCF", "60 (", &variants][..]),
        ("genes.gtf", &["gene models", "3 ("]),
        ("liver.expression.bed", &["phenotypes", "60 (", "3 usable"]),
        ("liver.covariates.tsv", &["covariates", "60 ("]),
        ("trait.fastGWA", &["GWAS statistics", "fastGWA", "column A1"]),
        ("project.toml", &["liver: QTL, 60 samples", "trait: GWAS", "3 of 3 loci", "alleles"]),
    ] {
        assert_contains_all(&scratch.run(&format!("check {file}")), expected);
    }
}

#[test]
fn gene_models_of_another_build_fail_the_project() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(3).samples(60));
    let shift = |line: &str| {
        let moved = |(index, cell): (usize, &str)| match cell.parse::<u32>() {
            Ok(pos) if index == 3 || index == 4 => (pos + 400_000).to_string(),
            _ => cell.into(),
        };
        line.split('\t').enumerate().map(moved).collect::<Vec<_>>().join("\t") + "\n"
    };
    scratch.write("genes.gtf", scratch.read("genes.gtf").lines().map(shift).collect::<String>());
    assert_contains_all(
        &scratch.fail("check project.toml"),
        &["genes.gtf", "another genome build"],
    );
}

#[test]
fn check_requests_sample_size_for_p_value_gwas() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(3).samples(60));
    let rows = cohort.variants.iter().map(|v| format!("{} {} 0.5\n", v.chrom, v.pos));
    scratch.write("trait.fastGWA", rows.collect::<String>());
    assert_contains_all(
        &scratch.fail("check project.toml"),
        &["no header", "the study's `columns`"],
    );
    let project = scratch.read("project.toml") + "columns = 'chrom=1,pos=2,p=3'\n";
    scratch.write("project.toml", &project);
    assert_contains_all(&scratch.run("check project.toml"), &["for ABF alone", "not even ABF"]);
    scratch.write("project.toml", project + "n = 5000\n");
    assert!(!scratch.run("check project.toml").contains("sample size"));
}

#[test]
fn dropped_rows_are_reported_with_count_and_line() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "SNP,EA,NEA,OR,SE\nrs1,A,G,2,0.5\nrs2,A,G,0,0.5\nrs1,A,G,2,0.5\n");
    let expected = [
        "odds_ratio=OR",
        "1 usable, 2 dropped",
        "line 3, column OR: \"0\"",
        "z = 1.386 of allele A",
    ];
    assert_contains_all(&scratch.run("check a.csv"), &expected);
}

#[test]
fn suggested_columns_option_resolves_ambiguous_file() {
    let scratch = Scratch::new();
    scratch.write("a.z", "rs1 2.5\nrs2 -3.5\n");
    assert_contains_all(&scratch.run("check a.z"), &["no header", "--columns variant_id=1,z=2"]);
    assert_contains_all(&scratch.run("check a.z --columns variant_id=1,z=2"), &["rs2: z = -3.500"]);
    scratch.write("b.tsv", "snp Allele1 Allele2 z\nrs1 A G 2\n");
    assert_contains_all(
        &scratch.fail("check b.tsv"),
        &["ambiguous", "--columns effect_allele=Allele1"],
    );
    assert_contains_all(
        &scratch.run("check b.tsv --columns effect_allele=Allele1"),
        &["of allele A"],
    );
}

#[test]
fn check_continues_after_malformed_file() {
    let scratch = Scratch::new();
    scratch.write("short.tsv", "snp\tbeta\tse\nrs1\t1\t1\nrs2\t1\nrs3\t1\t1\n");
    scratch.write("prose.txt", "Hello\n");
    scratch.write("empty.txt", "");
    let expected =
        ["short.tsv, line 3", "prose.txt: is in no format", "empty", "absent.txt", "4 of 4 files"];
    assert_contains_all(&scratch.fail("check short.tsv prose.txt empty.txt absent.txt"), &expected);
}
