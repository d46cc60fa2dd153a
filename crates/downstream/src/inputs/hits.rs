//! Variants of interest: putative causal ones, or the hits of a reporter assay.

use std::path::{Path, PathBuf};

use locuskit_core_types::{Variant, normalize_gene_id};
use locuskit_features::VariantIndex;
use locuskit_io::columns::{ColumnMap, Field, normalise_column_name};
use locuskit_io::table::Table;
use locuskit_io::{Tally, consequences, features, pairs, serialize_paths};
use locuskit_results::{FineMapped, ViewContent, resolve_step_path};
use locuskit_runtime::RunLog;

use super::fits::{FitCollection, PIP_THRESHOLD};
use super::sources::FitInputs;
use crate::{AnalysisWarning, Error, Result};

/// The source of the variants of interest.
#[derive(Clone, Debug, serde::Serialize)]
pub struct HitList {
    /// Fine-mapping results; an assay's table with a p-value for each variant that it tested; or
    /// a list of variants, perhaps with genes.
    #[serde(serialize_with = "serialize_paths")]
    pub path: PathBuf,
    /// The studies of fine-mapping results to take; all of them if empty.
    pub studies: Vec<String>,
    /// The PIP that a fine-mapped variant must exceed.
    pub min_pip: f64,
    /// A list of the variants that could have been hits.
    #[serde(serialize_with = "serialize_paths")]
    pub tested: Option<PathBuf>,
    /// Predicted consequences, to exclude the coding and splice variants.
    #[serde(serialize_with = "serialize_paths")]
    pub consequences: Option<PathBuf>,
    /// The total number of hits and randomly sampled other variants; 0 keeps all.
    pub downsample: usize,
    /// The seed of that sample.
    pub seed: u64,
}

/// An index of the variants of interest.
pub struct HitIndex {
    hits: VariantIndex<Vec<Variant>>,
    /// For each hit, the keys of its genes. A hit that is listed twice has them at its first index.
    genes: Vec<Vec<String>>,
    tested: Option<VariantIndex<Vec<Variant>>>,
    coding: VariantIndex<Vec<Variant>>,
}

impl HitIndex {
    pub fn read(list: &HitList, log: &mut RunLog) -> Result<Self> {
        let path = &list.path;
        let has_column = |field: Field| {
            Table::open(path).is_ok_and(|t| t.find_column(&field.synonyms()).is_some())
        };
        let (hits, mut tested) =
            if FineMapped::is_at(&resolve_step_path(path, "finemap")?) || has_column(Field::Pip) {
                (read_fine_mapped(list, log)?, None)
            } else if has_column(Field::P) {
                read_assay(path, log)?
            } else {
                (read_list(path, log)?, None)
            };
        if hits.is_empty() {
            return Err(Error::NoHits { path: path.clone() });
        }
        if let Some(path) = &list.tested {
            tested = Some(read_list(path, log)?.into_iter().map(|(variant, _)| variant).collect());
        }
        let mut coding = Vec::new();
        if let Some(path) = &list.consequences {
            let rows = consequences::read(path)?.into_iter();
            let coding_or_splice = rows.filter(|consequence| {
                consequence.is_coding() || consequence.terms.iter().any(|t| t.starts_with("splice"))
            });
            coding.extend(coding_or_splice.map(|consequence| consequence.variant));
            log.record_input(path, &Tally::default())?;
        }
        let (variants, listed_genes): (Vec<Variant>, Vec<String>) = hits.into_iter().unzip();
        let (hits, mut genes) = (VariantIndex::new(variants), vec![Vec::new(); listed_genes.len()]);
        for (variant, gene) in
            hits.rows().iter().zip(listed_genes).filter(|(_, gene)| !gene.is_empty())
        {
            if let Some((index, _)) = hits.find(variant) {
                genes[index].push(normalize_gene_id(&gene).to_owned());
            }
        }
        Ok(Self {
            hits,
            genes,
            tested: tested.map(VariantIndex::new),
            coding: VariantIndex::new(coding),
        })
    }

    /// Whether every hit acts on a named gene.
    pub fn has_genes(&self) -> bool {
        let genes = |variant| self.hits.find(variant).map(|(index, _)| &self.genes[index]);
        self.hits.rows().iter().filter_map(genes).all(|genes| !genes.is_empty())
    }

    /// Whether `variant` is a hit, for `gene` if one is given; `None` if it is excluded.
    pub fn classify_variant(&self, variant: &Variant, gene: Option<&str>) -> Option<bool> {
        let is_for_gene = |index: usize| {
            gene.is_none_or(|gene| {
                self.genes[index].iter().any(|other| other == normalize_gene_id(gene))
            })
        };
        let is_hit = self.hits.find(variant).is_some_and(|(index, _)| is_for_gene(index));
        let was_tested =
            is_hit || self.tested.as_ref().is_none_or(|tested| tested.find(variant).is_some());
        (was_tested && self.coding.find(variant).is_none()).then_some(is_hit)
    }
}

/// A variant, and its gene, which may be empty.
type VariantWithGene = (Variant, String);

/// The variants with a high PIP. If no study is named, the QTL studies are used, or else the GWAS.
fn read_fine_mapped(list: &HitList, log: &mut RunLog) -> Result<Vec<VariantWithGene>> {
    if (list.min_pip as f32) < PIP_THRESHOLD {
        return Err(Error::HitPipTooLow { hit_pip: list.min_pip, minimum: PIP_THRESHOLD });
    }
    let pips = FitCollection::read(&FitInputs::from_path(&list.path), ViewContent::Pips, log)?;
    let named = list.studies.iter().map(|name| pips.studies.names.require(name));
    let mut studies = named.collect::<Result<Vec<_>>>()?;
    if studies.is_empty() {
        studies = pips.studies.require_tissues(1).or_else(|_| pips.studies.require_gwas())?;
    }
    let fits = pips.fits.iter().filter(|fit| studies.contains(&fit.study));
    let hits = fits.flat_map(|fit| {
        let gene = if pips.studies.is_gwas(fit.study) { "" } else { &pips.loci[fit.locus] };
        let confident = fit.view.pips.iter().filter(|entry| entry.pip > list.min_pip as f32);
        confident.map(|entry| (pips.variants[entry.variant as usize].clone(), gene.to_owned()))
    });
    Ok(hits.collect())
}

/// The variants that pass Bonferroni's correction at 0.05, and all the assayed variants.
fn read_assay(
    path: &Path,
    log: &mut RunLog,
) -> Result<(Vec<VariantWithGene>, Option<Vec<Variant>>)> {
    let table = features::read(path)?;
    log.record_input(path, &table.dropped)?;
    let is_p = |name: &String| {
        Field::P
            .synonyms()
            .iter()
            .any(|other| normalise_column_name(other) == normalise_column_name(name))
    };
    let (Some(variants), Some(column)) = (table.variants, table.names.iter().position(is_p)) else {
        return Err(Error::InvalidAssay { path: path.into() });
    };
    let p_values = table.values.column(column);
    if p_values.iter().all(|&p| p.is_nan() || p < 0.05) {
        log.warn(AnalysisWarning::AssayOfHitsOnly { path: path.into() });
        return Ok((read_list(path, log)?, None));
    }
    let threshold = 0.05 / p_values.iter().filter(|p| !p.is_nan()).count() as f32;
    let hits = variants.iter().zip(p_values).filter(|(_, p)| **p < threshold);
    Ok((hits.map(|(variant, _)| (variant.clone(), String::new())).collect(), Some(variants)))
}

fn read_list(path: &Path, log: &mut RunLog) -> Result<Vec<VariantWithGene>> {
    let mut hits = Vec::new();
    let dropped =
        pairs::scan(path, &ColumnMap::default(), Ok, |pairs::Pairs { variants, genes, rows }| {
            hits.extend(
                rows.into_iter()
                    .map(|(v, g)| (variants[v as usize].clone(), genes[g as usize].clone())),
            );
            Ok(())
        })?;
    log.record_input(path, &dropped)?;
    Ok(hits)
}
