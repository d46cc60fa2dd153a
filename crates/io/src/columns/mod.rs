//! The mapping from fields to the columns of a variant table.
//!
//! The user's [`ColumnMap`] takes precedence, then the table's layout, then the default synonyms.

mod layouts;
mod site;
mod suggest;

use std::str::FromStr;

pub use self::layouts::Layout;
use self::layouts::{HEADERLESS, LAYOUTS, LayoutSpec, UNKNOWN};
pub(crate) use self::suggest::ColumnSuggestion;
use crate::escape::unescape_text;
pub use crate::field::{Field, normalise_column_name};
use crate::table::{Row, Table};
pub(crate) use crate::variant_id::VariantRef;
pub use crate::variant_id::parse_variant_id;
use crate::{Error, ErrorKind, Result, Warning};

/// The user's column overrides, such as `beta=EFFECT,pos=3`.
///
/// Each pair is a [`Field`]'s name, and a column's name or its number from 1. A pair with no
/// column, such as `locus=`, declares that the table has no such field.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ColumnMap(Vec<(Field, String)>);

/// Why text is not a [`ColumnMap`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ColumnMapError {
    /// This pair has no `=`.
    #[error("{0:?} is not of the form name=column, as in beta=EFFECT or pos=3")]
    MissingSeparator(String),
    /// No field has this name.
    #[error(
        "{:?} is not one of {}",
        .0,
        Vec::from_iter(Field::ALL.iter().map(|field| field.name())).join(", ")
    )]
    UnknownField(String),
    /// This field is in two pairs.
    #[error("{} is given twice", .0.name())]
    DuplicateField(Field),
}

impl FromStr for ColumnMap {
    type Err = ColumnMapError;

    fn from_str(text: &str) -> std::result::Result<Self, ColumnMapError> {
        let mut pairs: Vec<(Field, String)> = Vec::new();
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let (name, column) = pair
                .split_once('=')
                .ok_or_else(|| ColumnMapError::MissingSeparator(pair.into()))?;
            let field =
                Field::from_name(name).ok_or_else(|| ColumnMapError::UnknownField(name.into()))?;
            if pairs.iter().any(|(given, _)| *given == field) {
                return Err(ColumnMapError::DuplicateField(field));
            }
            pairs.push((field, column.trim().into()));
        }
        Ok(Self(pairs))
    }
}

impl ColumnMap {
    pub(crate) fn has(&self, field: Field) -> bool {
        self.0.iter().any(|(given, column)| *given == field && !column.is_empty())
    }

    /// Whether it declares that the table has no such field.
    pub(crate) fn removes(&self, field: Field) -> bool {
        self.0.iter().any(|(given, column)| *given == field && column.is_empty())
    }
}

/// How a file was interpreted, for display.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Description {
    /// The layout recognised; `None` for a table without variant columns.
    pub layout: Option<Layout>,
    /// How the file is stored, such as `tab-separated text`.
    pub storage: String,
    /// Each field read, and its column.
    pub columns: Vec<(&'static str, String)>,
    /// Warnings, and assumptions that the user should know of.
    pub warnings: Vec<Warning>,
}

impl Description {
    /// The name of the column that was read as `field`.
    pub fn get_column(&self, field: Field) -> Option<&str> {
        self.columns.iter().find(|entry| entry.0 == field.name()).map(|entry| entry.1.as_str())
    }
}

/// Paired allele columns, and whether the first is the effect allele by convention.
/// METAL counts `Allele1` but SAIGE counts `Allele2`.
const ALLELE_PAIRS: [(&str, &str, bool); 6] = [
    ("a1", "a2", true),
    ("a1", "a0", true),
    ("allele1", "allele0", true),
    ("allele1", "allele2", false),
    ("allele_a", "allele_b", false),
    ("major_allele", "minor_allele", false),
];

/// The fields that differ between the analyses of one file.
const ANALYSIS_FIELDS: [Field; 6] =
    [Field::Se, Field::Z, Field::P, Field::Log10P, Field::LnP, Field::Frequency];

/// A table's column for each field.
#[derive(Clone, Debug)]
pub(crate) struct ColumnIndices {
    by_field: [Option<usize>; Field::ALL.len()],
    pub spec: &'static LayoutSpec,
    /// Two allele columns were found, but the effect allele cannot be determined.
    pub ambiguous: bool,
    /// The user names another effect than the layout does.
    is_other_analysis: bool,
}

impl ColumnIndices {
    pub fn new(table: &Table, map: &ColumnMap) -> Result<Self> {
        let matches_signature = |spec: &&LayoutSpec| {
            spec.signature.split(' ').all(|name| table.find_column(&[name]).is_some())
        };
        let spec = LAYOUTS.iter().find(matches_signature).unwrap_or(&UNKNOWN);
        let mut columns =
            Self { by_field: [None; _], spec, ambiguous: false, is_other_analysis: false };
        let mut is_resolved = [false; Field::ALL.len()];
        for (field, name) in &map.0 {
            is_resolved[*field as usize] = true;
            if !name.is_empty() {
                columns.set(*field, Some(find_mapped_column(table, *field, name)?));
            }
        }
        if [Field::EffectAllele, Field::OtherAllele, Field::Alt].iter().any(|&field| map.has(field))
        {
            is_resolved[Field::EffectAllele as usize] = true;
        }
        // The layout's other statistics belong to its own effect, not to one that the user names.
        let is_other_analysis = [Field::Beta, Field::OddsRatio].into_iter().any(|field| {
            let own = spec.fields.iter().find(|own| own.0 == field);
            map.has(field)
                && own.is_some_and(|own| table.find_column(&[own.1]) != columns.get(field))
        });
        columns.is_other_analysis = is_other_analysis;
        let layout_fields = (spec.fields.iter())
            .filter(|own| !(is_other_analysis && ANALYSIS_FIELDS.contains(&own.0)))
            .map(|&(field, names)| (field, Vec::from_iter(names.split(' ')), true));
        for (field, names, is_layout) in
            layout_fields.chain(Field::ALL.iter().map(|&field| (field, field.synonyms(), false)))
        {
            if is_resolved[field as usize] {
                continue;
            }
            let found = names.iter().filter(|name| !name.is_empty()).find_map(|name| {
                table
                    .find_column(&[name])
                    .filter(|&column| !columns.by_field.contains(&Some(column)))
            });
            is_resolved[field as usize] =
                found.is_some() || names == [""] || is_layout && spec.is_exclusive;
            columns.set(field, found);
        }
        if columns.get(Field::Id).is_none()
            && !columns.has(Field::Pos)
            && table.names()[0].is_empty()
        {
            // R and pandas keep IDs as row names.
            columns.set(Field::Id, Some(0));
        }
        if !is_resolved[Field::Alias as usize] {
            let rsid = table.find_column(&["rsid", "variant_rsid"]);
            columns
                .set(Field::Alias, rsid.filter(|&column| Some(column) != columns.get(Field::Id)));
        }
        columns.resolve_allele_columns(table, map);
        Ok(columns)
    }

    /// Resolves the effect-allele and other-allele columns from the column names.
    fn resolve_allele_columns(&mut self, table: &Table, map: &ColumnMap) {
        use Field::{Alt, EffectAllele, OtherAllele, Ref};
        let pairs = ALLELE_PAIRS.iter().filter_map(|&(first, second, first_is_effect)| {
            Some((table.find_column(&[first])?, table.find_column(&[second])?, first_is_effect))
        });
        let mut pairs: Vec<_> = pairs.collect();
        let ref_alt = self.get(Ref).zip(self.get(Alt));
        let partner = |column: Option<usize>| {
            let both = pairs.iter().map(|&(first, second, _)| (first, second)).chain(ref_alt);
            both.flat_map(|(a, b)| [(a, b), (b, a)])
                .find(|pair| Some(pair.0) == column)
                .map(|pair| pair.1)
        };
        let (effect, other) = (self.get(EffectAllele), self.get(OtherAllele));
        self.set(EffectAllele, effect.or(partner(other)));
        self.set(OtherAllele, other.or(partner(effect)));
        let layout_lacks_alleles = self.spec.fields.contains(&(Alt, ""));
        if self.has(EffectAllele) || layout_lacks_alleles {
            return;
        }
        pairs.retain(|&(first, second, _)| ref_alt != Some((first, second)) && !map.has(Alt));
        let unpaired_a1 = table.find_column(&["a1"]).filter(|_| !map.has(Alt));
        let (effect, other) = match pairs.first() {
            Some(&(first, second, true)) => (Some(first), Some(second)),
            _ if unpaired_a1.is_some() => (unpaired_a1, other),
            Some(&(first, second, false))
                if !(self.has(Alt) && table.find_column(&["allele1"]).is_none()) =>
            {
                self.ambiguous = true;
                (Some(second), Some(first))
            }
            _ if self.has(Alt) => {
                self.ambiguous = self.spec.has_ambiguous_alleles && !map.has(Alt);
                (self.get(Alt), other.or(self.get(Ref)))
            }
            // Some programs call the effect allele the reference, and some the other one.
            _ if other.is_some() && self.has(Ref) => {
                self.ambiguous = true;
                (self.get(Ref), other)
            }
            _ => (None, other),
        };
        self.set(EffectAllele, effect);
        self.set(OtherAllele, other);
    }

    #[inline]
    pub fn get(&self, field: Field) -> Option<usize> {
        self.by_field[field as usize]
    }

    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.get(field).is_some()
    }

    pub fn set(&mut self, field: Field, column: Option<usize>) {
        self.by_field[field as usize] = column;
    }

    /// Keeps `fields` and the key fields. It is an error if no key remains or a name is duplicated.
    pub fn retain_fields(&mut self, table: &Table, fields: &[Field]) -> Result<()> {
        use Field::*;
        let identifying = [Locus, Study, Id, Chrom, Pos, EffectAllele, OtherAllele, Ref, Alt];
        if !(self.has(Id) || (self.has(Chrom) && self.has(Pos))) {
            return Err(missing_field_error(
                table,
                ColumnSuggestion::for_statistics(table, self),
                "variant ID, or chromosome and position",
                "variant_id=COLUMN",
            ));
        }
        for field in Field::ALL.iter().filter(|f| !fields.contains(f) && !identifying.contains(f)) {
            self.set(*field, None);
        }
        for column in self.used_columns() {
            table.check_unique(column)?;
        }
        Ok(())
    }

    /// The columns that have a field.
    pub fn used_columns(&self) -> Vec<usize> {
        self.by_field.iter().flatten().copied().collect()
    }

    /// A field's text in a row; empty where it is missing.
    #[inline(always)]
    pub fn text<'a>(&self, row: &Row<'a>, field: Field) -> &'a str {
        self.get(field).and_then(|column| row.non_missing_text(column)).map_or("", unescape_text)
    }

    pub fn describe(&self, table: &Table) -> Description {
        let name = |column: usize| match table.names()[column].as_str() {
            "" => "the row names".into(),
            name if table.has_header() => name.into(),
            number => format!("column {number}"),
        };
        let is_duplicate = |field| match field {
            Field::Alt => self.get(field) == self.get(Field::EffectAllele),
            Field::Ref => self.get(field) == self.get(Field::OtherAllele),
            _ => false,
        };
        let fields = Field::ALL.iter().filter(|&&field| !is_duplicate(field));
        Description {
            layout: Some(self.spec.layout),
            storage: table.describe_storage(),
            columns: fields.filter_map(|&f| Some((f.name(), name(self.get(f)?)))).collect(),
            warnings: Vec::from_iter(
                self.spec.warning.filter(|_| !self.is_other_analysis).cloned(),
            ),
        }
    }
}

fn find_mapped_column(table: &Table, field: Field, name: &str) -> Result<usize> {
    let exact = table.names().iter().position(|candidate| candidate == name);
    let numbered =
        || name.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < table.names().len());
    exact.or_else(|| table.find_column(&[name])).or_else(numbered).ok_or_else(|| {
        table.error(ErrorKind::MissingColumn(format!(
            "there is no column {name} to map to {}; {}",
            field.name(),
            table.describe_columns()
        )))
    })
}

/// The error for a table that lacks `field_description`, with an example of `--columns`.
pub(crate) fn missing_field_error(
    table: &Table,
    suggestion: Option<ColumnSuggestion>,
    field_description: &str,
    example: &str,
) -> Error {
    if let Some(suggestion) = suggestion {
        return table.error(ErrorKind::MissingColumn(format!(
            "no recognised column holds the {field_description}; it is likely to need --columns \
             {suggestion}, or that as `columns` in a project file ({})",
            table.describe_columns()
        )));
    }
    if table.has_header() {
        let columns = table.describe_columns();
        return table.error(ErrorKind::MissingColumn(format!(
            "no recognised column holds the {field_description}; name one with --columns \
             {example}, or with `columns` in a project file ({columns})"
        )));
    }
    let width = table.names().len();
    let first_row =
        table.preview(&(0..width).collect::<Vec<_>>()).unwrap_or_default().into_iter().next();
    let id_column = first_row.into_iter().flatten().position(|cell| suggest::is_variant_id(&cell));
    if let Some((.., layout, map)) =
        HEADERLESS.iter().find(|layout| (layout.0, Some(layout.1 - 1)) == (width, id_column))
    {
        return table.error(ErrorKind::MissingColumn(format!(
            "{}; it looks like {layout}, and if so give --columns {map}",
            table.describe_columns()
        )));
    }
    let example = match width {
        2 => "variant_id=1,z=2",
        _ => {
            "chrom=1,pos=2,variant_id=3,ref=4,alt=5,beta=6,se=7 (or z, p, pip, prior, locus, study)"
        }
    };
    table.error(ErrorKind::MissingColumn(format!(
        "{}, so the column of the {field_description} is unknown; add a header, or number \
         the columns in the form --columns {example}. In a project file, that is the study's \
         `columns`",
        table.describe_columns()
    )))
}
