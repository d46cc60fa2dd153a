//! The methods that are compared, each with the paper's settings.

use anyhow::Result;
use locuskit_cafeh::published::{PublishedCafehParams, StudyLikelihood};
use locuskit_cafeh::{Cafeh, CafehParams, Fit, LocusStatistics, Studies};
use locuskit_coloc::{BayesFactors, Clpp, ColocParams, Outcome, SignalFactors, log_abfs};
use locuskit_core_types::Posterior;
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::{Associations, Ld, LdMatrix, LdOrigin, Study};
use locuskit_search::SearchParams;
use locuskit_susie::SusieParams;

use super::loci::NEAREST_VARIANT_COUNT;
use super::traits::SimulatedTrait;

/// The paper's p12 for COLOC.
const P12: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Our joint model, with priors learned from all the experiment's loci.
    Default,
    /// The same with `--fixed-priors`.
    FixedPriors,
    CafehG,
    CafehS,
    /// For sharing, it is followed by coloc on each pair of signals.
    Susie,
    SusieSs,
    Finemap,
    Caviar,
    Ecaviar,
    Coloc,
}

/// A method's output at one locus. Either part is empty if the method does not give it.
#[derive(Default)]
pub struct MethodOutput {
    /// For each trait.
    pub posteriors: Vec<Posterior>,
    /// For each of the [`list_trait_pairs`], the score that they share a causal variant.
    pub sharing: Vec<f64>,
}

pub fn list_trait_pairs(traits: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..traits).flat_map(move |a| (a + 1..traits).map(move |b| (a, b)))
}

impl Method {
    pub const ALL: [Self; 10] = {
        use Method::*;
        [Default, FixedPriors, CafehG, CafehS, Susie, SusieSs, Finemap, Caviar, Ecaviar, Coloc]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "Default",
            Self::FixedPriors => "Default, lone",
            Self::CafehG => "CAFEH-G",
            Self::CafehS => "CAFEH-S",
            Self::Susie => "SuSiE",
            Self::SusieSs => "SuSiE-SS",
            Self::Finemap => "FINEMAP-style",
            Self::Caviar => "CAVIAR",
            Self::Ecaviar => "eCAVIAR",
            Self::Coloc => "COLOC",
        }
    }

    /// `learned` is the default model after its first pass. The enumerations need traits of one locus.
    pub fn fit(self, traits: &[SimulatedTrait<'_>], learned: &Cafeh) -> Result<MethodOutput> {
        let studies = build_studies(traits);
        let posteriors = |posteriors| MethodOutput { posteriors, sharing: Vec::new() };
        let sharing = |score: &dyn Fn(usize, usize) -> f64| {
            list_trait_pairs(traits.len()).map(|(a, b)| score(a, b)).collect()
        };
        let joint = |fit: Fit| MethodOutput {
            sharing: sharing(&|a, b| fit.p_any[[a, b]]),
            posteriors: fit.posteriors,
        };
        let published = |evidence: &[StudyLikelihood<'_>]| {
            anyhow::Ok(PublishedCafehParams::default().fit(evidence, None)?.fit)
        };
        Ok(match self {
            Self::Default => joint(learned.fit(&Studies::new(&studies))?),
            Self::FixedPriors => joint(CafehParams::default().fit(&Studies::new(&studies))?),
            Self::CafehG => joint(published(&try_map(traits, build_genotype_evidence)?)?),
            Self::CafehS => joint(published(&try_map(traits, build_statistics_evidence)?)?),
            Self::SusieSs => posteriors(try_map(traits, |simulated_trait| {
                Ok(published(&[build_genotype_evidence(simulated_trait)?])?.posteriors.remove(0))
            })?),
            Self::Susie => {
                let susie = SusieParams::default().check()?;
                let posteriors = try_map(&studies, |study| Ok(susie.fit(study, None)?.posterior))?;
                let (signals, coloc) =
                    (try_map(&posteriors, extract_signals)?, ColocParams::per_signal().check()?);
                let sharing = sharing(&|a, b| {
                    let both =
                        signals[a].iter().flat_map(|a| signals[b].iter().map(move |b| (a, b)));
                    let fits = both.filter_map(|(a, b)| coloc.fit_signals(a, b));
                    fits.map(|fit| fit.hypotheses()[4]).fold(0.0, f64::max)
                });
                MethodOutput { posteriors, sharing }
            }
            Self::Finemap => {
                let search = SearchParams::finemap().max_causal(5);
                posteriors(try_map(&studies, |study| Ok(search.fit(study, None)?.posterior))?)
            }
            Self::Caviar => {
                posteriors(enumerate_configurations(&SearchParams::caviar(), &studies)?)
            }
            Self::Ecaviar => {
                let fits = enumerate_configurations(&SearchParams::ecaviar(), &studies)?;
                let sharing = sharing(&|a, b| {
                    let pips = fits[a].pip.iter().zip(&fits[b].pip).map(|(&a, &b)| ((), a, b));
                    Clpp::from_pips(pips).map_or(0.0, |clpp| clpp.max)
                });
                MethodOutput { sharing, ..MethodOutput::default() }
            }
            Self::Coloc => {
                let (factors, coloc) =
                    (try_map(traits, compute_abfs)?, ColocParams::default().p12(P12).check()?);
                let h4 = |a: usize, b: usize| {
                    coloc.fit(&factors[a], &factors[b]).map_or(0.0, |fit| fit.hypotheses()[4])
                };
                MethodOutput { sharing: sharing(&h4), ..MethodOutput::default() }
            }
        })
    }
}

/// The default model's first pass over one locus.
pub fn gather_statistics(traits: &[SimulatedTrait<'_>]) -> Result<LocusStatistics> {
    Ok(CafehParams::default().check()?.gather(&Studies::new(&build_studies(traits)))?)
}

fn try_map<'a, T, U>(items: &'a [T], function: impl Fn(&'a T) -> Result<U>) -> Result<Vec<U>> {
    items.iter().map(function).collect()
}

fn build_studies<'a>(traits: &'a [SimulatedTrait<'_>]) -> Vec<Study<'a>> {
    traits
        .iter()
        .map(|simulated_trait| simulated_trait.associations.study(&simulated_trait.locus.genotypes))
        .collect()
}

fn build_genotype_evidence<'a>(
    simulated_trait: &'a SimulatedTrait<'_>,
) -> Result<StudyLikelihood<'a>> {
    Ok(StudyLikelihood::from_standardised(
        &simulated_trait.associations.z,
        simulated_trait.associations.n,
        &simulated_trait.locus.genotypes,
    )?)
}

fn build_statistics_evidence<'a>(
    simulated_trait: &'a SimulatedTrait<'_>,
) -> Result<StudyLikelihood<'a>> {
    let Associations { beta, se, n, .. } = &simulated_trait.associations;
    Ok(StudyLikelihood::from_effects(
        beta,
        se,
        &vec![*n; beta.len()],
        &simulated_trait.locus.genotypes,
    )?)
}

fn compute_abfs(simulated_trait: &SimulatedTrait<'_>) -> Result<BayesFactors> {
    let Associations { z, se, variance, .. } = &simulated_trait.associations;
    let variances: Vec<f64> = se.iter().map(|se| se * se).collect();
    Ok(BayesFactors::new(log_abfs(z, &variances, Outcome::Quantitative { sd_y: variance.sqrt() })))
}

fn extract_signals(posterior: &Posterior) -> Result<Vec<SignalFactors>> {
    let factors = posterior.signals().map(|(effect, _)| BayesFactors::new(effect.lbf.clone()));
    Ok(factors.map(|factors| SignalFactors::new(factors, [])).collect())
}

/// As in the paper, a whole cis window is first restricted to the variants with |z| > 2 in some trait.
fn enumerate_configurations(
    params: &SearchParams,
    studies: &[Study<'_>],
) -> Result<Vec<Posterior>> {
    let variant_count = studies[0].z.len();
    let is_selected = |&j: &usize| {
        variant_count <= NEAREST_VARIANT_COUNT || studies.iter().any(|study| study.z[j].abs() > 2.0)
    };
    let selected: Vec<usize> = (0..variant_count).filter(is_selected).collect();
    let ld = LdMatrix::new(studies[0].ld.submatrix(&selected))?;
    try_map(studies, |study| {
        let z: Vec<f64> = selected.iter().map(|&j| study.z[j]).collect();
        let subset = ScreenedStudy::new_unchecked(Study {
            z: &z,
            n: study.n,
            ld: &ld as &dyn Ld,
            origin: LdOrigin::InSample,
        });
        let mut posterior = params.fit(&subset, None)?.posterior;
        // Only the PIPs and the sets are scored, so only they go back to the window's indices.
        let pips = std::mem::replace(&mut posterior.pip, vec![0.0; variant_count]);
        for (&j, pip) in selected.iter().zip(pips) {
            posterior.pip[j] = pip;
        }
        let sets = posterior.effects.iter_mut().filter_map(|effect| effect.set.as_mut());
        for j in sets.flat_map(|set| &mut set.variants) {
            *j = selected[*j];
        }
        Ok(posterior)
    })
}
