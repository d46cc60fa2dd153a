//! A simulated cohort under the names of `workflow/papers/settings.sh`, in the published layouts.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use locuskit_core_types::Variant;
use locuskit_io::output::{Record, read_records};
use locuskit_pipeline::demo::write_cohort;
use locuskit_simulate::{CohortParams, SimulatedCohort};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::context::Context;

const TISSUES: [&str; 4] = ["Whole_Blood", "Liver", "Artery_Aorta", "Artery_Tibial"];
/// GRCh37's positions are this much larger than GRCh38's.
const GRCH37_OFFSET: u32 = 12_345;
const LOOKUP_TABLE: &str =
    "GTEx_Analysis_2017-06-05_v8_WholeGenomeSeq_838Indiv_Analysis_Freeze.lookup_table.txt.gz";

/// The settings that suit a small cohort.
const SMALL_COHORT_SETTINGS: &str =
    "ECAVIAR_GENES=20\nEMS_OPTIONS=()\nCLASS_OPTIONS=(--min-tissues 3 --poorly-below 3)\n";

struct InputDirectory(PathBuf);

impl InputDirectory {
    fn write_file(&self, name: &str, text: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.0))?;
        if !name.ends_with("gz") {
            return Ok(fs::write(path, text)?);
        }
        let mut file = GzEncoder::new(File::create(path)?, Compression::fast());
        file.write_all(text)?;
        Ok(file.try_finish()?)
    }

    /// Spaces become tabs.
    fn write_table(
        &self,
        name: &str,
        header: &str,
        rows: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        let lines = [header.to_owned()].into_iter().chain(rows).filter(|line| !line.is_empty());
        self.write_file(
            name,
            String::from_iter(lines.map(|line| line.replace(' ', "\t") + "\n")).as_bytes(),
        )
    }

    fn copy_file(&self, source: &Path, name: &str) -> Result<()> {
        self.write_file(name, &fs::read(source)?)
    }
}

/// Writes the directory `gtex`, with `settings.sh`, and `statistics.sh` for the statistics alone.
pub fn write_inputs(context: &Context) -> Result<()> {
    let mut cohort = CohortParams::default().genes(80).tissues(TISSUES.len()).simulate()?;
    for variant in &mut cohort.variants {
        variant.id = format!("{}_b38", variant.key()).into();
    }
    for (tissue, name) in cohort.tissues.iter_mut().zip(TISSUES) {
        tissue.name = name.into();
    }
    let (plain, directory) =
        (context.temp_path("plain"), InputDirectory(context.temp_path("gtex")));
    write_cohort(&cohort, &plain)?;
    directory.copy_file(&plain.join("genotypes.vcf"), "gtex_v8.vcf.gz")?;
    directory.copy_file(&plain.join("genes.gtf"), "gencode.v26.GRCh38.genes.gtf")?;
    for tissue in TISSUES {
        let name = format!(
            "GTEx_Analysis_v8_eQTL_expression_matrices/{tissue}.v8.normalized_expression.bed.gz"
        );
        directory.copy_file(&plain.join(format!("{tissue}.expression.bed")), &name)?;
        let name = format!("GTEx_Analysis_v8_eQTL_covariates/{tissue}.v8.covariates.txt");
        directory.copy_file(&plain.join(format!("{tissue}.covariates.tsv")), &name)?;
    }
    let sites = cohort.variants.iter().map(|v @ Variant { id, chrom, pos, reference, alt }| {
        format!("{id} {chrom} {pos} {reference} {alt} 1 . {}_b37", format_grch37_id(v, "_"))
    });
    let header = "variant_id chr variant_pos ref alt num_alt_per_site rs_id_dbSNP151_GRCh38p7 variant_id_b37";
    directory.write_table(LOOKUP_TABLE, header, sites)?;

    context.run_locuskit("finemap plain/project.toml --write-sumstats --out fits")?;
    let read = |name: &str| read_records(&context.temp_path("fits").join(name));
    write_statistics(&directory, &cohort, &read("sumstats.parquet")?)?;
    write_fine_mapping(&directory, &read("variants.parquet")?)?;
    write_auxiliary_tables(&directory, &cohort)?;

    let settings = fs::read_to_string(context.root.join("workflow/papers/settings.sh"))?;
    directory.write_file("settings.sh", (settings + SMALL_COHORT_SETTINGS).as_bytes())?;
    directory.write_file(
        "statistics.sh",
        b"GENES=gencode.v26.GRCh38.genes.gtf\nGENOTYPES=gtex_v8.vcf.gz\nALLPAIRS=allpairs\n",
    )
}

fn format_grch37_id(
    Variant { chrom, pos, reference, alt, .. }: &Variant,
    separator: &str,
) -> String {
    [chrom.canonical_name(), &(pos + GRCH37_OFFSET).to_string(), reference, alt].join(separator)
}

fn join_cells(row: &Record, names: &str) -> String {
    Vec::from_iter(names.split(' ').map(|name| row[name].as_str())).join(" ")
}

fn get_grch37_position(row: &Record) -> u32 {
    row.number("pos") as u32 + GRCH37_OFFSET
}

/// GTEx's all pairs, eQTLGen and the Neale lab's UK Biobank. eQTLGen is the blood study again.
fn write_statistics(
    directory: &InputDirectory,
    cohort: &SimulatedCohort,
    pairs: &[Record],
) -> Result<()> {
    let select_rows = |tissue: &'static str| pairs.iter().filter(move |row| row["study"] == tissue);
    for tissue in TISSUES {
        let rows = select_rows(tissue).map(|row| {
            let maf = row.number("alt_frequency").min(1.0 - row.number("alt_frequency"));
            let (count, z) = ((maf * 2.0 * cohort.samples.len() as f64).round(), row.number("z"));
            let p = libm::erfc(z.abs() / std::f64::consts::SQRT_2);
            format!(
                "{} 0 {count} {count} {maf} {p:e} {}",
                join_cells(row, "locus variant_id"),
                join_cells(row, "beta se")
            )
        });
        let header =
            "gene_id variant_id tss_distance ma_samples ma_count maf pval_nominal slope slope_se";
        directory.write_table(&format!("allpairs/{tissue}.allpairs.txt.gz"), header, rows)?;
    }
    let rows = select_rows(TISSUES[0]).map(|row| {
        let (chrom, z) = (row["chrom"].trim_start_matches("chr"), -row.number("z"));
        format!(
            "1 rs1 {chrom} {} {} {z} {} X {chrom} 1 1 400 1 1",
            get_grch37_position(row),
            join_cells(row, "ref alt"),
            row["locus"]
        )
    });
    let header = "Pvalue SNP SNPChr SNPPos AssessedAllele OtherAllele Zscore Gene GeneSymbol GeneChr GenePos \
                  NrCohorts NrSamples FDR BonferroniP";
    directory.write_table("eqtlgen.cis.txt.gz", header, rows)?;

    let rows = cohort.gwas.associations.iter().map(|association| {
        let (id, maf) = (
            format_grch37_id(&cohort.variants[association.variant], ":"),
            association.frequency.min(1.0 - association.frequency),
        );
        format!(
            "{id} A {maf} false {} 1 1 {} {} {} 1",
            cohort.gwas.n,
            association.beta,
            association.se,
            association.beta / association.se
        )
    });
    let header = "variant minor_allele minor_AF low_confidence_variant n_complete_samples AC ytx beta se tstat pval";
    directory.write_table("ukb/50_irnt.gwas.imputed_v3.both_sexes.tsv.bgz", header, rows)
}

/// The Finucane lab's two releases, which leave out the improbable variants.
fn write_fine_mapping(directory: &InputDirectory, pips: &[Record]) -> Result<()> {
    let select_rows = |is_trait: bool| {
        pips.iter()
            .filter(move |row| (row["study"] == "trait") == is_trait && row.number("pip") > 0.001)
    };
    let site = |row: &Record| {
        format!("{} {} {}", row["chrom"], get_grch37_position(row) - 1, get_grch37_position(row))
    };
    let pip = |row: &Record| format!("{} {}", row["pip"], row["cs"].parse().unwrap_or(-1));
    let rows = select_rows(false).map(|row| {
        let grch37_id = format!(
            "{}_{}_{}",
            row["chrom"],
            get_grch37_position(row),
            join_cells(row, "ref alt").replace(' ', "_")
        );
        let (names, groups) =
            (join_cells(row, "variant_id ref alt alt"), join_cells(row, "study locus"));
        format!("{} {grch37_id} {names} GTEx SUSIE {groups} 0.2 1 1 1 {} 1 1", site(row), pip(row))
    });
    let header = "chromosome start end variant variant_hg38 allele1 allele2 minor_allele cohort method tissue \
                  gene maf beta_marginal se_marginal z pip cs_id beta_posterior sd_posterior";
    directory.write_table("GTEx_49tissues_release1.tsv.bgz", header, rows)?;
    let rows = select_rows(true).map(|row| {
        let (alleles, region) = (join_cells(row, "ref alt alt"), &row["locus"]);
        format!(
            "{} . . {alleles} UKBB BOLT SUSIE Height at_{region} 0.2 1 1 1 {} 1 1",
            site(row),
            pip(row)
        )
    });
    directory.write_table("UKBB_94traits_release1.bed.gz", "", rows)
}

/// The outputs of other programs and databases.
fn write_auxiliary_tables(directory: &InputDirectory, cohort: &SimulatedCohort) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut draw = move || rng.random::<f64>();
    let symbols = || cohort.genes.iter().map(|gene| gene.name.as_str());
    let set = |set| {
        format!("SET{set} . {}", Vec::from_iter(symbols().filter(|_| draw() < 0.4)).join(" "))
    };
    directory.write_table("gene_sets/sets.gmt", "", (0..20).map(set))?;
    let rows = symbols().map(|gene| format!("{gene} ENST0 {:.3}", draw()));
    directory.write_table(
        "gnomad.v2.1.1.lof_metrics.by_gene.txt.bgz",
        "gene transcript pLI",
        rows,
    )?;
    let rows = cohort
        .samples
        .iter()
        .map(|id| format!("{id} {} {} 0.01 0.9 0.5", 0.2 * draw(), 0.4 + 0.4 * draw()));
    directory.write_table(
        "cibersort.txt",
        "Mixture Monocytes Neutrophils P-value Correlation RMSE",
        rows,
    )?;
    directory.write_table(
        "tissue_groups.tsv",
        "tissue group",
        TISSUES[2..].iter().map(|name| format!("{name} Artery")),
    )?;
    let rows = TISSUES
        .iter()
        .zip(1..)
        .map(|(name, rank)| format!("{name} 1e-9 1e-9 {}", 0.01 * f64::from(rank * rank)));
    directory.write_table(
        "ldsc/50_irnt.cell_type_results.txt",
        "Name Coefficient Coefficient_std_error Coefficient_P_value",
        rows,
    )?;

    let is_shared =
        |gene, variant| cohort.truth.gwas.iter().any(|s| (s.gene, s.variant) == (gene, variant));
    let known = cohort
        .truth
        .eqtls
        .iter()
        .filter(|eqtl| is_shared(eqtl.gene, eqtl.variant))
        .flat_map(|eqtl| {
            let tissues = TISSUES.iter().zip(&eqtl.effects).filter(|(_, effect)| **effect != 0.0);
            tissues.map(|(tissue, _)| format!("50_irnt {} {tissue}", cohort.genes[eqtl.gene].name))
        });
    directory.write_table("known_tissues.tsv", "gwas gene tissue", known)?;

    let variants = || cohort.variants.iter().enumerate();
    let is_causal = |index: usize| cohort.truth.eqtls.iter().any(|eqtl| eqtl.variant == index);
    let rows = variants()
        .map(|(index, v)| format!("{} {}", v.id, if is_causal(index) { 1e-9 } else { draw() }));
    directory.write_table("raqtl.tsv.gz", "variant_id p", rows)?;
    let rows = variants().step_by(50).map(|(index, v)| {
        format!("{} {} missense_variant", v.id, cohort.genes[index % cohort.genes.len()].id)
    });
    directory.write_table("vep.txt.gz", "#Uploaded_variation Gene Consequence", rows)?;
    directory.write_table(
        "sad.tsv",
        "variant_id CHIP:SPI1:K562",
        variants().map(|(_, v)| format!("{} {}", v.id, draw())),
    )?;
    directory.write_file("tracks.csv", b"path\n../plain/peaks/*.bed\nsad.tsv\n")?;
    directory.write_file("TF_names_v_1.01.txt", b"CTCF\nSPI1\n")?;
    let tpm = "#1.2\n1\t6\nName\tDescription\tArtery - Aorta\tArtery - Tibial\tLiver\tLung\tTestis\tWhole Blood\n\
               ENSG00000066336.11\tSPI1\t9\t8\t7\t9\t3\t900\n";
    directory.write_file(
        "GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_median_tpm.gct.gz",
        tpm.as_bytes(),
    )
}
