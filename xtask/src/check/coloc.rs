//! Colocalization on the real loci, compared with the R package's results.

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::{Record, read_records};

use crate::context::Context;

const CTLA4: &str = "@data/loci/CTLA4/onek1k_cd4_eqtl.tsv.gz @data/loci/CTLA4/ra_gwas.tsv.gz";
const HMGCR: &str = "@data/loci/HMGCR/fusion_muscle_eqtl.tsv.gz @data/loci/HMGCR/ldl_gwas.vcf.gz";
const BPI: &str = "@data/loci/BPI/blueprint_neutrophil.lbf_variable.tsv.gz \
                   @data/loci/BPI/interval_plasma_pqtl.lbf_variable.tsv.gz";
const LIVER: &str = "@data/loci/SORT1/gtex_liver.eqtl_catalogue.tsv.gz";
const MUSCLE: &str = "@data/loci/SORT1/fusion_muscle.eqtl_catalogue.tsv.gz";
const ARTHRITIS: &str = "@data/gwas/okada_ra.chr22.bed.gz --columns2 chrom=1,pos=3,p=5 \
                         --cases2 14361 --controls2 43923";
const SORT1: &str = "ENSG00000134243";

pub fn run(context: &Context) -> Result<()> {
    let run_coloc = |arguments: &str, table: &str| -> Result<Vec<Record>> {
        context.run_locuskit(&format!("coloc {arguments} --out coloc"))?;
        Ok(read_records(&context.temp_path("coloc").join(table))?)
    };
    let read_expected = |name: &str| read_records(&context.shared_path("expected").join(name));

    let mut actual = run_coloc(&format!("{CTLA4} --sdy 1 --type2 cc"), "coloc.tsv")?;
    actual.extend(run_coloc(&format!("{HMGCR} --sdy 1"), "coloc.tsv")?);
    compare_with_coloc(
        "ABF at CTLA4 and HMGCR",
        &actual,
        &read_expected("coloc_abf.tsv")?,
        1e-4,
        |actual_row, expected_row| {
            let gene =
                if actual_row["study2"] == "ra_gwas" { "CTLA4" } else { &actual_row["locus"] };
            expected_row["case"].starts_with(gene)
        },
    )?;
    compare_with_coloc(
        "Signals at BPI",
        &run_coloc(BPI, "coloc.tsv")?,
        &read_expected("coloc_bf_bpi.tsv")?,
        1e-4,
        |actual_row, expected_row| {
            (&actual_row["signal1"], &actual_row["signal2"])
                == (&expected_row["idx1"], &expected_row["idx2"])
        },
    )?;

    let (height, arthritis): (Vec<_>, Vec<_>) =
        run_coloc(&format!("@geuvadis.toml {ARTHRITIS}"), "coloc.tsv")?
            .into_iter()
            .partition(|row| row["study2"] == "height");
    compare_with_coloc(
        "GEUVADIS and height",
        &height,
        &read_expected("coloc_geuvadis_height.tsv")?,
        0.01,
        |actual_row, expected_row| actual_row["locus"] == expected_row["phenotype_id"],
    )?;
    let best = arthritis.iter().max_by(|a, b| a.number("h4").total_cmp(&b.number("h4")));
    let best = best.context("no gene was compared with arthritis")?;
    println!(
        "GEUVADIS and arthritis: {} genes, led by {} (H4 {})",
        arthritis.len(),
        best["gene"],
        best["h4"]
    );
    ensure!(
        arthritis.len() >= 600 && best.number("h4") > 0.8,
        "expected at least 600 genes, and H4 above 0.8 for one"
    );

    for (inputs, gene) in [(CTLA4, "ENSG00000163599"), (HMGCR, "ENSG00000113161")] {
        let best = run_coloc(inputs, "genes.tsv")?.remove(0);
        println!("With no options, {} leads with H4 {}", best["locus"], best["h4"]);
        ensure!(
            best["locus"] == gene && best.number("h4") > 0.9,
            "expected {gene} first, with H4 above 0.9"
        );
    }

    let loci = run_coloc(&format!("{LIVER} {MUSCLE}"), "loci.tsv")?;
    let liver = loci.iter().find(|row| row["locus"] == SORT1 && row["study"] == "gtex_liver");
    let lead = &liver.context("no SORT1 in liver")?["lead_rsid"];
    println!("SORT1's lead variant in liver: {lead}");
    ensure!(lead == "rs12740374", "expected rs12740374");

    let significant_only =
        format!("coloc {LIVER} @data/loci/SORT1/ldl_gwas_111_variants.tsv.gz --out rejected");
    let rejection = context
        .run_locuskit(&significant_only)
        .err()
        .context("a table of only significant rows was accepted")?;
    ensure!(
        rejection.to_string().contains("only significant"),
        "rejected for another reason: {rejection}"
    );
    Ok(())
}

/// Requires each expected pair, on the same numbers of variants, with posteriors within `tolerance`.
fn compare_with_coloc(
    label: &str,
    actual: &[Record],
    expected: &[Record],
    tolerance: f64,
    is_same_pair: impl Fn(&Record, &Record) -> bool,
) -> Result<()> {
    ensure!(!expected.is_empty(), "{label}: the expected table is empty");
    // R omits weak effects at BPI only because it treats the last variant as the null.
    let mut extra_rows = actual.iter().filter(|actual_row| {
        !expected.iter().any(|expected_row| is_same_pair(actual_row, expected_row))
    });
    ensure!(
        extra_rows.all(|row| row.number("h4") < 0.1),
        "{label}: a pair that R omits has H4 of 0.1 or more"
    );
    let mut max_difference = 0.0_f64;
    for expected_row in expected {
        let actual_row = actual.iter().find(|actual_row| is_same_pair(actual_row, expected_row));
        let actual_row =
            actual_row.with_context(|| format!("{label}: no row for {expected_row:?}"))?;
        ensure!(
            actual_row["n_variants"] == expected_row["nsnps"],
            "{label}: {actual_row:?} against {expected_row:?}"
        );
        for h in 0..5 {
            let difference = (actual_row.number(&format!("h{h}"))
                - expected_row.number(&format!("PP.H{h}.abf")))
            .abs();
            ensure!(difference <= tolerance, "{label}: {actual_row:?} against {expected_row:?}");
            max_difference = max_difference.max(difference);
        }
    }
    println!("{label}: {} pairs, within {max_difference:.1e} of coloc", expected.len());
    Ok(())
}
