//! The likely `--columns` of a table whose names are only similar to recognised ones, such as
//! `beta_EUR` and `se_EUR`.

use std::fmt;

use rustc_hash::FxHashMap;

use super::Field::{self, *};
use super::{ColumnIndices, normalise_column_name};
use crate::table::Table;
use crate::variant_id::VariantRef;

/// A wider table is a matrix, and gets no suggestion.
const MAX_COLUMNS: usize = 500;
/// In a wider table, one column like a z-score or a p-value is likely to be an annotation.
const MAX_SINGLE_STATISTIC_COLUMNS: usize = 15;
/// In order of precedence between matches of equal length.
#[rustfmt::skip]
const SUGGESTED_FIELDS: [Field; 15] = [
    Se, Log10P, P, OddsRatio, Beta, Z, Frequency, N, EffectAllele, OtherAllele, Ref, Alt, Chrom, Pos, Id,
];
/// Words that are too vague to be synonyms.
const EXTRA_STEMS: [(Field, &str); 5] = [
    (Beta, "estimate est coef coefficient eff effsize betas"),
    (Se, "std sd stdev err error sem"),
    (EffectAllele, "a1 allele1 risk_allele"),
    (OtherAllele, "a2 a0 allele0 allele2"),
    (P, "pv pvals pvalues"),
];
/// Words in the names of columns that divide a table into phenotypes, or into studies.
const GROUP_STEMS: [(Field, &str); 2] = [
    (Locus, "gene genes feature phenotype pheno phe probe protein transcript exon intron peak cpg"),
    (Study, "tissue cell celltype study trait condition cohort ancestry population"),
];

/// Pairs of a field and a column's name. It displays as the value of `--columns`.
#[derive(Debug, Default)]
pub(crate) struct ColumnSuggestion(Vec<(Field, String)>);

impl fmt::Display for ColumnSuggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(field, name)| format!("{}={name}", field.name()));
        let text = Vec::from_iter(pairs).join(",");
        let needs_quotes = text.contains(|c: char| !c.is_alphanumeric() && !"_=,.-".contains(c));
        if needs_quotes { write!(f, "'{text}'") } else { f.write_str(&text) }
    }
}

/// An unused column whose name contains a field's.
struct PartialMatch {
    column: usize,
    field: Field,
    /// The rest of the name, which the columns of one analysis share.
    affix: String,
}

/// The lower-case words of a name, which punctuation or a change to upper case separates.
fn split_words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        previous = c;
    }
    spaced.to_lowercase().split_whitespace().map(String::from).collect()
}

/// The field whose name is the longest run of `words`, and the other words.
fn match_words(words: &[String], stems: &FxHashMap<String, Field>) -> Option<(Field, String)> {
    let runs = (0..words.len()).flat_map(|i| (i + 1..=words.len().min(i + 5)).map(move |j| i..j));
    let matches = runs.filter_map(|run| Some((*stems.get(&words[run.clone()].concat())?, run)));
    let best = matches.min_by_key(|(field, run)| {
        (usize::MAX - run.len(), SUGGESTED_FIELDS.iter().position(|other| other == field))
    });
    let Some((field, run)) = best else {
        // Words without a separator, as in `betahat` and `sebetahat`.
        let name = words.concat();
        let prefixes = [("sebeta", Se), ("stderr", Se), ("beta", Beta), ("pval", P)];
        let strip = |(prefix, field)| Some((field, name.strip_prefix(prefix)?.into()));
        return prefixes.into_iter().find_map(strip);
    };
    let others = words[..run.start].iter().chain(&words[run.end..]);
    // The name of a standard error may repeat that of its effect, as in `b_g_se`.
    let others = others.filter(|word| field != Se || stems.get(*word) != Some(&Beta));
    Some((field, others.map(String::as_str).collect()))
}

fn list_unused_columns(table: &Table, columns: &ColumnIndices) -> impl Iterator<Item = usize> {
    let used = columns.used_columns();
    let is_searched = table.has_header() && table.names().len() <= MAX_COLUMNS;
    (0..table.names().len()).filter(move |column| is_searched && !used.contains(column))
}

fn find_partial_matches(table: &Table, columns: &ColumnIndices) -> Vec<PartialMatch> {
    let mut stems = FxHashMap::default();
    for field in SUGGESTED_FIELDS {
        let extra = EXTRA_STEMS.iter().filter(|stem| stem.0 == field);
        let names = field.synonyms().into_iter().chain(extra.flat_map(|stem| stem.1.split(' ')));
        let names = names.filter(|name| !["t", "v", "id"].contains(name));
        stems.extend(names.map(|name| (normalise_column_name(name), field)));
    }
    let match_column = |column: usize| {
        let (field, affix) = match_words(&split_words(&table.names()[column]), &stems)?;
        Some(PartialMatch { column, field, affix })
    };
    list_unused_columns(table, columns).filter_map(match_column).collect()
}

/// Whether `id` is an rsID or encodes a position.
pub(super) fn is_variant_id(id: &str) -> bool {
    id.strip_prefix("rs").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        || VariantRef::from_id(id).has_position()
}

fn find_id_column(table: &Table) -> Option<usize> {
    let all = Vec::from_iter(0..table.names().len());
    let rows = table.preview(&all).ok()?;
    let count_ids = |column: usize| rows.iter().filter(|row| is_variant_id(&row[column])).count();
    all.into_iter().find(|&column| 2 * count_ids(column) > rows.len())
}

impl ColumnSuggestion {
    /// The fields that `columns` lacks and that `table` seems to have. `None` if, even with them,
    /// it would have no statistics or no variants.
    pub fn for_statistics(table: &Table, columns: &ColumnIndices) -> Option<Self> {
        let matches = find_partial_matches(table, columns);
        let select = |fields: &'static [Field]| {
            matches.iter().filter(move |found| fields.contains(&found.field))
        };
        let find_unique = |fields| select(fields).next().filter(|_| select(fields).count() == 1);
        let has_any = |fields: &[Field]| fields.iter().any(|&field| columns.has(field));
        let (effects, precisions) = (&[Beta, OddsRatio], &[Se, Z, P, Log10P]);
        let has_precision = has_any(&[Se, Variance, Z, ChiSquare, P, Log10P, LnP]);
        let effect = select(effects)
            .find(|effect| select(precisions).any(|other| other.affix == effect.affix))
            .or(find_unique(effects).filter(|_| has_precision || find_unique(&[Se]).is_some()))
            .filter(|_| !has_any(effects));
        let is_narrow = table.names().len() <= MAX_SINGLE_STATISTIC_COLUMNS;
        let statistic = find_unique(&[Z]).or(find_unique(&[P, Log10P]));
        let statistic = find_unique(&[Se]).filter(|_| has_any(effects)).or(statistic);
        let statistic = statistic.filter(|found| {
            is_narrow && (!has_precision || found.field == Z && !has_any(&[Beta, OddsRatio, Z]))
        });
        let anchor = effect.or(statistic);
        if anchor.is_none() && !has_precision {
            return None;
        }

        let mut chosen = Vec::from_iter(anchor);
        let mut add_column = |fields: &'static [Field], must_share_affix: bool| {
            let shared = select(fields).find(|m| anchor.is_some_and(|a| a.affix == m.affix));
            let is_new = !has_any(fields) && anchor.is_none_or(|a| !fields.contains(&a.field));
            let unique = find_unique(fields).filter(|_| !must_share_affix);
            chosen.extend(shared.or(unique).filter(|_| is_new));
        };
        add_column(&[Se], effect.is_none());
        for fields in [&[Z][..], &[P, Log10P], &[Frequency], &[N]] {
            add_column(fields, true);
        }
        if !has_any(&[EffectAllele, Alt]) {
            for fields in [&[EffectAllele], &[OtherAllele], &[Ref], &[Alt]] {
                add_column(fields, false);
            }
        }
        add_column(&[Chrom], false);
        add_column(&[Pos], false);
        let mut pairs = Vec::from_iter(chosen.iter().map(|found| (found.field, found.column)));
        let has = |field| columns.has(field) || pairs.iter().any(|pair| pair.0 == field);
        if !(has(Chrom) && has(Pos)) {
            // A column named `ID` may hold samples, so its values must show variants.
            let id = find_id_column(table)
                .or(columns.get(Id).filter(|&id| Some(id) != table.find_column(&["id", ""])))?;
            pairs.extend((columns.get(Id) != Some(id)).then_some((Id, id)));
        }
        let pairs = pairs.into_iter().map(|(field, column)| match &*table.names()[column] {
            name if name.is_empty() || name.contains(',') => (field, (column + 1).to_string()),
            name => (field, name.into()),
        });
        Some(Self(pairs.collect())).filter(|suggestion| !suggestion.0.is_empty())
    }

    /// The unused column that is likeliest to name phenotypes or studies.
    pub fn for_groups(table: &Table, columns: &ColumnIndices) -> Option<Self> {
        GROUP_STEMS.iter().filter(|(field, _)| !columns.has(*field)).find_map(|&(field, stems)| {
            let mut names = list_unused_columns(table, columns).map(|index| &table.names()[index]);
            let is_stem = |word: &String| stems.split(' ').any(|stem| stem == word);
            let name = names.find(|name| split_words(name).iter().any(is_stem))?;
            Some(Self(vec![(field, name.clone())]))
        })
    }

    /// Whether it names an effect or a signed statistic.
    pub fn is_signed(&self) -> bool {
        self.0.iter().any(|(field, _)| matches!(field, Beta | OddsRatio | Z))
    }
}
