//! Published fine-mapping results: tables of PIPs and credible sets, and of SuSiE's `lbf_variable`.

use std::path::Path;

use locuskit_core_types::{Text, Variant};
use rustc_hash::FxHashMap;

use crate::columns::{
    ColumnIndices, ColumnMap, Description, Field, Layout, missing_field_error, parse_variant_id,
};
use crate::table::{Batch, Row, Table, check_usable_rows};
use crate::{DropReason, Error, ErrorKind, Result, Tally, Warning};

const MAX_METHODS: usize = 16;

/// The loci of a table, in order of appearance.
#[derive(Clone, Debug, PartialEq)]
pub struct PublishedLoci<Locus> {
    /// One entry for each study and locus.
    pub loci: Vec<Locus>,
    /// The rows dropped, by reason.
    pub dropped: Tally,
    /// How the file was read.
    pub description: Description,
}

/// One locus's posterior inclusion probabilities.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipLocus {
    /// The study; empty where the table has no such column.
    pub study: String,
    /// The phenotype or region; empty where the table has no such column.
    pub locus: String,
    /// The variants listed, each once.
    pub variants: Vec<Variant>,
    /// Each variant's PIP.
    pub pip: Vec<f64>,
    /// Each variant's beta and z-score, which count its `alt`; NaN where the table does not give
    /// them, or does not show which allele they count.
    pub effects: Vec<[f64; 2]>,
    /// The credible sets, in order of appearance.
    pub sets: Vec<PublishedSet>,
}

/// A credible set.
#[derive(Clone, Debug, PartialEq)]
pub struct PublishedSet {
    /// The table's name for it.
    pub name: String,
    /// Indices into the locus's variants.
    pub variants: Vec<usize>,
    /// The smallest absolute correlation between two of them; NaN where the table does not give it.
    pub purity: f64,
}

/// One locus's natural log Bayes factors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LbfLocus {
    /// The study; empty where the table has no such column.
    pub study: String,
    /// The phenotype or region; empty where the table has no such column.
    pub locus: String,
    /// The variants, each once.
    pub variants: Vec<Variant>,
    /// For each effect, each variant's log Bayes factor. An unused effect may be all 0.
    pub lbf: Vec<Vec<f64>>,
}

/// The rows of one study and locus.
struct LocusRows<T> {
    study: String,
    locus: String,
    rows: Vec<(Variant, T)>,
}

/// Reads each row's variant and `value`, which may give a reason and a column to drop it for.
fn read_grouped<T: Send>(
    table: Table,
    columns: &ColumnIndices,
    extra_columns: &[usize],
    value: impl Fn(&Row<'_>) -> Result<std::result::Result<T, (DropReason, usize)>> + Sync,
) -> Result<PublishedLoci<LocusRows<T>>> {
    let (path, description) = (table.path().to_owned(), columns.describe(&table));
    let parse = |batch: &Batch<'_>| {
        let (mut rows, mut dropped) = (Vec::new(), Tally::default());
        for row in batch.rows() {
            match (columns.parse_site(&row)?, value(&row)?) {
                (None, _) => {
                    dropped.add(DropReason::UnidentifiedVariant, || columns.describe_site(&row))
                }
                (_, Err((reason, column))) => dropped.add(reason, || row.describe(column)),
                (Some(site), Ok(value)) => {
                    let group = [Field::Study, Field::Locus]
                        .map(|field| Text::from(columns.text(&row, field)));
                    rows.push((group, site.to_variant(), value));
                }
            }
        }
        Ok((rows, dropped))
    };
    let (mut loci, mut dropped) = (Vec::<LocusRows<T>>::new(), Tally::default());
    let mut indices = FxHashMap::default();
    table.scan(&[&columns.used_columns(), extra_columns].concat(), parse, |(rows, counts)| {
        dropped.merge(counts);
        for (group, variant, value) in rows {
            let index = *indices.entry(group).or_insert_with_key(|[study, locus]| {
                loci.push(LocusRows {
                    study: study.to_string(),
                    locus: locus.to_string(),
                    rows: Vec::new(),
                });
                loci.len() - 1
            });
            loci[index].rows.push((variant, value));
        }
        Ok(())
    })?;
    check_usable_rows(&path, loci.len(), &dropped)?;
    Ok(PublishedLoci { loci, dropped, description })
}

/// The deduplication key. It includes the ID only if the position or alleles are unknown.
fn get_identity_key(variant: &Variant) -> Variant {
    let is_fully_specified = variant.has_position() && variant.has_alleles();
    Variant {
        id: if is_fully_specified { Text::default() } else { variant.id.clone() },
        ..variant.clone()
    }
}

struct ParsedPipRow {
    pip: f64,
    effect: [f64; 2],
    set: Text,
    purity: f64,
    /// In lower case.
    method: Text,
}

/// Reads a table with a PIP and perhaps a credible set in each row, or FINEMAP's `.cred`.
///
/// Where rows of several methods are mixed, SuSiE's are read. A variant in two sets keeps its
/// larger PIP.
pub fn read_pips(path: &Path, map: &ColumnMap) -> Result<PublishedLoci<PipLocus>> {
    let mut methods = read_pips_by_method(path, map)?;
    let is_mixed = methods.len() > 1;
    let mut first = methods.swap_remove(0);
    first.description.warnings.extend(is_mixed.then_some(Warning::MixedMethods));
    Ok(first)
}

/// As [`read_pips`], with an entry for each value of the `method` column: SuSiE's first, and then
/// the others in order of appearance. There is at least one.
pub fn read_pips_by_method(path: &Path, map: &ColumnMap) -> Result<Vec<PublishedLoci<PipLocus>>> {
    let table = Table::open(path)?;
    if table.find_column(&["cred1"]).is_some() && table.find_column(&["prob1"]).is_some() {
        return Ok(vec![read_cred(table)?]);
    }
    let mut columns = ColumnIndices::new(&table, map)?;
    let pip = columns
        .get(Field::Pip)
        .ok_or_else(|| missing_field_error(&table, None, "PIP", "pip=COLUMN"))?;
    let effect_columns =
        [Field::Beta, Field::Z].map(|field| columns.get(field).filter(|_| !columns.ambiguous));
    let extra_columns = Vec::from_iter(effect_columns.into_iter().flatten());
    columns.retain_fields(
        &table,
        &[Field::Pip, Field::Set, Field::Method, Field::Purity, Field::SquaredPurity],
    )?;
    let purity =
        |row: &Row<'_>| match (columns.get(Field::Purity), columns.get(Field::SquaredPurity)) {
            (Some(column), _) => row.number_or_nan(column),
            (_, Some(column)) => row.number_or_nan(column).map(f64::sqrt),
            _ => Ok(f64::NAN),
        };
    let PublishedLoci { mut loci, dropped, description } =
        read_grouped(table, &columns, &extra_columns, |row| {
            Ok(match row.number_or_nan(pip)? {
                value if (0.0..=1.0 + 1e-6).contains(&value) => Ok(ParsedPipRow {
                    pip: value.min(1.0),
                    effect: effect_columns.map(|column| {
                        column.and_then(|column| row.number(column).ok()).unwrap_or(f64::NAN)
                    }),
                    set: columns.text(row, Field::Set).into(),
                    purity: purity(row)?,
                    method: Text::from(columns.text(row, Field::Method)).to_lowercase(),
                }),
                value if value.is_nan() => Err((DropReason::MissingPip, pip)),
                _ => return Err(row.error(pip, "is not a probability between 0 and 1")),
            })
        })?;
    let rows = || loci.iter().flat_map(|locus| &locus.rows).map(|(_, row)| row);
    let mut methods: Vec<Text> = Vec::new();
    for row in rows() {
        if !methods.contains(&row.method) {
            methods.push(row.method.clone());
        }
        if methods.len() > MAX_METHODS {
            let message = format!(
                "the method column has more than {MAX_METHODS} distinct values; to ignore it, \
                 give --columns method="
            );
            return Err(Error::from_kind(path, ErrorKind::LimitExceeded(message)));
        }
    }
    methods.sort_by_key(|method| method != "susie");
    methods.resize(methods.len().max(1), Text::default());
    // No set is written as -1, as a missing value or, where neither is used, as 0.
    let is_none = |set: &str| set.is_empty() || set.parse() == Ok(-1.0);
    let zero_is_none = !rows().any(|row| is_none(&row.set));
    let in_set = |set: &str| !(is_none(set) || zero_is_none && set.parse() == Ok(0.0));
    let collect_method = |method: Text| {
        let mut dropped = dropped.clone();
        let method_loci = loci.iter_mut().filter_map(|LocusRows { study, locus, rows }| {
            let rows: Vec<_> = rows.extract_if(.., |(_, row)| row.method == method).collect();
            (!rows.is_empty()).then(|| LocusRows {
                study: study.clone(),
                locus: locus.clone(),
                rows,
            })
        });
        let loci = method_loci.map(|rows| build_pip_locus(rows, in_set, &mut dropped)).collect();
        PublishedLoci { loci, dropped, description: description.clone() }
    };
    Ok(methods.into_iter().map(collect_method).collect())
}

fn build_pip_locus(
    rows: LocusRows<ParsedPipRow>,
    in_set: impl Fn(&str) -> bool,
    dropped: &mut Tally,
) -> PipLocus {
    let mut locus = PipLocus { study: rows.study, locus: rows.locus, ..PipLocus::default() };
    let mut indices = FxHashMap::default();
    for (variant, ParsedPipRow { pip, effect, set, purity, .. }) in rows.rows {
        let index = *indices.entry(get_identity_key(&variant)).or_insert(locus.pip.len());
        let mut is_new = index == locus.pip.len();
        if in_set(&set) {
            let set_index =
                locus.sets.iter().position(|existing| existing.name == set).unwrap_or_else(|| {
                    locus.sets.push(PublishedSet {
                        name: set.into(),
                        variants: Vec::new(),
                        purity,
                    });
                    locus.sets.len() - 1
                });
            is_new = is_new || !locus.sets[set_index].variants.contains(&index);
            locus.sets[set_index].variants.extend(is_new.then_some(index));
        }
        if !is_new {
            let reason = if locus.pip[index] == pip {
                DropReason::Duplicate
            } else {
                DropReason::ConflictingPip
            };
            dropped
                .add(reason, || format!("{} {}", variant.label(), locus.locus).trim_end().into());
        }
        match locus.pip.get_mut(index) {
            Some(existing) => *existing = existing.max(pip),
            None => {
                locus.pip.push(pip);
                locus.effects.push(effect);
                locus.variants.push(variant);
            }
        }
    }
    locus
}

/// The columns `prefix1`, `prefix2` and so on.
pub(crate) fn find_numbered_columns(table: &Table, prefix: &str) -> Vec<usize> {
    (1..).map_while(|number| table.find_column(&[&format!("{prefix}{number}")])).collect()
}

/// FINEMAP's `.cred`: for each signal, a column of variants and one of their probabilities.
fn read_cred(table: Table) -> Result<PublishedLoci<PipLocus>> {
    let pairs: Vec<_> = find_numbered_columns(&table, "cred")
        .into_iter()
        .zip(find_numbered_columns(&table, "prob"))
        .collect();
    let description = Description {
        layout: Some(Layout::FinemapCred),
        storage: table.describe_storage(),
        ..Description::default()
    };
    let requested: Vec<usize> = pairs.iter().flat_map(|&(id, alpha)| [id, alpha]).collect();
    let rows = table.map_rows(&requested, |row| {
        let members =
            pairs.iter().enumerate().filter(|(_, (id, _))| row.non_missing_text(*id).is_some());
        let member = |(set, &(id, alpha)): (usize, &(usize, usize))| match row.number(alpha)? {
            value if (0.0..=1.0).contains(&value) => Ok((set, Text::from(row.text(id)), value)),
            _ => Err(row.error(alpha, "is not a probability between 0 and 1")),
        };
        members.map(member).collect::<Result<Vec<_>>>()
    })?;
    let set = |number: usize| PublishedSet {
        name: format!("cred{number}"),
        variants: Vec::new(),
        purity: f64::NAN,
    };
    let mut locus = PipLocus { sets: (1..=pairs.len()).map(set).collect(), ..PipLocus::default() };
    let mut indices = FxHashMap::default();
    for (set, id, alpha) in rows.into_iter().flatten() {
        let index = *indices.entry(id).or_insert_with_key(|id| {
            locus.variants.push(parse_variant_id(id));
            locus.pip.push(0.0);
            locus.effects.push([f64::NAN; 2]);
            locus.pip.len() - 1
        });
        locus.pip[index] += (1.0 - locus.pip[index]) * alpha;
        locus.sets[set].variants.push(index);
    }
    Ok(PublishedLoci { loci: vec![locus], dropped: Tally::default(), description })
}

/// Reads a table with the columns `lbf_variable1`, `lbf_variable2` and so on.
pub fn read_lbf_variable(path: &Path, map: &ColumnMap) -> Result<PublishedLoci<LbfLocus>> {
    let table = Table::open(path)?;
    let effects = find_numbered_columns(&table, "lbf_variable");
    if effects.is_empty() {
        table.require_column(&["lbf_variable1"])?;
    }
    let mut columns = ColumnIndices::new(&table, map)?;
    columns.retain_fields(&table, &[])?;
    let PublishedLoci { loci, mut dropped, description } =
        read_grouped(table, &columns, &effects, |row| {
            let values = effects.iter().map(|&column| row.number_or_nan(column));
            let values = values.collect::<Result<Vec<f64>>>()?;
            Ok(if values[0].is_finite() {
                Ok(values)
            } else {
                Err((DropReason::MissingBayesFactor, effects[0]))
            })
        })?;
    let loci =
        loci.into_iter().map(|rows| build_lbf_locus(rows, effects.len(), &mut dropped)).collect();
    Ok(PublishedLoci { loci, dropped, description })
}

fn build_lbf_locus(
    LocusRows { study, locus, rows }: LocusRows<Vec<f64>>,
    n_effects: usize,
    dropped: &mut Tally,
) -> LbfLocus {
    // A locus fitted with fewer effects than the table has columns leaves the rest missing.
    let effects: Vec<usize> =
        (0..n_effects).filter(|&index| rows.iter().any(|row| row.1[index].is_finite())).collect();
    let mut duplicates = FxHashMap::<Variant, Vec<usize>>::default();
    for (index, (variant, _)) in rows.iter().enumerate() {
        duplicates.entry(get_identity_key(variant)).or_default().push(index);
    }
    let (mut variants, mut lbf) = (Vec::new(), vec![Vec::new(); effects.len()]);
    for (index, (variant, values)) in rows.iter().enumerate() {
        let duplicates = &duplicates[&get_identity_key(variant)];
        let differs = |&duplicate: &usize| {
            effects.iter().any(|&effect| rows[duplicate].1[effect] != values[effect])
        };
        let reason = match () {
            () if effects.iter().any(|&effect| !values[effect].is_finite()) => {
                DropReason::MissingBayesFactor
            }
            () if duplicates.iter().any(differs) => DropReason::ConflictingBayesFactors,
            () if duplicates[0] != index => DropReason::Duplicate,
            () => {
                variants.push(variant.clone());
                for (column, &effect) in lbf.iter_mut().zip(&effects) {
                    column.push(values[effect]);
                }
                continue;
            }
        };
        dropped.add(reason, || format!("{} {locus}", variant.label()).trim_end().into());
    }
    LbfLocus { study, locus, variants, lbf }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    fn describe_pips(text: &str) -> Vec<String> {
        let describe = |locus: &PipLocus| {
            let sets: Vec<_> = locus.sets.iter().map(|set| &set.variants).collect();
            format!(
                "{}/{} {} {:?} {sets:?}",
                locus.study,
                locus.locus,
                locus.variants[0].label(),
                locus.pip
            )
        };
        read_pips(write_temp_file(text).path(), &ColumnMap::default())
            .unwrap()
            .loci
            .iter()
            .map(describe)
            .collect()
    }

    #[test]
    fn sets_are_grouped_by_locus_and_duplicates_merged() {
        let text = "molecular_trait_id cs_id variant rsid pip\n\
                    a a_L1 chr1_5_A_G rs1 0.5\nb b_L1 chr1_5_A_G rs1 1\na a_L1 chr1_5_A_G rs9 0.5\n\
                    a a_L1 chr1_6_A_G rs2 0.25\na a_L2 chr1_6_A_G rs2 0.75\n";
        assert_eq!(
            describe_pips(text),
            ["/a chr1_5_A_G [0.5, 0.75] [[0, 1], [1]]", "/b chr1_5_A_G [1.0] [[0]]"]
        );
    }

    #[test]
    fn finucane_table_yields_susie_rows_on_hg38() {
        let text = "chromosome end variant variant_hg38 allele1 allele2 method tissue gene beta_marginal pip cs_id\n\
                    chr1 5 chr1_5_A_G chr1_9_A_G_b38 A G FINEMAP Liver g 1 0.9 1\n\
                    chr1 5 chr1_5_A_G chr1_9_A_G_b38 A G SUSIE Liver g 1 0.5 1\n\
                    chr1 6 chr1_6_A_G chr1_10_A_G_b38 A G SUSIE Liver g 1 0.25 -1\n";
        assert_eq!(describe_pips(text), ["Liver/g chr1_9_A_G_b38 [0.5, 0.25] [[0]]"]);
    }

    #[test]
    fn finemap_sets_combine_into_pips() {
        let text = "# Post-Pr(# of causal SNPs is 2) = 0.7\n#log10bf 15 NA 4 NA\n\
                    index cred1 prob1 cred2 prob2\n1 rs1 0.5 rs2 0.5\n2 rs2 0.5 NA NA\n";
        assert_eq!(describe_pips(text), ["/ rs1 [0.5, 0.75] [[0, 1], [1]]"]);
    }

    #[test]
    fn bayes_factors_are_read_by_effect() {
        let text = "molecular_trait_id variant lbf_variable2 lbf_variable1 lbf_variable3\n\
                    g chr1_5_A_G 2 1 NA\ng chr1_6_A_G NA 9 NA\ng chr1_7_A_G 4 3 NA\ng chr1_7_A_G 4 3 NA\n";
        let read = read_lbf_variable(write_temp_file(text).path(), &ColumnMap::default()).unwrap();
        assert_eq!((read.loci[0].variants[1].pos, read.dropped.total()), (7, 2));
        assert_eq!(read.loci[0].lbf, [[1.0, 3.0], [2.0, 4.0]]);
    }
}
