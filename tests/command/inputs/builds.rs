//! Genome builds, and the chromosomes that annotations cover.

use locuskit_pipeline::demo::CohortParams;

use super::*;

const GRCH37_CONTIG: &str = "##contig=<ID=1,length=249250621>\n";

#[test]
fn build_is_recorded_and_checked_between_genotypes_statistics_and_priors() {
    let (scratch, region) = (Scratch::new(), Region::new());
    scratch.write("g.vcf", region.format_vcf(GRCH37_CONTIG, &[("1", START)]));
    scratch.write("a.txt", region.format_statistics(&[("1", START)]));
    scratch.write("b.txt", region.format_statistics(&[("NC_000001.11", START)]));
    scratch.write("prior.txt", format!("variant_id prior\nchr1_{START}_A_G_b38 2\n"));
    scratch.run("finemap --sumstats a.txt --genotypes g.vcf --out fit");
    let record = scratch.json("fit/run.json");
    assert_eq!(
        [&record["genome_build"], &record["inputs"]["g.vcf"]["genome_build"]],
        ["GRCh37"; 2]
    );
    for command in [
        "finemap --sumstats b.txt --genotypes g.vcf",
        "finemap --sumstats a.txt --genotypes g.vcf --prior prior.txt",
        "reweight fit --prior prior.txt",
    ] {
        assert_contains(&scratch.fail(&format!("{command} --out out")), &["GRCh37", "GRCh38"]);
    }
}

#[test]
fn model_takes_the_build_of_its_data_and_rejects_other_builds_and_chromosomes() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(30).tissues(1));
    let genotypes = scratch.read("genotypes.vcf");
    scratch.write("genotypes.vcf", genotypes.replacen('\n', &format!("\n{GRCH37_CONTIG}"), 1));
    scratch.run("finemap project.toml --out fit");
    let sources = "--genes genes.gtf --annotations peaks/*.bed";
    scratch.run(&format!("ems train fit {sources} --out ems"));
    let score = format!("ems score pairs.txt --model ems {sources} --out out");

    scratch.write("pairs.txt", "v\nchr1_100_A_C_b38\n");
    assert_contains(&scratch.fail(&score), &["GRCh37", "GRCh38"]);
    scratch.write("pairs.txt", "v\nchr21_100_A_C\n");
    assert_contains(&scratch.fail(&score), &["have no values", "(chr21)"]);
    scratch.write("pairs.txt", format!("v\n{}\nchr21_100_A_C\n", cohort.variants[0].key()));
    assert_contains(&scratch.run(&score), &["have no values", "chr21"]);

    let train = "ems train fit --genes genes.gtf --annotations other.bed --out other";
    for track in ["track db=hg38\nchr1\t5\t9\n", "chr20\t64000000\t64000100\n"] {
        scratch.write("other.bed", track);
        assert_contains(&scratch.fail(train), &["other.bed", "GRCh37", "GRCh38"]);
    }
    for prior in ["ems", "ems/model.ems"] {
        let message = scratch.fail(&format!("reweight fit --prior {prior} --out other"));
        assert_contains(&message, &["is an EMS model", "ems score"]);
    }
}
