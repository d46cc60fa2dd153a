//! `locuskit check` on real files of every format, against what other tools read from them.

use std::fs;

use anyhow::{Result, ensure};

use crate::context::{Context, run_command};

/// A file of `data/`, its `--columns`, and phrases that the report must contain.
///
/// The strongest rows were found with pandas from each producer's own description of its columns.
#[rustfmt::skip]
const EXPECTED_REPORTS: &[(&str, &str, &[&str])] = &[
    ("formats/bolt_lmm.stats.gz", "", &["400 usable", "z = -3.611 of allele T"]),
    ("formats/eqtl_catalogue.all.tsv.gz", "", &["370 usable", "z = 2.218 of allele T"]),
    ("formats/finngen_R9.sumstats.gz", "", &["10 usable", "z = 0.778 of allele C"]),
    ("formats/gtex_v8.allpairs.txt.gz", "", &["400 usable", "z = 6.452 of allele A"]),
    ("formats/gwas_ssf.GCST90293086.h.tsv.gz", "", &["999 usable", "z = -4.081 of allele T"]),
    ("formats/metal.tbl.gz", "", &["400 usable", "z = 3.057 of allele T"]),
    ("formats/pgc2_scz.txt.gz", "", &["400 usable", "z = -4.057 of allele A"]),
    ("formats/plink1.assoc.gz", "", &["1 usable", "z = 1.432 of allele G"]),
    ("formats/plink2.glm.linear.gz", "", &["50 usable", "z = 2.287 of allele D"]),
    ("formats/plink2.glm.logistic.gz", "", &["400 usable", "z = 2.853 of allele D"]),
    ("formats/polyfun.finemap_sumstats.txt.gz", "", &["966 usable", "z = 12.550 of allele T"]),
    ("formats/regenie.firth.regenie.gz", "", &["400 usable", "z = -2.982 of allele 1"]),
    ("formats/saige.txt.gz", "", &["32 usable", "z = -2.609 of allele A"]),
    ("gwas/ukb_height.chr22.fastGWA.gz", "", &["15935 usable", "z = -10.483 of allele C"]),
    ("loci/CTLA4/ra_gwas.tsv.gz", "", &["29166 usable", "z = -9.197 of allele A"]),
    ("loci/HMGCR/ldl_gwas.vcf.gz", "", &["9942 usable", "z = 38.943 of allele T"]),
    ("loci/RBMS1/blueprint_tcell_eqtl.tsv.gz", "", &["17653 usable", "z = -13.989 of allele A"]),
    ("loci/SORT1/gtex_liver.eqtl_catalogue.tsv.gz", "", &["9612 usable", "z = 19.971 of allele T", "(rs12740374)"]),
    // Files with no header, or no alleles, say what to supply, and are read once it is.
    ("formats/finemap.z.gz", "", &["--columns effect_allele=allele1"]),
    ("formats/finemap_v1.1.region1.z.gz", "", &["--columns variant_id=1,z=2"]),
    ("formats/finemap_v1.1.region1.z.gz", "variant_id=1,z=2", &["50 usable", "effect allele is not given"]),
    ("formats/plink1.assoc.logistic.gz", "", &["--columns other_allele="]),
    ("formats/tensorqtl.cis_qtl.txt.gz", "", &["effect allele is not given", "only significant"]),
    ("gwas/okada_ra.chr22.bed.gz", "", &["--columns chrom=1,pos=3,p=5"]),
    ("gwas/okada_ra.chr22.bed.gz", "chrom=1,pos=3,variant_id=4,p=5", &["107438 usable", "no sign"]),
    ("loci/LOC284581/eqtl.z.gz", "", &["--columns variant_id=1,z=2"]),
    ("loci/SORT1/gtex_adipose_subcutaneous.eqtl_catalogue.tsv.gz", "", &["--columns locus=1,variant_id=6,"]),
    ("loci/SORT1/gtex_adipose_subcutaneous.eqtl_catalogue.tsv.gz", "locus=1,variant_id=6,p=9,beta=10,se=11,ac=13,an=14,alias=19", &["QTL statistics"]),
    ("loci/SORT1/gtex_v8_dapg_pips.SORT1.txt.gz", "", &["no header", "--columns"]),
    ("loci/SORT1/gtex_v8_dapg_pips.SORT1.txt.gz", "chrom=1,pos=2,ref=3,alt=4,study=5,cs=6,pip=8", &["fine-mapping", "670 usable"]),
    ("loci/SORT1/eqtl_catalogue_credible_sets.noheader.tsv.gz", "", &["no header", "--columns"]),
    ("loci/lipids_chr4/rs6831256.post.txt.gz", "z=ldl.Zscore,ref=hdl.A0,alt=hdl.A1", &["GWAS statistics", "300 usable"]),
    // Other kinds of table.
    ("formats/eqtl_catalogue.purity_filtered.txt.gz", "", &["fine-mapping", "161 usable"]),
    ("formats/finemap.cred2.gz", "", &["credible sets  2"]),
    ("formats/gtex_v8.signif_variant_gene_pairs.txt.gz", "", &["only significant"]),
    ("formats/ldsc.chr22.annot.gz", "", &["6 (base,", "400 usable"]),
    ("formats/polyfun.annotations.22.annot.parquet", "", &["annotations", "2511 usable"]),
    ("formats/polyfun.finemap_sumstats.txt.gz", "prior=SNPVAR", &["prior weights", "966 usable"]),
    ("loci/BPI/interval_plasma_pqtl.lbf_variable.tsv.gz", "", &["Bayes factors", "6550 usable"]),
    ("loci/CTLA4/onek1k.ld.tsv.gz", "", &["an LD matrix", "1387 (chr2_203674302_G_A,"]),
    ("loci/SORT1/gtex_v8_tissues.tsv.gz", "", &["49 (Liver,"]),
    ("loci/SORT1/ldl_gwas_111_variants.tsv.gz", "", &["only significant"]),
    ("../geuvadis.toml", "", &["358 samples", "608 of 608"]),
];

pub fn run(context: &Context) -> Result<()> {
    let mut directories =
        vec![context.shared_path("data/formats"), context.shared_path("data/gwas")];
    for locus in fs::read_dir(context.shared_path("data/loci"))? {
        directories.push(locus?.path());
    }
    let (mut file_count, mut incomplete_count) = (0, 0);
    for directory in directories {
        for file in fs::read_dir(directory)? {
            let report = run_command(context.create_command("check")?.arg(file?.path()))?;
            ensure!(
                !report.contains("disagrees"),
                "the report flags real statistics as disagreeing with their p-values:\n{report}"
            );
            file_count += 1;
            incomplete_count += usize::from(report.contains("to supply"));
        }
    }
    ensure!(file_count > 0, "data/formats, data/gwas and data/loci are empty");
    println!(
        "{file_count} files are read; for {incomplete_count}, the report names something to supply"
    );
    for (file, columns, expected) in EXPECTED_REPORTS {
        let report = run_command(
            context.create_command(&format!("check @data/{file} --columns"))?.arg(columns),
        )?;
        for phrase in *expected {
            ensure!(report.contains(phrase), "expected {phrase:?} in\n{report}");
        }
    }
    println!("{} reports contain the expected rows, alleles and advice", EXPECTED_REPORTS.len());
    Ok(())
}
