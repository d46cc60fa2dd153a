//! Loading one range of the genome at a time, and the loci of a GWAS that has no genes.

use std::collections::BTreeSet;

use locuskit_pipeline::demo::CohortParams;
use locuskit_pipeline::results::FineMapped;

use crate::support::Scratch;

#[test]
fn small_overlapping_parts_give_the_results_of_one() {
    let params = CohortParams::default().genes(20).chromosomes(1).samples(200).tissues(2);
    let scratch = Scratch::with_cohort(params).0;
    scratch.run("run project.toml --out one");
    // Room for the genotypes of two or three windows.
    scratch.run("run project.toml --max-locus-gb 0.00032 --out many");
    assert_eq!(scratch.json("one/run.json")["inputs"], scratch.json("many/run.json")["inputs"]);
    for step in ["finemap", "reweight", "cafeh"] {
        let [one, many] =
            ["one", "many"].map(|run| FineMapped::read(&scratch.path(run).join(step)).unwrap());
        assert!(one.catalogue == many.catalogue && one.records.len() == many.records.len());
        for (a, b) in one.records.iter().zip(&many.records) {
            assert_eq!((&a.locus, a.status, &a.tested), (&b.locus, b.status, &b.tested));
            assert!(
                a.pips.iter().all(|&(j, pip)| (pip - b.pip(j)).abs() < 0.01),
                "{step} {}",
                a.locus.id
            );
        }
    }
    let picks = |run: &str| {
        let rows = scratch.table(&format!("{run}/coloc/regions.tsv"));
        Vec::from_iter(
            rows.iter()
                .map(|row| ["lead_variant", "gene", "gene_ems"].map(|column| row[column].clone())),
        )
    };
    assert!(picks("one").iter().any(|row| row[1] != "NA") && picks("one") == picks("many"));
}

const GWAS: &str = "finemap --sumstats trait.fastGWA --genotypes genotypes.vcf";

fn create_genome() -> (Scratch, locuskit_simulate::SimulatedCohort) {
    Scratch::with_cohort(CohortParams::default().genes(45).chromosomes(3).tissues(1))
}

#[test]
fn every_significant_variant_of_a_gwas_is_in_one_locus() {
    let scratch = create_genome().0;
    scratch.run(&format!("{GWAS} --window 100000 --out leads"));
    let loci = scratch.table("leads/loci.tsv");
    assert!(BTreeSet::from_iter(loci.iter().map(|row| &row["chrom"])).len() > 1);
    for row in scratch.table("trait.fastGWA").iter().filter(|row| row.number("P") < 4.9e-8) {
        let containing = loci.iter().filter(|locus| {
            locus["chrom"] == format!("chr{}", row["CHR"])
                && (locus.number("start")..=locus.number("end")).contains(&row.number("POS"))
        });
        assert_eq!(containing.count(), 1, "{}", row["SNP"]);
    }
    let last = loci.last().unwrap();
    scratch.run(&format!("{GWAS} --window 100000 --only {} --out one", last["locus"]));
    assert_eq!(scratch.table("one/loci.tsv"), std::slice::from_ref(last));
}

#[test]
fn ld_blocks_define_loci_and_oversized_block_is_skipped() {
    let scratch = create_genome().0;
    let blocks = "chr\tstart\tstop\nchr2\t0\t9000000\nchr1\t400000\t600000\nchr1\t200000\t400000\nchr9\t0\t500\n";
    scratch.write("blocks.bed", blocks);
    let notes =
        scratch.run(&format!("{GWAS} --blocks blocks.bed --max-locus-gb 0.0002 --out blocks"));
    let loci = scratch.table("blocks/loci.tsv");
    let ends = Vec::from_iter(loci.iter().map(|row| format!("{} {}", row["locus"], row["status"])));
    assert_eq!(ends, ["chr1:200001-400000 ok", "chr1:400001-600000 ok", "chr2:1-9000000 skipped"]);
    assert!(
        loci[2]["reason"].contains("--max-locus-gb")
            && notes.contains("locus chr2:1-9000000 is not fitted")
    );
    let statistics = scratch.table("trait.fastGWA");
    let inside = statistics
        .iter()
        .filter(|row| row["CHR"] == "1" && (200_001.0..=400_000.0).contains(&row.number("POS")));
    assert_eq!(loci[0].number("n_variants") + loci[0].number("n_left_out"), inside.count() as f64);

    scratch.write("both.toml", format!("blocks = 'blocks.bed'\n{}", scratch.read("project.toml")));
    assert!(scratch.fail("finemap both.toml --out both").contains("loci of its own"));
}
