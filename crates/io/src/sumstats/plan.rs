//! Decides, from a table's header and first rows, how its statistics are read.

use super::cells::{OwnedCells, TableCells};
use super::estimate::{EstimateFields, SeForm};
use super::interpret::interpret_columns;
use super::vcf::VcfSampleCells;
use super::{ReadOptions, htp, rvtests, vcf};
use crate::columns::Field::{self, *};
use crate::columns::{
    ColumnIndices, ColumnSuggestion, Description, Layout, VariantRef, missing_field_error,
};
use crate::table::{Table, is_missing};
use crate::{ErrorKind, Result, Warning};

/// Which allele a file's effects count.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub enum CountedAllele {
    /// The one in this column.
    Column(String),
    /// The second one in each variant's ID.
    InId,
    /// One of these two columns, but which is unknown. Variants have the second as `alt`.
    Ambiguous(String, String),
    /// The file has no alleles.
    Absent,
    /// The minor allele, which the file does not name. Variants have no alleles.
    Minor,
}

impl std::fmt::Display for CountedAllele {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Column(name) => write!(f, "column {name}"),
            Self::InId => write!(f, "the second allele of each variant ID"),
            Self::Ambiguous(first, second) => write!(
                f,
                "ambiguous, as programs differ on whether effects count {first} or {second}; \
                 specify --columns effect_allele={first} or --columns effect_allele={second}"
            ),
            Self::Minor => write!(
                f,
                "not given; PLINK 1 counts the minor allele, which only a panel of genotypes can \
                 identify. If a column has it, name it with --columns effect_allele=COLUMN"
            ),
            Self::Absent => write!(
                f,
                "not given, so signs cannot be checked against another file's; if a column has it, \
                 name it with --columns effect_allele=COLUMN,other_allele=COLUMN"
            ),
        }
    }
}

/// Where a row's sample size comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SampleSize {
    Stated,
    CasesAndControls,
    /// Half the number of alleles.
    Alleles,
    /// The minor allele's count over twice its frequency.
    MinorAlleles,
}

/// How one file is read.
pub(super) struct ReadPlan {
    pub columns: ColumnIndices,
    pub estimate_fields: EstimateFields,
    pub sample_size: SampleSize,
    /// The source of the frequency: `Frequency`, `AlleleCount` or `Maf`.
    pub frequency: Option<Field>,
    /// In a GWAS-VCF, the FORMAT column. The traits follow it.
    pub format: Option<usize>,
    /// Whether rows are read as [`HtpCells`](htp::HtpCells).
    pub is_htp: bool,
    /// Whether rows are read as [`GroupedCells`](super::rvtests::GroupedCells).
    pub has_case_groups: bool,
    /// The column that may name phenotypes or studies, though it is not read.
    pub group_suggestion: Option<ColumnSuggestion>,
    pub effect_allele: CountedAllele,
    pub reference_known: bool,
    pub description: Description,
}

impl ReadPlan {
    pub fn new(table: &Table, options: &ReadOptions) -> Result<Self> {
        let mut columns = ColumnIndices::new(table, &options.columns)?;
        let warning = resolve_gene_column(table, &mut columns, options)?;
        let format =
            table.find_column(&["format"]).filter(|_| columns.spec.layout == Layout::GwasVcf);
        let is_htp = columns.spec.layout == Layout::RegenieHtp
            && !EstimateFields::FIELDS.iter().any(|&field| options.columns.has(field));
        let mut populated = match format {
            Some(format) => find_vcf_fields(table, format)?,
            None if is_htp => vec![Beta, Se, P, N, Frequency],
            None => find_populated_fields(table, &mut columns, options)?,
        };
        populated.retain(|&field| !options.columns.removes(field));
        if columns.spec.prefers_chi_square
            && populated.contains(&ChiSquare)
            && !options.columns.has(Se)
        {
            populated.retain(|&field| field != Se);
        }
        let has = |field| populated.contains(&field);
        let named_fields = EstimateFields::choose(has).ok_or_else(|| match format {
            Some(_) => table.error(ErrorKind::MissingColumn(
                "this VCF has no ES and SE, EZ or LP fields, so it is not a GWAS-VCF".into(),
            )),
            None => missing_field_error(
                table,
                ColumnSuggestion::for_statistics(table, &columns),
                "statistics",
                "beta=COLUMN,se=COLUMN, or z=COLUMN, or p=COLUMN",
            ),
        })?;
        let estimate_fields = if is_htp {
            named_fields
        } else {
            let rows = preview_statistics(table, &columns, format)?;
            let statistic = [Z, ChiSquare].into_iter().find(|&field| has(field));
            match interpret_columns(named_fields, statistic, &rows) {
                Ok(fields) => fields,
                // Only the user can decide, and a GWAS-VCF's specification already has.
                Err(_) if options.columns.has(Beta) || format.is_some() => named_fields,
                Err(_) => {
                    let column = columns.get(Beta).map(|index| table.names()[index].clone());
                    let column = column.unwrap_or_default();
                    return Err(table.error(ErrorKind::AmbiguousEffectScale { column }));
                }
            }
        };
        let is_unsigned_by_name = !named_fields.is_signed()
            && columns.spec.layout == Layout::Generic
            && options.columns == Default::default();
        let suggestion = is_unsigned_by_name
            .then(|| ColumnSuggestion::for_statistics(table, &columns))
            .flatten()
            .filter(ColumnSuggestion::is_signed);
        let group_suggestion = ColumnSuggestion::for_groups(table, &columns);
        let frequency = [Frequency, AlleleCount, Maf].into_iter();
        let frequency =
            frequency.filter(|&f| f != AlleleCount || has(AlleleNumber)).find(|&f| has(f));
        let (sample_size, counts): (_, &[Field]) = match () {
            () if has(N) => (SampleSize::Stated, &[N]),
            () if has(Cases) && has(Controls) => (SampleSize::CasesAndControls, &[]),
            () if has(AlleleNumber) => (SampleSize::Alleles, &[AlleleNumber, AlleleCount]),
            () if has(MinorCount) && frequency.is_some() => {
                (SampleSize::MinorAlleles, &[MinorCount])
            }
            () => (SampleSize::Stated, &[N]),
        };
        let mut fields = [
            &estimate_fields.fields(),
            counts,
            &[Cases, Controls, Test, Alias, ImputationQuality],
            frequency.as_slice(),
        ]
        .concat();
        fields.extend((frequency == Some(AlleleCount)).then_some(AlleleNumber));
        fields.extend(htp::FIELDS.into_iter().filter(|_| is_htp));
        columns.retain_fields(table, &fields)?;

        let (effect_allele, reference_known) = resolve_effect_allele(table, &columns)?;
        if let CountedAllele::Ambiguous(first, second) = &effect_allele
            && estimate_fields.is_signed()
            && !options.allow_ambiguous_alleles
        {
            return Err(table.error(ErrorKind::AmbiguousEffectAllele {
                first: first.clone(),
                second: second.clone(),
            }));
        }
        let mut description = columns.describe(table);
        description.warnings.extend(warning);
        let keys = vcf::KEYS.iter().filter(|(field, key)| {
            format.is_some() && fields.contains(field) && has(*field) && *key != "NS"
        });
        description
            .columns
            .extend(keys.map(|(field, key)| (field.name(), format!("FORMAT/{key}"))));
        for (_, name) in description.columns.iter_mut().filter(|c| is_htp && c.0 == Beta.name()) {
            *name = format!("REGENIE_BETA of Info, or else from {name}");
        }
        report_reinterpretations(named_fields, estimate_fields, &mut description);
        let unread = suggestion.map(|suggestion| Warning::EffectsNotRead(suggestion.to_string()));
        description.warnings.extend(unread);
        Ok(Self {
            is_htp,
            has_case_groups: rvtests::has_case_groups(table, &columns)?,
            group_suggestion,
            columns,
            estimate_fields,
            sample_size,
            frequency,
            format,
            effect_allele,
            reference_known,
            description,
        })
    }
}

/// The statistics of the first rows, for each trait of a GWAS-VCF.
fn preview_statistics(
    table: &Table,
    columns: &ColumnIndices,
    format: Option<usize>,
) -> Result<Vec<OwnedCells>> {
    let fields = EstimateFields::FIELDS;
    let Some(format) = format else {
        let requested = Vec::from_iter(fields.iter().filter_map(|&field| columns.get(field)));
        return table
            .map_preview(&requested, |row| OwnedCells::new(&TableCells(columns, row), &fields));
    };
    let requested = Vec::from_iter(format..table.names().len());
    let rows = table.map_preview(&requested, |row| {
        let traits = requested[1..].iter().map(|&i| VcfSampleCells::new(row, format, i, 0));
        Vec::from_iter(traits.map(|cells| OwnedCells::new(&cells, &fields)))
    })?;
    Ok(rows.into_iter().flatten().collect())
}

/// Adds a warning, and renames the field, for each column that does not hold what its name says.
fn report_reinterpretations(
    named: EstimateFields,
    actual: EstimateFields,
    description: &mut Description,
) {
    let effect = match actual.is_odds_ratio {
        true => (OddsRatio, "odds ratios"),
        false => (Beta, "log odds"),
    };
    let se = match actual.se_form {
        SeForm::Beta => (Se, "standard errors"),
        SeForm::Variance => (Variance, "variances"),
        SeForm::OddsRatio => (Se, "standard errors of odds ratios, rather than of their logs"),
    };
    let p = match actual.p_form {
        Log10P => (Log10P, "base 10 logarithms of p-values"),
        LnP => (LnP, "natural logarithms of p-values"),
        _ => (P, "p-values"),
    };
    for (is_changed, named_field, (field, content)) in [
        (named.is_odds_ratio != actual.is_odds_ratio, named.effect, effect),
        (named.se_form != actual.se_form, Some(named.precision), se),
        (named.p_form != actual.p_form, named.p, p),
    ] {
        let name = named_field.filter(|_| is_changed).map(Field::name);
        if let Some(entry) = description.columns.iter_mut().find(|entry| Some(entry.0) == name) {
            entry.0 = field.name();
            let column = entry.1.clone();
            description.warnings.push(Warning::ColumnReinterpreted { column, content });
        }
    }
}

/// A column named `gene` holds phenotypes in some files, and the nearest genes in some GWAS.
/// Missing values or lists identify the second kind. The warning states which was assumed.
fn resolve_gene_column(
    table: &Table,
    columns: &mut ColumnIndices,
    options: &ReadOptions,
) -> Result<Option<Warning>> {
    let column = columns.get(Locus).filter(|&index| Some(index) == table.find_column(&["gene"]));
    let Some(column) = column.filter(|_| !options.columns.has(Locus)) else { return Ok(None) };
    let name = &table.names()[column];
    let is_annotation =
        |cell: &String| is_missing(cell) || cell == "-" || cell.contains([',', ';']);
    let cells = table.preview(&[column])?.concat();
    if cells.iter().filter(|cell| is_annotation(cell)).count() > cells.len() / 20 {
        columns.set(Locus, None);
        return Ok(Some(Warning::GeneColumnSkipped(name.clone())));
    }
    Ok(Some(Warning::GeneColumnAsPhenotype(name.clone())))
}

/// The fields that have a value in the first rows. Many files keep empty columns for statistics
/// that they do not report.
fn find_populated_fields(
    table: &Table,
    columns: &mut ColumnIndices,
    options: &ReadOptions,
) -> Result<Vec<Field>> {
    // A statistic that the user names is the one to use, whatever else there is.
    let given = |fields: &[Field]| fields.iter().any(|&field| options.columns.has(field));
    let exclusive_fields: [(&[Field], &[Field]); 4] = [
        (&[Beta, OddsRatio], &[Beta, OddsRatio]),
        (&[P, Log10P, LnP], &[P, Log10P, LnP]),
        (&[Z], &[Beta, OddsRatio, Se, Variance]),
        (&[Se, Variance], &[Se, Variance]),
    ];
    for (_, others) in exclusive_fields.into_iter().filter(|(named, _)| given(named)) {
        for &field in others.iter().filter(|&&field| !options.columns.has(field)) {
            columns.set(field, None);
        }
    }
    let read = [N, Cases, Controls, Frequency, Maf, AlleleCount, AlleleNumber, MinorCount];
    let mut fields: Vec<_> =
        EstimateFields::FIELDS.into_iter().chain(read).filter(|&f| columns.has(f)).collect();
    let rows = table
        .preview(&fields.iter().filter_map(|&field| columns.get(field)).collect::<Vec<_>>())?;
    if let Some(index) = fields.iter().position(|&field| field == P && columns.spec.may_hold_log_p)
    {
        let holds = |test: fn(f64) -> bool| {
            rows.iter().filter(|row| row[index].parse().is_ok_and(test)).count() > 1
        };
        if let Some(log) =
            holds(|p| p < 0.0).then_some(LnP).or(holds(|p| p > 1.0).then_some(Log10P))
        {
            columns.set(log, columns.get(P));
            columns.set(P, None);
            fields[index] = log;
        }
    }
    let is_populated =
        |&(index, _): &(usize, &Field)| rows.iter().any(|row| !is_missing(&row[index]));
    let populated: Vec<Field> =
        fields.iter().enumerate().filter(is_populated).map(|(_, &f)| f).collect();
    Ok(if EstimateFields::choose(|field| populated.contains(&field)).is_some() {
        populated
    } else {
        fields
    })
}

fn find_vcf_fields(table: &Table, format: usize) -> Result<Vec<Field>> {
    let rows = table.preview(&[format])?;
    let is_used = |key: &str| {
        rows.is_empty()
            || rows.iter().any(|row| row[0].split(':').any(|candidate| candidate == key))
    };
    Ok(vcf::KEYS.iter().filter(|(_, key)| is_used(key)).map(|(field, _)| *field).collect())
}

/// Where the effect allele comes from, and whether the other one is the genome's REF.
fn resolve_effect_allele(table: &Table, columns: &ColumnIndices) -> Result<(CountedAllele, bool)> {
    let name = |column: usize| table.names()[column].clone();
    match (columns.get(OtherAllele), columns.get(EffectAllele)) {
        (Some(other), Some(effect)) if columns.ambiguous => {
            Ok((CountedAllele::Ambiguous(name(other), name(effect)), false))
        }
        (other, Some(effect)) => {
            Ok((CountedAllele::Column(name(effect)), other.is_some() && other == columns.get(Ref)))
        }
        (_, None) if columns.spec.layout == Layout::Plink1Qassoc => {
            Ok((CountedAllele::Minor, false))
        }
        (_, None) => {
            let ids = table.preview(columns.get(Id).as_slice())?.concat();
            let has_alleles_in_id = ids.iter().any(|id| !VariantRef::from_id(id).effect.is_empty());
            Ok((
                if has_alleles_in_id { CountedAllele::InId } else { CountedAllele::Absent },
                has_alleles_in_id,
            ))
        }
    }
}
