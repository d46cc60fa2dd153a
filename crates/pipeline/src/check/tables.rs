//! Reports on tables.

use std::path::Path;

use locuskit_io::columns::Layout;
use locuskit_io::features::FeatureTable;
use locuskit_io::kind::TableKind;
use locuskit_io::sumstats::{self, CountedAllele, ReadOptions};
use locuskit_io::table::Table;
use locuskit_io::{
    consequences, covariates, features, finemapping, ld, matrix, phenotypes, priors,
};

use super::{ColumnMap, FileReport, list_distinct};
use crate::Result;
use crate::error::CheckError;

const STATISTICS_ADVICE: &str =
    "if these are statistics, name their columns, as in --columns beta=COLUMN,se=COLUMN";

pub(super) fn inspect(path: &Path, kind: TableKind, columns: &ColumnMap) -> Result<FileReport> {
    match kind {
        TableKind::Statistics => inspect_statistics(path, columns),
        TableKind::Ld => inspect_ld(path),
        TableKind::Pips => {
            let table = finemapping::read_pips(path, columns)?;
            let mut report =
                FileReport::from_description("fine-mapping results", &table.description);
            report.add_groups(table.loci.iter().map(|locus| [&locus.study, &locus.locus]));
            report.add(
                "credible sets",
                table.loci.iter().map(|locus| locus.sets.len()).sum::<usize>(),
            );
            report.add_rows(table.loci.iter().map(|locus| locus.pip.len()).sum(), &table.dropped);
            let mut variants = table.loci.iter().flat_map(|locus| &locus.variants);
            if !variants.any(|variant| variant.has_alleles()) {
                report.add_request("there are no alleles, so variants are matched by position or ID; if columns have them, give --columns ref=COLUMN,alt=COLUMN");
            }
            Ok(report)
        }
        TableKind::LogBayesFactors => {
            let table = finemapping::read_lbf_variable(path, columns)?;
            let mut report =
                FileReport::from_description("SuSiE log Bayes factors", &table.description);
            report.add_groups(table.loci.iter().map(|locus| [&locus.study, &locus.locus]));
            report
                .add("effects", table.loci.iter().map(|locus| locus.lbf.len()).max().unwrap_or(0));
            report.add_rows(
                table.loci.iter().map(|locus| locus.variants.len()).sum(),
                &table.dropped,
            );
            Ok(report)
        }
        TableKind::Priors => {
            let table = priors::read_with_columns(path, columns)?;
            let mut report = FileReport::from_description("prior weights", &table.description);
            report.add_list("studies", table.studies());
            report.add_rows(table.row_count, &table.dropped);
            Ok(report)
        }
        TableKind::Consequences => {
            let rows = consequences::read(path)?;
            let mut report = FileReport::new("predicted consequences");
            let coding = rows.iter().filter(|row| row.is_coding()).count();
            report.add("rows", format_args!("{}, of which {coding} change a protein", rows.len()));
            Ok(report)
        }
        TableKind::Phenotypes => inspect_phenotypes(path),
        TableKind::Features => {
            let table = features::read(path)?;
            let mut report = describe_features(&table);
            if table.values.iter().any(|&value| value != 0.0 && value != 1.0) {
                report.add_note(STATISTICS_ADVICE);
            }
            Ok(report)
        }
        TableKind::Samples => inspect_covariates(path),
        TableKind::Unknown => inspect_headerless(path, columns),
    }
}

impl FileReport {
    /// Adds the studies and loci of a table that names them.
    fn add_groups<'a>(&mut self, groups: impl Iterator<Item = [&'a String; 2]> + Clone) {
        for (index, label) in ["studies", "loci"].into_iter().enumerate() {
            self.add_list(
                label,
                list_distinct(
                    groups.clone().map(|group| group[index]).filter(|name| !name.is_empty()),
                ),
            );
        }
    }
}

fn inspect_statistics(path: &Path, columns: &ColumnMap) -> Result<FileReport> {
    let options = ReadOptions {
        columns: columns.clone(),
        allow_ambiguous_alleles: true,
        ..ReadOptions::default()
    };
    let table = sumstats::read(path, &options)?;
    let kind = if table.phenotypes().is_empty() { "GWAS statistics" } else { "QTL statistics" };
    let mut report = FileReport::from_description(kind, &table.description);
    match &table.effect_allele {
        _ if !table.signed => report
            .add("effect allele", "none: p-values have no sign, so they serve only coloc's ABF"),
        // FINEMAP's input comes with LD that is signed as it is, whichever allele is counted.
        allele @ CountedAllele::Ambiguous(..)
            if !matches!(table.description.layout, Some(Layout::FinemapZ | Layout::FinemapSnp)) =>
        {
            let (path, description) = (path.into(), allele.to_string());
            return Err(CheckError::AmbiguousAllele { path, description }.into());
        }
        allele @ (CountedAllele::Ambiguous(..) | CountedAllele::Absent | CountedAllele::Minor) => {
            report.add_request(format_args!("the effect allele is {allele}"));
        }
        allele => report.add("effect allele", allele),
    }
    let rows = || 0..table.len();
    let first = || rows().take(1_000).map(|row| table.variant(row));
    if table.signed && first().any(|v| !v.alt.is_empty()) && !first().any(|v| v.has_alleles()) {
        report.add_request("the other allele is not given; if a column has it, name it with --columns other_allele=COLUMN");
    }
    report.add_list("studies", table.studies());
    report.add_list("phenotypes", table.phenotypes());
    report.add_list("chromosomes", table.chromosomes());
    if !table.is_empty() && !first().any(|variant| variant.has_position()) {
        report.add_note("there is no chromosome and position, so variants are matched by ID");
    }
    match rows()
        .map(|row| table.n(row))
        .filter(|n| !n.is_nan())
        .map(|n| (n, n))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    {
        None => {
            report.add_request("the sample size is not given; give --n, or n in a project file")
        }
        Some((min, max)) if min == max => report.add("sample size", max),
        Some((min, max)) => report.add("sample size", format_args!("{min} to {max}")),
    }
    if let Some((cases, controls)) = rows().next().and_then(|row| table.case_counts(row)) {
        report.add("cases", format_args!("{cases}, and {controls} controls"));
    }
    if let Some(build) = &table.build {
        report.add("build", build);
    }
    if table.significant_only {
        report.add_note(
            "only significant or selected rows are here, which are too few to fine-map or for ABF",
        );
    }
    report.add_rows(table.len(), &table.dropped);
    if let Some(row) = rows().rev().max_by(|&a, &b| table.z(a).abs().total_cmp(&table.z(b).abs())) {
        let variant = table.variant(row);
        let alias = Some(table.alias(row))
            .filter(|alias| !alias.is_empty())
            .map(|alias| format!(" ({alias})"));
        let phenotype =
            table.phenotype(row).map(|index| format!(" for {}", table.phenotypes()[index]));
        let is_ambiguous = matches!(table.effect_allele, CountedAllele::Ambiguous(..));
        let allele = (table.signed && !is_ambiguous && !variant.alt.is_empty())
            .then(|| format!(" of allele {}", variant.alt));
        let [alias, phenotype, allele] = [alias, phenotype, allele].map(Option::unwrap_or_default);
        report.add(
            "strongest",
            format_args!("{}{alias}{phenotype}: z = {:.3}{allele}", variant.label(), table.z(row)),
        );
    }
    Ok(report)
}

fn inspect_ld(path: &Path) -> Result<FileReport> {
    let table = ld::read(path)?;
    let mut report = FileReport::new("an LD matrix");
    report.add("layout", &table.format);
    match &table.variants {
        Some(variants) => {
            report.add_list("variants", variants.iter().map(|variant| variant.label()));
            if variants.iter().any(|variant| variant.has_alleles()) {
                report.add("effect allele", "the second allele of each label");
            } else if variants.iter().any(|variant| {
                !variant.alt.is_empty() || ld::parse_allele_suffix(&variant.id).is_some()
            }) {
                report.add("effect allele", "the last allele given with each ID");
            } else {
                report.add_request("the labels have no alleles, so statistics must count the alleles that the matrix does");
            }
        }
        None => {
            report.add("variants", table.r.nrows());
            report.add_request("there are no labels, so give statistics in the same order that count the same alleles");
        }
    }
    let (count, sum) = (table.r.len(), table.r.iter().map(|&r| f64::from(r * r)).sum::<f64>());
    report.add("mean r squared", format_args!("{:.5}", sum / count as f64));
    for note in &table.warnings {
        report.add_note(note);
    }
    Ok(report)
}

fn inspect_phenotypes(path: &Path) -> Result<FileReport> {
    let table = phenotypes::read(path)?;
    let records = || table.records.iter();
    let mut report = FileReport::new("phenotypes");
    let stranded = records().any(|record| record.strand.is_some());
    report.add(
        "layout",
        if stranded { "BED with strands (QTLtools)" } else { "BED (FastQTL, tensorQTL)" },
    );
    report.add_list("samples", &table.samples);
    report.add_list("phenotypes", records().map(|record| &record.id));
    report.add_list("chromosomes", list_distinct(records().map(|record| &record.region.chrom)));
    report.add_values(records().flat_map(|record| &record.values));
    report.add_rows(table.records.len(), &table.dropped);
    let wide = records().filter(|record| record.tss.is_none()).count();
    if wide > 0 {
        report.add_note(format_args!(
            "{wide} intervals are wide and have no strand, so their windows extend from both ends"
        ));
    }
    Ok(report)
}

pub(super) fn describe_features(table: &FeatureTable) -> FileReport {
    let mut report = FileReport::from_description("annotations by variant", &table.description);
    report.add_list("features", &table.names);
    report.add_list("loci", list_distinct(table.loci.iter().flatten()));
    report.add_values(&table.values);
    report.add_rows(table.values.nrows(), &table.dropped);
    if table.variants.is_none() {
        report.add_request("no column names the variants; add variant_id, or chrom and pos");
    }
    report
}

fn inspect_covariates(path: &Path) -> Result<FileReport> {
    let table = Table::open_labelled(path)?;
    let (columns, advice) = (table.describe_columns(), STATISTICS_ADVICE);
    let unknown = CheckError::UnknownFormat { path: path.into(), columns: columns.clone(), advice };
    if table.names().len() < 2 {
        return Err(unknown.into());
    }
    let mut report = FileReport::new("covariates, or another matrix with labels");
    report.add("layout", table.describe_storage());
    if table.names()[..2].iter().all(String::is_empty) {
        let matrix = matrix::read(path, 2)?;
        report.add_list("samples", &matrix.columns);
        report.add_list("covariates", matrix.rows.iter().map(|labels| labels.join(" ")));
        report.add_values(&matrix.values);
        return Ok(report);
    }
    let covariates = covariates::read(path, &[]).map_err(|error| CheckError::NotCovariates {
        path: path.into(),
        columns,
        advice,
        source: error.into(),
    })?;
    if covariates.values.is_empty() {
        return Err(unknown.into());
    }
    report.add_list("samples", &covariates.samples);
    report.add_list("covariates", &covariates.names);
    report.add_values(&covariates.values);
    if covariates.samples.len() + 1 != table.names().len() && table.find_column(&["iid"]).is_none()
    {
        report.add_note(STATISTICS_ADVICE);
    }
    Ok(report)
}

fn inspect_headerless(path: &Path, columns: &ColumnMap) -> Result<FileReport> {
    let table = Table::open(path)?;
    let mut report = FileReport::new("a table with no header");
    report.add("layout", table.describe_storage());
    let all: Vec<usize> = (0..table.names().len()).collect();
    let cells = table.preview(&all)?.into_iter().next().unwrap_or_default();
    let cells: Vec<_> =
        (1..).zip(&cells).take(40).map(|(number, cell)| format!("{number}={cell}")).collect();
    report.add("first row", cells.join(", "));
    report.add("rows", table.map_rows(&[], |_| Ok(()))?.len());
    let options = ReadOptions { columns: columns.clone(), ..ReadOptions::default() };
    if let Err(error) = sumstats::read(path, &options) {
        report.add_request(error.kind());
    }
    Ok(report)
}

impl FileReport {
    /// Adds the range and mean of some numbers, and how many are missing.
    fn add_values<'a, T: Copy + Into<f64> + 'a>(
        &mut self,
        values: impl IntoIterator<Item = &'a T>,
    ) {
        let (mut min, mut max, mut sum, mut count, mut missing) =
            (f64::MAX, f64::MIN, 0.0, 0.0, 0_u64);
        for value in values.into_iter().map(|&value| value.into()) {
            if value.is_nan() {
                missing += 1;
            } else {
                (min, max, sum, count) = (min.min(value), max.max(value), sum + value, count + 1.0);
            }
        }
        if count > 0.0 {
            let mean = sum / count;
            self.add(
                "values",
                format_args!("{min:.3} to {max:.3}, mean {mean:.4}; {missing} missing"),
            );
        }
    }
}
