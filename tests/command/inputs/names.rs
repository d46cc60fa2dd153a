//! Chromosome names, and the errors of files that share no variant.

use super::*;

#[test]
fn spellings_of_a_chromosome_match_in_every_reader() {
    let (scratch, region) = (Scratch::new(), Region::new());
    let expected = [Region::get_pos(START, CAUSAL_INDEX)];
    for [first, second] in [
        ["NC_000022.10", "chr22"],
        ["22", "CM000684.1"],
        ["X", "PAR1"],
        ["PAR2", "chrx"],
        ["25", "XY"],
        ["chrX", "23"],
        ["24", "Y"],
        ["chrM", "26"],
    ] {
        scratch.write("g.vcf", region.format_vcf("", &[(first, START)]));
        scratch.write("a.txt", region.format_statistics(&[(first, START)]));
        scratch.write("b.txt", region.format_statistics(&[(second, START)]));
        scratch.write(
            "y.bed",
            Region::format_phenotypes(second, std::slice::from_ref(&region.values)),
        );
        scratch.write("prior.txt", format!("chrom pos ref alt prior\n{first} {START} A G 2\n"));
        for data in ["--sumstats b.txt", "--phenotypes y.bed"] {
            scratch.run(&format!("finemap {data} --genotypes g.vcf --prior prior.txt --out out"));
            assert_eq!(list_set_positions(&scratch), expected, "{first} and {second}");
        }
        scratch.run("coloc a.txt b.txt --sdy 1 --out coloc");
        assert!(scratch.table("coloc/coloc.tsv")[0].number("h4") > 0.9, "{first} and {second}");
    }
}

#[test]
fn disjoint_files_are_shown_and_the_build_is_blamed_only_on_evidence() {
    let (scratch, region) = (Scratch::new(), Region::new());
    scratch.write("g.vcf", region.format_vcf("", &[("1", START)]));
    scratch.write("a.txt", region.format_statistics(&[("1", START)]));
    for (chrom, start, cause) in [
        ("scaffold1", START, "different chromosomes"),
        ("1", START - 1, "0-based"),
        ("1", START + 400_000, "400000 bases apart, so these are different genome builds"),
    ] {
        let example = format!("{chrom}_{}_A_G", Region::get_pos(start, 1));
        let statistics = region.format_statistics(&[(chrom, start)]);
        scratch.write("b.txt", &statistics);
        scratch.write("prior.txt", statistics.replace(" se ", " prior "));
        for command in [
            "finemap --sumstats b.txt --genotypes g.vcf",
            "finemap --sumstats a.txt --genotypes g.vcf --prior prior.txt",
            "coloc a.txt b.txt --sdy 1",
            "meta a.txt b.txt",
        ] {
            let message = scratch.fail(&format!("{command} --out out"));
            assert_contains(&message, &[&example, "1_1001001_A_G", cause]);
            assert_eq!(message.contains("build"), cause.contains("build"), "{message}");
        }
    }
    scratch.write("y.bed", Region::format_phenotypes("scaffold1", &[region.values]));
    let message = scratch.fail("finemap --phenotypes y.bed --genotypes g.vcf --out out");
    assert_contains(&message, &["1_1000000_A_G", "scaffold1:1-"]);
}

#[test]
fn job_without_a_fitted_locus_fails_but_its_shard_does_not() {
    let (scratch, region) = (Scratch::new(), Region::new());
    scratch.write("g.vcf", region.format_vcf("", &[("1", START)]));
    scratch.write("y.bed", Region::format_phenotypes("1", &[vec![1.0; SAMPLE_COUNT]]));
    let command = "finemap --phenotypes y.bed --genotypes g.vcf";
    assert_contains(
        &scratch.fail(&format!("{command} --out out")),
        &["no locus could be fitted", "G0"],
    );
    assert!(!scratch.path("out").exists());
    scratch.run(&format!("{command} --shard 1/1 --out shard"));
    assert_contains(&scratch.fail("merge shard --out out"), &["no locus could be fitted"]);
}
