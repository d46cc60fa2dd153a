use std::assert_matches;

use super::*;
use crate::table::tests::write_temp_file;

fn read_with_columns(text: &str, columns: &str) -> Result<Sumstats> {
    let options = ReadOptions { columns: columns.parse().unwrap(), ..ReadOptions::default() };
    read(write_temp_file(text).path(), &options)
}

fn read_text(text: &str) -> Sumstats {
    read_with_columns(text, "").expect(text)
}

fn read_error_message(text: &str) -> String {
    read_with_columns(text, "").expect_err(text).to_string()
}

/// Each holds one variant at 1:100 whose allele G has an effect of −0.2 against A, with SE 0.1.
const LAYOUTS: &[(&str, &str)] = &[
    (
        "GTEx pairs",
        "gene_id variant_id pval_nominal slope slope_se\ng chr1_100_A_G_b38 0.0455 -0.2 0.1",
    ),
    (
        "eQTL Catalogue statistics",
        "molecular_trait_id chromosome position ref alt variant pvalue beta se\ng 1 100 A G v 0.0455 -0.2 0.1",
    ),
    (
        "tensorQTL nominal pairs",
        "phenotype_id variant_id af pval_nominal slope slope_se\ng 1:100:A:G 0.3 0.0455 -0.2 0.1",
    ),
    (
        "GWAS-SSF",
        "chromosome base_pair_location effect_allele other_allele beta odds_ratio standard_error p_value\n1 100 G A #NA 0.818730753 0.1 0.0455",
    ),
    (
        "FinnGen",
        "#chrom pos ref alt rsids pval mlogp beta sebeta\n1 100 A G rs1 0.0455 1.342 -0.2 0.1",
    ),
    (
        "BOLT-LMM",
        "SNP CHR BP GENPOS ALLELE1 ALLELE0 BETA SE P_BOLT_LMM_INF\nrs1 1 100 7 G A -0.2 0.1 0.0455",
    ),
    (
        "REGENIE",
        "CHROM GENPOS ID ALLELE0 ALLELE1 TEST BETA SE CHISQ LOG10P\n1 100 rs1 A G ADD -0.2 0.1 4 1.342",
    ),
    (
        "REGENIE",
        "CHROM GENPOS ID ALLELE0 ALLELE1 TEST BETA SE CHISQ LOG10P EXTRA\n1 100 rs1 A G ADD -0.2 0.17 4 1.342 NA\n1 200 rs2 A G ADD 9 1 NA NA TEST_FAIL",
    ),
    ("Matrix eQTL", "SNP gene beta t-stat p-value FDR\n1:100:A:G g -0.2 -2 0.0455 0.9"),
    (
        "fastGWA",
        "CHR SNP POS A1 A2 N AF1 T SE_T P_noSPA BETA SE P CONVERGE\n1 rs1 100 G A 99 0.3 -20 9 0.03 -0.2 0.1 0.0455 1",
    ),
    (
        "GCTA-COJO",
        "Chr SNP bp refA freq b se p n freq_geno bC bC_se pC\n1 1:100:A:G 100 G 0.3 9 1 1e-19 99 0.3 -0.2 0.1 0.0455",
    ),
    (
        "GCTA mtCOJO",
        "SNP A1 A2 freq b se p N bC bC_se bC_pval\n1:100 G A 0.3 9 1 1e-19 99 -0.2 0.1 0.0455",
    ),
    (
        "PGC",
        "##fileFormat=PGCsumstatsVCFv1.0\nCHROM ID POS A1 A2 FCAS FCON IMPINFO BETA SE PVAL NCAS NCON NEFF\n1 rs1 100 G A 0.2 0.3 0.9 -0.2 0.1 0.0455 400 600 480",
    ),
    (
        "COVID-19",
        "#CHR POS REF ALT rsid all_meta_AF inv_var_meta_beta inv_var_meta_sebeta inv_var_meta_p inv_var_het_p direction N_case N_ctrl\n1 100 A G rs1 0.3 -0.2 0.1 0.0455 0.5 -- 400 600",
    ),
    (
        "GLGC",
        "rsID CHROM POS_b37 REF ALT N N_studies POOLED_ALT_AF EFFECT_SIZE SE pvalue_neg_log10 pvalue pvalue_GC\nrs1 1 100 A G 999 6 0.3 -0.2 0.1 1.342 0.0455 0.2",
    ),
    (
        "Rvtests",
        "#CHROM POS REF ALT N POOLED_ALT_AF DIRECTION_BY_STUDY EFFECT_SIZE EFFECT_SIZE_SD H2 PVALUE\n1 100 A G 999 0.3 -- -0.2 0.1 0.01 0.0455",
    ),
    (
        "Rvtests",
        "CHROM POS REF ALT N_INFORMATIVE Test Beta SE Pvalue\n1 100 A G 999 1:100 -0.2 0.1 0.0455\n1 100 A G 999 age 3 1 0.003",
    ),
    (
        "GWAS Catalog",
        "hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta hm_odds_ratio odds_ratio standard_error\n1 100 A G NA 0.818730753 1.2214 0.1",
    ),
    (
        "SAIGE",
        "CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value\n1 100 rs1 A G 0.3 -0.2 0.1 -20 0.0455",
    ),
    (
        "METAL",
        "MarkerName Allele1 Allele2 Effect StdErr log(P) Direction\n1:100 g a -0.2 0.1 -1.342 --",
    ),
    (
        "PLINK 2 .glm",
        "#CHROM POS ID REF ALT A1 TEST OBS_CT OR LOG(OR)_SE Z_STAT P\n1 100 rs1 G A G ADD 9 0.818730753 0.1 -2 0.0455\n1 100 rs1 G A G AGE 9 2 0.1 7 0",
    ),
    (
        "PLINK 1 .assoc",
        " CHR SNP  BP A1 F_A F_U A2 CHISQ P OR \n 1 rs1 100 G 0.2 0.3 A 4 0.0455 0.818730753 ",
    ),
    (
        "GWAS-VCF",
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tT\n1\t100\t.\tA\tG\t.\tPASS\t.\tSE:ES:LP\t0.1:-0.2:1.342",
    ),
    (
        "QTLtools nominal",
        "phe_id phe_chr phe_from phe_to var_id var_chr var_from var_to nom_pval r_squared slope slope_se\ng 1 7 7 1:100:A:G 1 100 100 0.0455 0.1 -0.2 0.1",
    ),
    (
        "QTLtools conditional",
        "grp_id var_id var_chr var_from fwd_pval fwd_slope bwd_pval bwd_slope bwd_slope_se\ng 1:100:A:G 1 100 0.5 9 0.0455 -0.2 0.1",
    ),
    ("Matrix eQTL", "snps gene statistic pvalue FDR beta\n1:100:A:G g -2 0.0455 0.9 -0.2"),
    (
        "SMR",
        "SNP Chr BP A1 A2 Freq Probe Probe_Chr Probe_bp Gene b SE p\nrs1 1 100 G A 0.3 p 2 7 g -0.2 0.1 0.0455",
    ),
    (
        "GWAS Catalog",
        "hm_rsid hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta chromosome base_pair_location effect_allele other_allele beta standard_error\nrs1 1 100 A G -0.2 1 7 T C 0.2 0.1",
    ),
    (
        "Pan-UKB",
        "chr pos ref alt af_meta beta_meta se_meta neglog10_pval_meta af_EUR beta_EUR se_EUR\n1 100 A G 0.3 -0.2 0.1 1.342 0.3 9 9",
    ),
    (
        "COVID-19",
        "#CHR POS REF ALT all_meta_N all_inv_var_meta_beta all_inv_var_meta_sebeta all_inv_var_meta_p\n1 100 A G 7 -0.2 0.1 0.0455",
    ),
    (
        "GLGC",
        "rsID CHROM POS_b37 REF ALT pvalue METAL_Effect METAL_StdErr METAL_Pvalue\nrs1 1 100 A G 0.001 -0.2 0.1 0.0455",
    ),
    (
        "GWAMA",
        "rs_number reference_allele other_allele eaf OR OR_se z p-value n_studies n_samples\n1:100 G A -9 0.818730753 0.07 -2 0.0455 2 -9",
    ),
    (
        "MTAG",
        "SNP CHR BP A1 A2 Z N mtag_beta mtag_se mtag_z mtag_pval\nrs1 1 100 G A 9 99 -0.2 0.1 -2 0.0455",
    ),
    (
        "GCTA-COJO",
        "Chr SNP bp refA freq b se p n bJ bJ_se pJ\n1 1:100:A:G 100 G 0.3 -0.2 0.1 0.0455 99 9 9 0.5",
    ),
    (
        "Rvtests",
        "CHROM POS REF ALT N_INFORMATIVE U_STAT ALT_EFFSIZE PVALUE\n1 100 A G 99 -20 -0.2 0.045500264",
    ),
    (
        "PLINK 1 .meta",
        "CHR BP SNP A1 A2 N P P(R) OR OR(R) Q I\n1 100 rs1 G A 30 0.045500264 0.5 0.818730753 0.9 0.5 0",
    ),
    (
        "PLINK 2 .glm",
        "#CHROM POS ID REF ALT A1 TEST OBS_CT BETA T_OR_F_STAT\n1 100 rs1 A G G ADD 99 -0.2 -2",
    ),
    ("METAL", "SNP Allele1 Allele2 Effect StdErr Direction\n1:100 g a -0.2 0.1 --"),
    ("a table", "chr pos ref alt bhat sebhat\n1 100 A G -0.2 0.1"),
    ("a table", "chr pos ea nea OR L95 U95\n1 100 G A 0.818730753 0.673009120 0.996004402"),
    ("a table", "chr pos ref alt beta p\n1.0 100.0 A G -0.2 0.045500264"),
    ("a table", "chr;bp;A1;A2;b;varbeta\n1;100;G;A;-0,2;0,01"),
];

#[test]
fn all_layouts_give_the_same_effect_and_effect_allele() {
    for (layout, text) in LAYOUTS {
        let stats = read_text(text);
        let found = stats.description.layout.unwrap().to_string();
        assert!(found.starts_with(layout), "{found}");
        assert_eq!(
            (
                stats.len(),
                &stats.description.warnings[..]
                    .iter()
                    .filter(|w| matches!(w, Warning::PValueMismatch { .. }))
                    .count()
            ),
            (1, &0),
            "{text}"
        );
        assert!(stats.variant(0).key().ends_with("1_100_A_G"), "{text}: {:?}", stats.variant(0));
        assert!((stats.beta(0) + 0.2).abs() < 1e-6 && (stats.se(0) - 0.1).abs() < 1e-6, "{text}");
    }
}

#[test]
fn ambiguous_effect_allele_is_an_error_unless_mapped() {
    let text = "snp Allele1 Allele2 beta se\nrs1 A G 0.2 0.1\n";
    assert!(read_error_message(text).contains("--columns effect_allele=Allele1"));
    let variant = read_with_columns(text, "effect_allele=allele1").unwrap().variant(0);
    assert_eq!((&*variant.reference, &*variant.alt), ("G", "A"));
}

#[test]
fn headerless_file_is_read_by_column_number() {
    let text = "22 99 100 rs1:9:9 0.05\n22 199 200 rs2:9:9 1e-400\n22 299 300 rs3:9:9 0\n";
    assert!(read_error_message(text).contains("5 columns and no header"));
    let stats = read_with_columns(text, "chrom=1,pos=3,p=5").unwrap();
    assert!(!stats.signed && stats.beta(0).is_nan());
    assert_eq!([0, 1, 2].map(|row| format!("{:.2}", stats.z(row))), ["1.96", "42.83", "38.48"]);
    assert_matches!(stats.description.warnings[0], Warning::PValueUnderflow(_));
}

#[test]
fn dropped_rows_preserve_file_row_indices() {
    let stats = read_text(
        "chr pos ref alt beta se\n1 30 A G 1 1\n1 10 A G 1 -1\n1 20 A C 2 1\nchr1 30 G A -1 1\n\
         1 20 A C 3 1\n1 20 A T 4 1\n1 x A T 4 1\n1 40 A T NA 1\n1 50 A T 5 1\n",
    );
    assert_eq!((stats.file_rows(), stats.n_file_rows()), (vec![0, 5, 8], 9));
    assert_eq!([0, 1, 2].map(|row| stats.z(row)), [1.0, 4.0, 5.0]);
    let reasons: Vec<_> =
        stats.dropped.0.values().map(|c| format!("{} {}", c.count, c.first)).collect();
    let expected = [
        "1 line 9, column beta: \"NA\"",
        "1 line 8, column pos: \"x\"",
        "2 1_20_A_C",
        "1 1_30_G_A",
        "1 line 3, column se: \"-1\"",
    ];
    assert_eq!(reasons.iter().map(|r| r.replace("chr", "")).collect::<Vec<_>>(), expected);
}

#[test]
fn wrong_column_mapping_is_reported() {
    let rows = |row: fn(usize) -> String| (1..50).map(row).collect::<String>();
    let variances = format!("snp beta se p\n{}", rows(|i| format!("rs{i} 0.2 0.01 0.0455\n")));
    assert_eq!(read_text(&variances).se(0), 0.1);
    let unrelated = variances.replace("0.01", "0.003");
    assert!(read_error_message(&unrelated).contains("--columns se=se"));
    let warnings = read_with_columns(&unrelated, "se=se").unwrap().description.warnings;
    assert_matches!(warnings[..], [Warning::PValueMismatch { .. }]);
    assert!(read_text(&variances).significant_only);
    let logs = format!("snp p\n{}", rows(|i| format!("rs{i} {}\n", i as f64 / 20.0)));
    assert!(read_error_message(&logs).contains("log10p=COLUMN"));
    assert!(read_error_message("snp z\nrs1 NA\n").contains("no row is usable"));
}

#[test]
fn studies_and_sample_sizes_are_read_within_regions() {
    let vcf = "##SAMPLE=<ID=b,TotalCases=10,TotalControls=30,StudyType=CaseControl>\n\
               #CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\n\
               1\t5\t.\tA\tG,T\t.\t.\t.\tES:SE:SS\t1,2:1,1:7,8\t3,4:1,1:.\n\
               2\t5\t.\tA\tG\t.\t.\t.\tES:SE\t5:1\t6:1\n";
    let region = Region { chrom: locuskit_core_types::Chrom::new("chr1"), start: 5, end: 5 };
    let options = ReadOptions { regions: Some(vec![region]), ..ReadOptions::default() };
    let stats = read(write_temp_file(vcf).path(), &options).unwrap();
    let describe = |row| {
        let study = &stats.studies()[stats.study(row).unwrap()];
        format!("{study} {} {} {}", stats.variant(row).alt, stats.z(row), stats.n(row))
    };
    assert_eq!(
        (0..stats.len()).map(describe).collect::<Vec<_>>(),
        ["a G 1 7", "b G 3 40", "a T 2 8", "b T 4 40"]
    );
    assert_eq!((stats.case_counts(1), stats.is_case_control(1)), (Some((10.0, 30.0)), Some(true)));

    let gtex = read_text(
        "gene_id variant_id ma_count maf slope slope_se tissue\ng 1_5_A_G 92 0.312925 1 1 Liver\n",
    );
    assert_eq!(
        (gtex.n(0), gtex.studies(), gtex.phenotypes()),
        (147.0, &["Liver".into()][..], &["g".into()][..])
    );
    assert!(gtex.frequency(0).is_nan() && (gtex.maf(0) - 0.312_925).abs() < 1e-6);
}

#[test]
fn metadata_file_sets_zero_based_positions_and_sample_size() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.tsv");
    std::fs::write(
        &path,
        "chromosome base_pair_location effect_allele other_allele z\n23 9 A G 1\n",
    )
    .unwrap();
    let metadata =
        "coordinate_system: 0-based\nsamples:\n  - sample_size: 70\n  - sample_size: 30\n";
    std::fs::write(directory.path().join("a.tsv-meta.yaml"), metadata).unwrap();
    let stats = read(&path, &ReadOptions::default()).unwrap();
    assert_eq!((stats.position(0), stats.n(0)), (("X", 10), 100.0));
}

#[test]
fn metadata_file_marks_a_case_control_study() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.tsv");
    std::fs::write(&path, "snp beta se\nrs1 1 1\n").unwrap();
    let metadata = "samples:\n- sample_size: 70\n  case_control_study: True\n";
    std::fs::write(directory.path().join("a.tsv-meta.yaml"), metadata).unwrap();
    assert_eq!(read(&path, &ReadOptions::default()).unwrap().is_case_control(0), Some(true));
}

#[test]
fn regenie_htp_gives_the_estimate_of_each_model() {
    let header = "Name Chr Pos Ref Alt Trait Cohort Model Effect LCI_Effect UCI_Effect Pval AAF \
                  Num_Cases Num_Controls Info";
    let ratio = "0.818730753 0.673009120 0.996004402 0.0455 0.3";
    for (row, is_binary) in [
        ("ADD-WGR-LR -0.2 -0.3959964 -0.0040036 0.0455 0.3 90 NA INFO=0.5".into(), false),
        // The interval is from the Hessian, and the p-value from the likelihood ratio.
        ("ADD-WGR-FIRTH 0.818730753 0.5 1.34 0.045500264 0.3 30 60 INFO=0.5".into(), true),
        (format!("ADD-POISSON {ratio} 90 NA INFO=0.5;MAC=9"), false),
        // The odds ratio of the genotype counts can have the other sign.
        (
            "ADD-SPA 1.1 1 1.2 0.0455 0.3 30 60 REGENIE_BETA=-0.2;REGENIE_SE=0.1;INFO=0.5".into(),
            true,
        ),
    ] {
        let stats = read_text(&format!("{header}\nv 1 100 A G y c {row}\n"));
        assert!((stats.beta(0) + 0.2).abs() < 1e-6 && (stats.se(0) - 0.1).abs() < 1e-6, "{row}");
        assert_eq!((stats.n(0), stats.imputation_quality(0)), (90.0, 0.5), "{row}");
        assert_eq!(stats.case_counts(0), is_binary.then_some((30.0, 60.0)), "{row}");
        assert_eq!(stats.variant(0).key(), "1_100_A_G");
    }
}

#[test]
fn rvtests_binary_trait_has_the_frequency_of_all_samples() {
    let stats = read_text(
        "CHROM POS REF ALT N_INFORMATIVE AF ALT_EFFSIZE PVALUE\n1 100 A G 999 0.25:0.2:0.3 -0.2 0.0455\n",
    );
    assert_eq!((stats.frequency(0), stats.is_case_control(0)), (0.25, Some(true)));
}

#[test]
fn mr_mega_z_is_that_of_its_chi_square_test() {
    let stats = read_text(
        "MarkerName Chromosome Position EA NEA chisq_association ndf_association P-value_association\n\
         rs1 1 100 G A 5.991464547 2 0.05\nrs2 1 200 G A 200 2 0\n",
    );
    // On two degrees of freedom, ln P is −χ²/2: qnorm(-100 - log(2), log.p = TRUE) is −13.938.
    assert!((stats.z(0) - 1.96).abs() < 1e-3 && (stats.z(1) - 13.938).abs() < 1e-3);
    assert!(!stats.signed && !stats.is_z_censored(1));
}

#[test]
fn layouts_with_columns_of_another_orientation_do_not_guess() {
    let harmonised = "hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta standard_error \
                      effect_allele_frequency\n1 100 A G -0.2 0.1 0.9\n";
    assert!(read_text(harmonised).frequency(0).is_nan());
    let pgc = "CHROM POS ID REF ALT BETA SE IMPINFO NEFFDIV2\n1 100 rs1 A G -0.2 0.1 0.9 500\n";
    assert!(read_error_message(pgc).contains("effect_allele=ALT"));
    assert_eq!(&*read_with_columns(pgc, "effect_allele=REF").unwrap().variant(0).alt, "A");
}

#[test]
fn plink_1_columns_keep_their_meaning() {
    let qassoc = read_text("CHR SNP BP NMISS BETA SE R2 T P\n1 1:5:A:G 5 99 1 1 0.1 1 0.3\n");
    assert_eq!((&qassoc.effect_allele, &*qassoc.variant(0).alt), (&CountedAllele::Minor, ""));
    let meta = read_text("SNP A1 A2 N P P(R) BETA BETA(R) Q I\nrs1 G A 30 0.1 0.1 1 1 0.5 0\n");
    assert!(meta.n(0).is_nan());
}

#[test]
fn another_analysis_does_not_use_the_default_one() {
    let text = "chr pos ref alt af_controls_meta beta_meta se_meta pval_meta beta_AFR se_AFR\n\
                1 100 A G 0.3 -0.2 0.1 -3.09 3 1\n";
    let stats = read_with_columns(text, "beta=beta_AFR,se=se_AFR").unwrap();
    assert_eq!((stats.z(0), stats.is_case_control(0)), (3.0, Some(true)));
    assert!(stats.frequency(0).is_nan() && stats.description.warnings.is_empty());
}

#[test]
fn nearly_recognised_table_gets_columns_that_read_it() {
    for (text, expected) in [
        (
            "CHROM GENPOS ID ALLELE0 ALLELE1 BETA.Y1 SE.Y1 BETA.Y2 SE.Y2\n1 5 v A G 2 1 9 1",
            "beta=BETA.Y1,se=SE.Y1",
        ),
        ("variant_id pval_g b_g b_g_se b_gi\nrs1 0.0455 2 1 9", "beta=b_g,se=b_g_se,p=pval_g"),
        ("rsid ldl_beta ldl_se\nrs1 2 1", "beta=ldl_beta,se=ldl_se"),
        ("name Estimate StdDev\nrs1 2 1", "beta=Estimate,se=StdDev,variant_id=name"),
        ("name beta se\n1:5:A:G 2 1", "variant_id=name"),
        ("snp metaZscore\nrs1 2", "z=metaZscore"),
        (
            "g 1 7 7 + 9 93 rs1 1 100 100 0.0455 0.1 2 1 0",
            "locus=1,variant_id=8,chrom=9,pos=10,p=12,beta=14,se=15",
        ),
    ] {
        let text = format!("{text}\n");
        let message = read_error_message(&text);
        assert!(message.contains(&format!("--columns {expected}")), "{message}");
        assert_eq!(read_with_columns(&text, expected).unwrap().z(0), 2.0, "{text}");
    }
    let warnings = read_text("snp p beta_fixed se_fixed\nrs1 0.5 1 1\n").description.warnings;
    assert_eq!(warnings, [Warning::EffectsNotRead("beta=beta_fixed,se=se_fixed".into())]);
}
