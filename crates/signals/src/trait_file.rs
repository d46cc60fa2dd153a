//! One input file as a list of variants and the traits measured on them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use locuskit_coloc::SparsePips;
use locuskit_coloc::evidence::SkipReason;
use locuskit_coloc::signal::{GwasSignal, VariantEffect};
use locuskit_core_types::{ChromosomeNaming, Locus, StudyKind, Variant};
use locuskit_dataset::align::VariantSource;
use locuskit_dataset::{names_effect_allele, read_statistics, record_reader_notes};
use locuskit_io::Tally;
use locuskit_io::sumstats::{Description, ReadOptions, Sumstats};
use locuskit_runtime::RunLog;
use rustc_hash::FxHashMap;

use crate::Result;

const MAX_SAMPLED_VARIANTS: usize = 100_000;

/// The traits of one table or results directory.
pub struct TraitFile {
    /// The file or directory.
    pub path: PathBuf,
    /// A variant for each of its rows.
    pub variants: FileVariants,
    /// Its traits.
    pub traits: Vec<FileTrait>,
    /// The signals of each GWAS fit, if the traits' values do not determine them.
    pub(crate) signals: Option<Vec<Vec<GwasSignal>>>,
    /// If only a region was read: the positions whose signals are far from its edges.
    pub(crate) signal_range: Option<RangeInclusive<u32>>,
    /// Whether it lists whole loci, and not only their probable causal variants.
    pub is_dense: bool,
    /// Whether the effect allele matters.
    pub needs_signs: bool,
}

/// The rows of a file.
pub enum FileVariants {
    /// Variants with their statistics.
    Table(Box<Sumstats>),
    /// Variants alone.
    List(Vec<Variant>),
}

/// One phenotype of one study.
pub struct FileTrait {
    /// Its ID is empty if the file has no column of phenotypes.
    pub locus: Locus,
    /// The study's name.
    pub study: String,
    /// The study's kind.
    pub kind: StudyKind,
    /// The file's rows that hold its variants, in ascending order.
    pub rows: Vec<u32>,
    /// Its values at those rows.
    pub values: TraitValues,
    /// By row, the effects that are known in a file without a table of statistics.
    pub(crate) effects: FxHashMap<u32, VariantEffect>,
    /// Whether it was fitted with LD that does not match its statistics.
    pub fails_ld_qc: bool,
}

/// The values at a trait's rows.
pub enum TraitValues {
    /// They are in the file's table.
    Statistics,
    /// Each signal's number, and its log Bayes factor at each row.
    Signals(Vec<(usize, Vec<f64>)>),
    /// A PIP at each row. The indices are the file's rows.
    Pips(SparsePips),
    /// It has none.
    Skipped(SkipReason),
}

impl TraitFile {
    /// Reads a table of statistics. `name` is the study's, unless the file names its studies.
    pub fn read_statistics(
        path: &Path,
        name: &str,
        options: &ReadOptions,
        log: &mut RunLog,
    ) -> Result<Self> {
        let table = read_statistics(path, options, log)?;
        log.set_input_field(path, "layout", table.description.layout);
        Ok(Self {
            needs_signs: !options.allow_ambiguous_alleles,
            ..Self::from_table(path, name, table)
        })
    }

    pub(crate) fn from_table(path: &Path, name: &str, table: Sumstats) -> Self {
        let get_key = |row: u32| (table.study(row as usize), table.phenotype(row as usize));
        let mut groups = BTreeMap::<_, Vec<u32>>::new();
        for run in Vec::from_iter(0..table.len() as u32).chunk_by(|&a, &b| get_key(a) == get_key(b))
        {
            groups.entry(get_key(run[0])).or_default().extend(run);
        }
        let traits = groups.into_iter().map(|((study, phenotype), rows)| {
            let study = study.map_or(name, |index| &table.studies()[index]);
            let locus = phenotype.map_or("", |index| &table.phenotypes()[index]);
            FileTrait::new(locus, study, rows, TraitValues::Statistics)
        });
        Self {
            path: path.into(),
            traits: traits.collect(),
            signals: None,
            signal_range: None,
            variants: FileVariants::Table(table.into()),
            needs_signs: false,
            is_dense: true,
        }
    }

    /// Variants with no traits, to align with others.
    pub fn from_variants(path: &Path, variants: Vec<Variant>, is_dense: bool) -> Self {
        let variants = FileVariants::List(variants);
        Self {
            path: path.into(),
            variants,
            traits: Vec::new(),
            signals: None,
            signal_range: None,
            is_dense,
            needs_signs: false,
        }
    }

    /// The effect of the variant in `row` on `source`, which is one of the file's traits.
    pub(crate) fn get_effect(&self, source: &FileTrait, row: u32) -> VariantEffect {
        match self.table() {
            Some(table) => get_table_effect(table, row as usize),
            None => source.effects.get(&row).copied().unwrap_or(VariantEffect::UNKNOWN),
        }
    }

    /// The statistics, if the file has them.
    pub fn table(&self) -> Option<&Sumstats> {
        match &self.variants {
            FileVariants::Table(table) => Some(table),
            FileVariants::List(_) => None,
        }
    }

    /// Gives X, Y and MT the names that they have in the earlier files of `naming`.
    pub fn rename_chromosomes(&mut self, naming: &mut ChromosomeNaming) {
        match &mut self.variants {
            FileVariants::List(variants) => naming.rename_variant_chromosomes(variants),
            FileVariants::Table(table) => {
                for renaming in naming.find_renamings(table.chromosomes()) {
                    table.rename_chrom(&renaming.from, &renaming.to);
                }
            }
        }
        for signal in self.signals.iter_mut().flatten().flatten() {
            naming.rename_chromosomes(&mut signal.candidates, |c| &mut c.variant.chrom);
            naming.rename_chromosomes(signal.window.as_mut_slice(), |window| &mut window.chrom);
        }
    }

    /// The first distinct variants, from which to diagnose a mismatch with another file.
    pub fn sample_variants(&self) -> Vec<Variant> {
        let rows = 0..self.len().min(MAX_SAMPLED_VARIANTS);
        IndexSet::<Variant>::from_iter(rows.map(|row| self.variant(row).into_owned()))
            .into_iter()
            .collect()
    }

    /// The second ID of the variant in `row`, or an empty string.
    pub fn get_alias(&self, row: u32) -> &str {
        self.table().map_or("", |table| table.alias(row as usize))
    }

    /// Whether only the rows near one locus were read.
    pub fn is_regional(&self) -> bool {
        self.signal_range.is_some()
    }

    /// Whether some trait is a phenotype of a QTL study.
    pub fn has_qtls(&self) -> bool {
        self.traits.iter().any(|file_trait| file_trait.kind == StudyKind::Qtl)
    }
}

impl FileTrait {
    /// A trait whose `locus` is empty, or is a region of a GWAS's fit, is a GWAS.
    pub(crate) fn new(locus: &str, study: &str, rows: Vec<u32>, values: TraitValues) -> Self {
        let is_fitted_region = !matches!(values, TraitValues::Statistics) && is_region_id(locus);
        let kind =
            if locus.is_empty() || is_fitted_region { StudyKind::Gwas } else { StudyKind::Qtl };
        let locus = Locus { id: locus.into(), ..Locus::default() };
        Self {
            locus,
            study: study.into(),
            kind,
            rows,
            values,
            effects: FxHashMap::default(),
            fails_ld_qc: false,
        }
    }
}

/// Whether `id` has the form `chrom:start-end`.
fn is_region_id(id: &str) -> bool {
    let range = id.split_once(':').and_then(|(_, range)| range.split_once('-'));
    range.is_some_and(|(start, end)| start.parse::<u32>().is_ok() && end.parse::<u32>().is_ok())
}

/// The effect in a row of statistics; unknown unless the table shows which allele it counts.
pub(crate) fn get_table_effect(table: &Sumstats, row: usize) -> VariantEffect {
    match names_effect_allele(table) {
        true => VariantEffect { beta: table.beta(row), z: table.z(row) },
        false => VariantEffect::UNKNOWN,
    }
}

/// Records how a table was read.
pub(crate) fn record_input(
    path: &Path,
    dropped: &Tally,
    description: &Description,
    log: &mut RunLog,
) -> Result<()> {
    log.record_input(path, dropped)?;
    log.set_input_field(path, "layout", description.layout);
    record_reader_notes(path, &description.warnings, log);
    Ok(())
}

impl VariantSource for TraitFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn len(&self) -> usize {
        match &self.variants {
            FileVariants::Table(table) => table.len(),
            FileVariants::List(variants) => variants.len(),
        }
    }

    fn variant(&self, row: usize) -> Cow<'_, Variant> {
        match &self.variants {
            FileVariants::Table(table) => Cow::Owned(table.variant(row)),
            FileVariants::List(variants) => Cow::Borrowed(&variants[row]),
        }
    }

    fn frequency(&self, row: usize) -> f64 {
        self.table().map_or(f64::NAN, |table| table.frequency(row))
    }

    fn statistics(&self) -> Option<&Sumstats> {
        self.table()
    }

    fn is_reference_known(&self) -> bool {
        self.table().is_none_or(|table| table.reference_known)
    }

    fn needs_signs(&self) -> bool {
        self.needs_signs
    }

    fn is_dense(&self) -> bool {
        self.is_dense
    }
}
