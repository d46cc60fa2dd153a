//! The tables of a joint fit: the posteriors, `coloc.tsv` and `components.tsv`.

use locuskit_cafeh::{Diagnostics, Fit};
use locuskit_coloc::combined::JointSharing;
use locuskit_core_types::catalogue::{Catalogue, VariantSink};
use locuskit_io::output::TsvWriter;
use locuskit_results::rows::{CafehColocRow, ComponentsRow, ConvergenceRow};
use locuskit_results::{
    FitCounts, FitRecord, PosteriorWriter, Provenance, Reason, ResultsDir, Status,
};
use locuskit_runtime::RunLog;
use locuskit_signals::EdgeDiscount;
use serde::{Deserialize, Serialize};

use crate::fits::set_convergence;
use crate::{Error, Result};

/// The `p_any` above which [`SharingCounts`] counts a pair of studies.
pub const CONFIDENT_SHARING: f64 = 0.9;

/// One component in one study.
#[derive(Serialize, Deserialize)]
struct ComponentRow {
    number: usize,
    /// An index into the locus's records.
    study: usize,
    /// The lead variant's index in the catalogue.
    lead: u32,
    alpha: f64,
    activity: f64,
    effect_z: f64,
    beta: f64,
}

#[derive(Serialize, Deserialize)]
struct SharingRow {
    /// Indices into the locus's records.
    studies: [usize; 2],
    p_any: f64,
    p_top: f64,
}

/// All that is written for one locus.
#[derive(Serialize, Deserialize)]
pub(crate) struct JointRecord {
    pub(super) studies: Vec<FitRecord>,
    pairs: Vec<SharingRow>,
    components: Vec<ComponentRow>,
}

impl JointRecord {
    pub(super) fn without_fit(studies: Vec<FitRecord>) -> Self {
        Self { studies, pairs: Vec::new(), components: Vec::new() }
    }

    /// The fit's studies are the `records` whose status is ok, in order, and its variants are
    /// `indices` in the catalogue. `effect_scale(study, variant)` takes indices into the fit, and
    /// returns the beta of an effect of 1 on the z scale, or NaN.
    pub(super) fn from_fit(
        mut records: Vec<FitRecord>,
        indices: &[u32],
        fit: &Fit,
        effect_scale: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let fitted: Vec<usize> =
            (0..records.len()).filter(|&index| records[index].status == Status::Ok).collect();
        let (mut pairs, mut components) = (Vec::new(), Vec::new());
        let reason = fit.diagnostics.map_or(Reason::NoConvergence, |_| Reason::MonteCarloError);
        for (t, &study) in fitted.iter().enumerate() {
            set_convergence(&mut records[study], fit.converged, &reason);
            for (u, &other) in fitted.iter().enumerate().skip(t + 1) {
                let (p_any, p_top) = (fit.p_any[[t, u]], fit.p_top[[t, u]]);
                pairs.push(SharingRow { studies: [study, other], p_any, p_top });
            }
        }
        for (component, number) in fit.components.iter().zip(1..) {
            let lead = component.lead();
            components.extend(fitted.iter().enumerate().map(|(t, &study)| ComponentRow {
                number,
                study,
                lead: indices[lead],
                alpha: component.alpha[lead],
                activity: component.activity[t],
                effect_z: component.effect[t],
                beta: component.effect[t] * effect_scale(t, lead),
            }));
        }
        Self { studies: records, pairs, components }
    }

    /// Reduces each GWAS's PIPs, activities and sharing where they are due to a signal that may be
    /// outside the window. `discounts` has an entry for each study.
    pub(super) fn discount_edges(&mut self, discounts: &[Option<EdgeDiscount>], min_pip: f64) {
        let get_mass = |row: &ComponentRow| {
            discounts[row.study].as_ref().map_or(1.0, |discount| discount.get_mass(row.lead))
        };
        let mut by_study = vec![Vec::new(); discounts.len()];
        for row in &mut self.components {
            by_study[row.study].push([row.activity, get_mass(row)]);
            row.activity *= get_mass(row);
        }
        for pair in &mut self.pairs {
            let [first, second] = pair.studies.map(|study| &by_study[study][..]);
            let factor = EdgeDiscount::compute_sharing_factor(first, second);
            (pair.p_any, pair.p_top) = (factor * pair.p_any, factor * pair.p_top);
        }
        for (record, discount) in self.studies.iter_mut().zip(discounts) {
            if let Some(discount) = discount {
                discount.apply_to(record, min_pip);
            }
        }
    }

    pub fn iter_sharing(&self) -> impl Iterator<Item = JointSharing> {
        self.pairs.iter().map(|pair| JointSharing { studies: pair.studies, p_any: pair.p_any })
    }
}

/// The numbers of loci and of pairs of studies that share a signal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SharingCounts {
    /// Loci at which two or more studies were fitted.
    pub loci: usize,
    /// Those at which some pair has a `p_any` above [`CONFIDENT_SHARING`].
    pub loci_with_sharing: usize,
    /// Pairs of studies above it, counted at each locus.
    pub confident_pairs: usize,
}

/// The counts of a joint fit.
#[derive(Clone, Debug)]
pub struct CafehSummary {
    /// For each study.
    pub counts: Vec<FitCounts>,
    /// Between the studies.
    pub sharing: SharingCounts,
}

/// Writes the results of either joint model.
pub(super) struct CafehWriter {
    posteriors: PosteriorWriter,
    pairs: TsvWriter,
    components: TsvWriter,
    /// Created with its first row.
    convergence: Option<TsvWriter>,
    sharing: SharingCounts,
}

impl CafehWriter {
    /// Creates the tables. `scan_catalogue` passes the job's variants to its argument.
    pub fn create(
        out: &ResultsDir,
        provenance: Provenance,
        scan_catalogue: impl FnOnce(VariantSink<'_, Error>) -> Result<()>,
    ) -> Result<Self> {
        Ok(Self {
            posteriors: PosteriorWriter::create(out, provenance, scan_catalogue)?,
            pairs: out.create_tsv::<CafehColocRow>()?,
            components: out.create_tsv::<ComponentsRow>()?,
            convergence: None,
            sharing: SharingCounts::default(),
        })
    }

    /// Adds one locus to every table.
    pub fn write(&mut self, catalogue: Catalogue<'_>, record: &JointRecord) -> Result<()> {
        let JointRecord { studies: records, pairs, components } = record;
        for record in records {
            self.posteriors.write(catalogue, record)?;
        }
        for SharingRow { studies, p_any, p_top } in pairs {
            let [FitRecord { locus, study, .. }, other] = studies.map(|index| &records[index]);
            self.pairs.row(&[&locus.id, study, &other.study, p_any, p_top, &locus.name])?;
        }
        for ComponentRow { number, study, lead, alpha, activity, effect_z, beta } in components {
            let (FitRecord { locus, study, .. }, lead) = (&records[*study], &catalogue[*lead].id);
            self.components
                .row(&[&locus.id, number, study, activity, effect_z, beta, lead, alpha])?;
        }
        let confident_count = pairs.iter().filter(|pair| pair.p_any > CONFIDENT_SHARING).count();
        self.sharing.loci += usize::from(!pairs.is_empty());
        self.sharing.loci_with_sharing += usize::from(confident_count > 0);
        self.sharing.confident_pairs += confident_count;
        Ok(())
    }

    /// Adds a locus to `convergence.tsv`, if it was sampled.
    pub fn write_diagnostics(
        &mut self,
        out: &ResultsDir,
        record: &JointRecord,
        diagnostics: Option<Diagnostics>,
    ) -> Result<()> {
        let Some((diagnostics, first)) = diagnostics.zip(record.studies.first()) else {
            return Ok(());
        };
        let table =
            self.convergence.take().map_or_else(|| out.create_tsv::<ConvergenceRow>(), Ok)?;
        let Diagnostics { standard_error, r_hat, chain_count, iteration_count } = &diagnostics;
        Ok(self.convergence.insert(table).row(&[
            &first.locus.id,
            chain_count,
            iteration_count,
            standard_error,
            r_hat,
        ])?)
    }

    /// Closes the tables, and records their counts in `log`.
    pub fn finish(self, log: &mut RunLog) -> Result<CafehSummary> {
        self.pairs.finish()?;
        self.components.finish()?;
        self.convergence.map(TsvWriter::finish).transpose()?;
        let counts = self.posteriors.finish()?;
        log.set("summary", &counts);
        log.set("sharing", &self.sharing);
        Ok(CafehSummary { counts, sharing: self.sharing })
    }
}
