//! Each gene's causal signals, and the studies in which they are active.

use std::fmt::NumBuffer;
use std::path::Path;

use locuskit_core_types::Variant;
use locuskit_io::columns::parse_variant_id;
use locuskit_results::rows::{CatalogueRow, ComponentsRow, LociRow};
use locuskit_results::{ResultsReader, Status, StepKind, ViewContent};
use locuskit_runtime::RunLog;
use rustc_hash::FxHashMap;

use super::fits::{FitCollection, IndexedFit};
use super::names::NameInterner;
use super::sources::{FitInputs, FitSource};
use super::studies::StudyRegistry;
use super::user_table;
use crate::{Error, InvalidRow, Result};

/// A signal is active in a study if it has at least this probability (Arvanitis et al. 2022).
const MIN_ACTIVITY: f32 = 0.5;

/// One signal in one study.
#[derive(Clone, Copy, Debug)]
struct SignalActivity {
    signal: usize,
    study: usize,
    activity: f32,
    /// Approximately its |z|; NaN where unknown.
    strength: f32,
    lead: u32,
}

/// One locus.
#[derive(Clone, Debug, Default)]
pub struct GeneSignals {
    pub id: String,
    pub symbol: Option<String>,
    pub tss: Option<u32>,
    /// The studies that were fitted. A table shows only those that have a signal.
    pub fitted: Vec<usize>,
    pub signal_count: usize,
    /// Sorted by study, and then by descending strength.
    activities: Vec<SignalActivity>,
}

/// A study's active signals at one gene, of which it has at least one.
#[derive(Clone, Debug)]
pub struct ActiveSignals {
    pub study: usize,
    /// The signals, in descending order of strength.
    pub signals: Vec<usize>,
    /// Their most probable variants, as indices in [`SignalCollection::leads`].
    pub leads: Vec<usize>,
    /// Approximately the |z| of the first; NaN where unknown.
    pub strength: f64,
}

/// When two studies count as colocalized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColocRule {
    /// They share a signal.
    Any,
    /// They have the same strongest signal.
    Top,
    /// They have the same signals.
    All,
}

impl ColocRule {
    pub const ALL: [Self; 3] = [Self::Any, Self::Top, Self::All];

    pub fn name(self) -> &'static str {
        ["any", "top", "all"][self as usize]
    }

    pub fn is_satisfied(self, a: &ActiveSignals, b: &ActiveSignals) -> bool {
        let is_shared = |signal: &usize| b.signals.contains(signal);
        match self {
            Self::Any => a.signals.iter().any(is_shared),
            Self::Top => a.signals[0] == b.signals[0],
            Self::All => a.signals.len() == b.signals.len() && a.signals.iter().all(is_shared),
        }
    }
}

impl GeneSignals {
    /// A gene with no signals.
    pub fn without_signals(id: &str, symbol: Option<String>) -> Self {
        Self { id: id.into(), symbol, ..Self::default() }
    }

    /// The active signals of each study that has any and satisfies `is_selected`.
    pub fn list_active_studies(&self, is_selected: impl Fn(usize) -> bool) -> Vec<ActiveSignals> {
        let by_study = self.activities.chunk_by(|a, b| a.study == b.study);
        let active = |members: &[SignalActivity]| {
            let active = members.iter().filter(|member| member.activity >= MIN_ACTIVITY);
            let top = active.clone().next().filter(|top| is_selected(top.study))?;
            let (signals, leads) =
                active.map(|member| (member.signal, member.lead as usize)).unzip();
            Some(ActiveSignals { study: top.study, signals, leads, strength: top.strength.into() })
        };
        by_study.filter_map(active).collect()
    }

    /// For each signal, the number of `active_studies` in which it is active.
    pub fn count_active_studies(&self, active_studies: &[ActiveSignals]) -> Vec<usize> {
        let mut counts = vec![0; self.signal_count];
        for &signal in active_studies.iter().flat_map(|active| &active.signals) {
            counts[signal] += 1;
        }
        counts
    }

    /// The probability that a signal is active in a GWAS.
    pub fn get_activity(&self, signal: usize, gwas: usize) -> f64 {
        let member = self.activities.iter().find(|m| (m.signal, m.study) == (signal, gwas));
        member.map_or(0.0, |member| member.activity.into())
    }
}

/// The signals of some results.
#[derive(Clone, Debug, Default)]
pub struct SignalCollection {
    pub studies: StudyRegistry,
    pub genes: Vec<GeneSignals>,
    pub leads: Vec<Variant>,
}

impl SignalCollection {
    /// Reads the components of joint fits, or else clusters the studies' credible sets by overlap.
    /// A gene may occur only once.
    pub fn read(inputs: &FitInputs, log: &mut RunLog) -> Result<Self> {
        let (signals, mut seen) = (Self::read_with_repeats(inputs, log)?, NameInterner::default());
        for (index, gene) in signals.genes.iter().enumerate() {
            if seen.intern(&gene.id) < index {
                return Err(Error::DuplicateJointFit { locus: gene.id.clone() });
            }
        }
        Ok(signals)
    }

    /// As [`read`](Self::read), but a gene occurs once for each joint fit that has it.
    pub fn read_with_repeats(inputs: &FitInputs, log: &mut RunLog) -> Result<Self> {
        let sources = inputs.open_sources("cafeh")?;
        let is_joint = |source: &&FitSource| match source {
            FitSource::Directory(reader) => reader.record().step == StepKind::Cafeh,
            FitSource::Table { path, .. } => {
                user_table::has_columns(path, &["component", ACTIVITY])
            }
        };
        let mut collection = Self::default();
        match sources.iter().filter(is_joint).count() {
            0 => {
                collection = Self::from_credible_sets(FitCollection::read(
                    inputs,
                    ViewContent::Strengths,
                    log,
                )?)
            }
            joint_count if joint_count == sources.len() => {
                for source in &sources {
                    let loader = ComponentLoader::new(&mut collection, inputs);
                    match source {
                        FitSource::Directory(reader) => loader.load_directory(reader, log)?,
                        FitSource::Table { path, .. } => loader.load_table(path, log)?,
                    }
                }
                collection.studies.assign_roles(inputs)?;
            }
            _ => return Err(Error::MixedInputs),
        }
        if collection.genes.iter().all(|gene| gene.activities.is_empty()) {
            return Err(Error::NoSignals);
        }
        // Where strengths are unknown they tie, and the first signal counts as the strongest.
        let weight = |member: &SignalActivity| (member.activity * member.strength).max(0.0);
        for gene in &mut collection.genes {
            gene.activities
                .sort_by(|a, b| a.study.cmp(&b.study).then(weight(b).total_cmp(&weight(a))));
            gene.fitted.sort_unstable();
        }
        Ok(collection)
    }

    /// A gene's tissues that have an active signal.
    pub fn list_active_tissues(&self, gene: &GeneSignals) -> Vec<ActiveSignals> {
        gene.list_active_studies(|study| self.studies.is_tissue(study))
    }

    fn from_credible_sets(
        FitCollection { variants, loci, studies, fits, .. }: FitCollection,
    ) -> Self {
        let by_gene = fits.chunk_by(|a, b| a.locus == b.locus);
        let genes = by_gene
            .map(|fits| GeneSignals { id: loci[fits[0].locus].into(), ..cluster_sets(fits) })
            .collect();
        Self { studies, genes, leads: variants }
    }
}

/// The synonyms of the column of activities.
const ACTIVITY: &str = "activity p_active";

/// One component in one study, from a results directory or a user's table.
struct ComponentEntry<'a> {
    locus: &'a str,
    component: &'a str,
    study: &'a str,
    variant_id: &'a str,
    activity: f64,
    effect_z: f64,
}

/// Appends the genes of one joint fit to a collection.
struct ComponentLoader<'a> {
    target: &'a mut SignalCollection,
    /// Whether `--gwas` may yet turn a study into a GWAS, whose inactive components are kept too.
    has_gwas_option: bool,
    loci: NameInterner,
    /// For each locus.
    genes: Vec<GeneSignals>,
    /// The component names of each locus.
    components: Vec<NameInterner>,
    lead_ids: NameInterner,
    /// The index in the collection of this fit's first lead.
    first_lead: usize,
}

impl<'a> ComponentLoader<'a> {
    fn new(target: &'a mut SignalCollection, inputs: &FitInputs) -> Self {
        let (loci, genes, components, lead_ids) = Default::default();
        let (has_gwas_option, first_lead) = (!inputs.gwas.is_empty(), target.leads.len());
        Self { target, has_gwas_option, loci, genes, components, lead_ids, first_lead }
    }

    /// The index of the locus with this ID, which is appended if it is new.
    fn intern_locus(&mut self, id: &str) -> usize {
        let locus = self.loci.intern(id);
        if locus == self.genes.len() {
            self.genes.push(GeneSignals::without_signals(id, None));
            self.components.push(NameInterner::default());
        }
        locus
    }

    /// Adds a row, and returns its gene and the index of its study.
    fn add_entry(
        &mut self,
        entry: ComponentEntry<'_>,
    ) -> Result<(&mut GeneSignals, usize), InvalidRow> {
        InvalidRow::check_probability("the activity", entry.activity)?;
        let (locus, study) =
            (self.intern_locus(entry.locus), self.target.studies.intern(entry.study));
        let (gene, signal) =
            (&mut self.genes[locus], self.components[locus].intern(entry.component));
        gene.signal_count = self.components[locus].len();
        let activity = entry.activity as f32;
        let may_be_gwas = self.target.studies.is_gwas(study) || self.has_gwas_option;
        if activity >= MIN_ACTIVITY || may_be_gwas && !activity.is_nan() {
            if gene.activities.iter().any(|other| (other.signal, other.study) == (signal, study)) {
                let [locus, component, study] =
                    [entry.locus, entry.component, entry.study].map(String::from);
                return Err(InvalidRow::DuplicateComponent { locus, component, study });
            }
            let lead = (self.first_lead + self.lead_ids.intern(entry.variant_id)) as u32;
            gene.activities.push(SignalActivity {
                signal,
                study,
                activity,
                strength: entry.effect_z.abs() as f32,
                lead,
            });
        }
        Ok((gene, study))
    }

    /// Moves the genes to the collection, with leads that are known only by their IDs.
    fn append_genes(&mut self) {
        self.target.genes.append(&mut self.genes);
        self.target.leads.extend(self.lead_ids.iter().map(parse_variant_id));
    }

    fn load_directory(mut self, reader: &ResultsReader, log: &mut RunLog) -> Result<()> {
        reader.scan::<LociRow>(|row| {
            if row.status == Status::Ok {
                let (locus, study) =
                    (self.intern_locus(row.locus), self.target.studies.intern_row(&row));
                let gene = &mut self.genes[locus];
                if gene.fitted.is_empty() {
                    (gene.symbol, gene.tss) = (row.gene.map(Into::into), row.tss);
                }
                gene.fitted.push(study);
            }
            Ok(())
        })?;
        reader.log_input::<LociRow>(log)?;
        let mut digits = NumBuffer::new();
        reader.scan::<ComponentsRow>(|row| {
            let ComponentsRow { locus, study, variant_id, activity, effect_z, .. } = row;
            let component = row.component.format_into(&mut digits);
            self.add_entry(ComponentEntry {
                locus,
                component,
                study,
                variant_id,
                activity,
                effect_z,
            })?;
            Ok(())
        })?;
        reader.log_input::<ComponentsRow>(log)?;
        self.append_genes();
        reader.scan::<CatalogueRow>(|row| {
            if let Some(index) = self.lead_ids.find(row.variant_id) {
                self.target.leads[self.first_lead + index] = row.to_variant();
            }
            Ok(())
        })?;
        Ok(reader.log_input::<CatalogueRow>(log)?)
    }

    fn load_table(mut self, path: &Path, log: &mut RunLog) -> Result<()> {
        let labels = [user_table::GENE, "component", user_table::TISSUE, "?variant_id variant"];
        let columns = (labels, [ACTIVITY, "?effect_z z"]);
        user_table::scan(
            path,
            columns,
            log,
            |[locus, component, study, variant_id], [activity, effect_z]| {
                let (gene, study) = self.add_entry(ComponentEntry {
                    locus,
                    component,
                    study,
                    variant_id,
                    activity,
                    effect_z,
                })?;
                if !gene.fitted.contains(&study) {
                    gene.fitted.push(study);
                }
                Ok(())
            },
        )?;
        self.append_genes();
        Ok(())
    }
}

/// Clusters the credible sets of one locus into signals. In ascending order of size, each set joins
/// the first signal whose initial set shares a variant with it and that has no set of its study. A
/// large set thus cannot link two distinct signals.
fn cluster_sets(fits: &[IndexedFit]) -> GeneSignals {
    let sets = fits.iter().flat_map(|fit| fit.view.sets.iter().map(|set| (fit.study, set)));
    let sets: Vec<_> = sets.filter(|(_, set)| !set.members.is_empty()).collect();
    let mut order: Vec<usize> = (0..sets.len()).collect();
    order.sort_by_key(|&index| sets[index].1.members.len());
    let (mut signal_of_variant, mut studies) =
        (FxHashMap::<u32, usize>::default(), Vec::<Vec<usize>>::new());
    let mut signals = vec![0; sets.len()];
    for index in order {
        let (study, set) = sets[index];
        let mut overlapping =
            set.members.iter().filter_map(|member| signal_of_variant.get(&member.variant).copied());
        signals[index] =
            overlapping.find(|&signal| !studies[signal].contains(&study)).unwrap_or_else(|| {
                studies.push(Vec::new());
                studies.len() - 1
            });
        if studies[signals[index]].is_empty() {
            for member in &set.members {
                signal_of_variant.entry(member.variant).or_insert(signals[index]);
            }
        }
        studies[signals[index]].push(study);
    }
    let members = sets.iter().zip(signals).map(|(&(study, set), signal)| SignalActivity {
        signal,
        study,
        activity: 1.0,
        strength: set.strength,
        lead: set.members[0].variant,
    });
    GeneSignals {
        tss: fits.iter().find_map(|fit| fit.tss),
        fitted: fits.iter().map(|fit| fit.study).collect(),
        signal_count: studies.len(),
        activities: members.collect(),
        ..GeneSignals::default()
    }
}
