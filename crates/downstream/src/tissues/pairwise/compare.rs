//! One gene's tissues, compared by COLOC, by m-values and by the LD of their leads.

use locuskit_analysis::MetaAnalysis;
use locuskit_analysis::stats::{Moments, compute_ld_score};
use locuskit_coloc::Coloc;
use locuskit_coloc::studies::compute_bayes_factors;
use locuskit_core_types::{StudyKind, Variant};
use locuskit_dataset::regions::GENOME_WIDE_Z;
use locuskit_dataset::{LocusData, StudyData};
use locuskit_kernels::LdOrigin;
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_numeric::order::argmax;

use crate::inputs::{ColocPair, find_lead};
use crate::pairs::iter_pairs;
use crate::{Error, Result};

/// Two tissues that both have a signal. An unknown value is NaN.
#[derive(Clone, Copy, Debug)]
pub struct TissuePair {
    pub coloc: ColocPair,
    /// The smaller of their m-values at the gene's lead.
    pub m_value: f64,
    /// The r² between their leads.
    pub r2: f64,
}

/// The variant with the smallest p-value in any tissue. An unknown value is NaN.
#[derive(Clone, Debug)]
pub struct GeneLead {
    pub variant: Variant,
    /// The mean over the tissues that have the variant.
    pub mean_m_value: f64,
    pub ld_score: f64,
}

/// The comparisons at one gene.
#[derive(Clone, Debug)]
pub struct GeneComparison {
    pub id: String,
    pub pairs: Vec<TissuePair>,
    /// The gene's lead, if it is genome-wide significant.
    pub lead: Option<GeneLead>,
}

/// Compares each pair of tissues; with `against`, only the pairs that include that study.
pub fn compare_tissues(
    locus: &LocusData<'_>,
    (coloc, meta): (&Coloc, &MetaAnalysis),
    against: Option<usize>,
) -> Result<GeneComparison> {
    let studies: Vec<&StudyData<'_>> =
        locus.studies.iter().filter(|s| s.info.kind == StudyKind::Qtl).collect();
    let factors =
        compute_bayes_factors(&Vec::from_iter(studies.iter().map(|study| study.marginals())))
            .map_err(|error| Error::BayesFactors {
                locus: locus.locus.id.clone(),
                source: error.into(),
            })?;
    let leads: Vec<(usize, usize)> =
        (0..studies.len()).filter_map(|index| Some((index, find_lead(studies[index])?))).collect();
    let get_abs_z = |&(index, variant): &(usize, usize)| studies[index].z[variant].abs();
    let mut comparison =
        GeneComparison { id: locus.locus.id.clone(), pairs: Vec::new(), lead: None };
    let Some(best) = argmax(leads.iter().map(get_abs_z)).map(|index| &leads[index]) else {
        return Ok(comparison);
    };

    let (beta, se): (Vec<f64>, Vec<f64>) =
        studies.iter().map(|s| (s.beta[best.1], s.se[best.1])).unzip();
    let m_values = meta
        .clone()
        .fit(&beta, &se)
        .map_or_else(|| vec![f64::NAN; studies.len()], |fit| fit.m_values);
    // LD comes from the study with the strongest eQTL, or else from any that has some.
    let with_ld = [studies[best.0]]
        .into_iter()
        .chain(studies.iter().copied())
        .find_map(|s| s.solver_input().ok());
    let lead_correlations =
        with_ld.map(|study| study.ld.submatrix(&Vec::from_iter(leads.iter().map(|lead| lead.1))));
    let is_known = |variant: usize| with_ld.is_some_and(|study| !study.z[variant].is_nan());

    let indexed_leads: Vec<_> = leads.iter().enumerate().collect();
    for (&(i, &(a, first)), &(j, &(b, second))) in iter_pairs(&indexed_leads) {
        let study_indices = [studies[a].index, studies[b].index];
        let factor_pair = factors[a].as_ref().zip(factors[b].as_ref());
        let factor_pair =
            factor_pair.filter(|_| against.is_none_or(|study| study_indices.contains(&study)));
        // With one common variant, two signals cannot be distinguished.
        let Some(fit) =
            factor_pair.and_then(|(a, b)| coloc.fit(a, b)).filter(|fit| fit.n_variants() > 1)
        else {
            continue;
        };
        let [.., h3, h4] = fit.hypotheses().map(|h| h as f32);
        let coloc = ColocPair { locus: 0, studies: study_indices.map(|n| n as u32), h3, h4 };
        let r = lead_correlations
            .as_ref()
            .filter(|_| is_known(first) && is_known(second))
            .map(|r| r[[i, j]]);
        let m_value = if (m_values[a] + m_values[b]).is_nan() {
            f64::NAN
        } else {
            m_values[a].min(m_values[b])
        };
        comparison.pairs.extend(coloc.has_signals().then_some(TissuePair {
            coloc,
            m_value,
            r2: r.map_or(f64::NAN, |r| (r * r).into()),
        }));
    }

    let compute_ld_score = |study: ScreenedStudy<'_>| {
        let mut r = vec![0.0; study.z.len()];
        study.ld.column(best.1, &mut r);
        let n = match study.origin {
            LdOrigin::Panel { samples } => samples.map(|n| n as f64),
            _ => study.n,
        };
        compute_ld_score(study.find_typed_variants().into_iter().map(|index| r[index].into()), n)
    };
    // A weaker lead is not an eQTL, and its m-values are uninformative about sharing.
    comparison.lead = (get_abs_z(best) > GENOME_WIDE_Z).then(|| GeneLead {
        variant: locus.variants[best.1].clone(),
        mean_m_value: m_values.iter().copied().collect::<Moments>().mean(),
        ld_score: with_ld.filter(|_| is_known(best.1)).map_or(f64::NAN, compute_ld_score),
    });
    Ok(comparison)
}
