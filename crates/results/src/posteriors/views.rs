//! Reading posteriors as [`FitView`]s, which hold only what an analysis requests.

use std::ops::Range;
use std::path::Path;

use locuskit_runtime::RunLog;

use super::{check_set_number, check_tested_range, check_variant, get_run, scan_fit_runs};
use crate::rows::{CredibleSetsRow, EffectsRow, TestedRow, VariantsRow};
use crate::{CredibleSetView, Error, FitIndex, FitView, Result, ResultsReader, VariantPip};

/// What is read in addition to the credible sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewContent {
    /// The strength of each set's signal.
    Strengths,
    /// The PIPs.
    Pips,
    /// The PIPs and the tested variants.
    PipsAndTested,
}

/// What [`ResultsReader::read_views`] reads.
#[derive(Clone, Copy, Debug)]
pub struct ViewRequest<'a> {
    /// The index of the view of each locus and study.
    pub fits: &'a FitIndex,
    /// The number of rows of the catalogue.
    pub variant_count: usize,
    /// What is read in addition to the credible sets.
    pub content: ViewContent,
    /// Only PIPs above this are kept.
    pub pip_threshold: f32,
}

/// Appends `values` without spare capacity, which would add up over a million fits.
fn append_exact<T>(target: &mut Vec<T>, values: Vec<T>) {
    target.reserve_exact(values.len());
    target.extend(values);
}

fn get_set<'a>(
    view: &'a mut FitView,
    index: usize,
    path: &Path,
) -> Result<&'a mut CredibleSetView> {
    let set_count = view.sets.len();
    view.sets.get_mut(index).ok_or_else(|| Error::UnknownSet {
        path: path.into(),
        number: index + 1,
        set_count,
    })
}

impl ResultsReader {
    /// Fills `views`, which must be empty, and records in `log` the tables that were read. Their
    /// variants are rows of the catalogue.
    pub fn read_views(
        &self,
        request: ViewRequest<'_>,
        views: &mut [impl AsMut<FitView>],
        log: &mut RunLog,
    ) -> Result<()> {
        let ViewRequest { fits, variant_count, content, pip_threshold } = request;
        self.read_sets(request, views)?;
        self.log_input::<CredibleSetsRow>(log)?;
        if content == ViewContent::Strengths {
            self.read_strengths(fits, views)?;
            return self.log_input::<EffectsRow>(log);
        }

        let add_pip = |pips: &mut Vec<VariantPip>, row: VariantsRow<'_>| {
            let (variant, pip) = (check_variant(row.variant_index, variant_count)?, row.pip as f32);
            if pip > pip_threshold {
                pips.push(VariantPip { variant, pip });
            }
            Ok(())
        };
        scan_fit_runs::<VariantsRow, _>(self, fits, add_pip, |fit_index, pips| {
            append_exact(&mut views[fit_index].as_mut().pips, pips);
            Ok(())
        })?;
        self.log_input::<VariantsRow>(log)?;

        if content == ViewContent::PipsAndTested {
            let add_range = |ranges: &mut Vec<Range<u32>>, row: TestedRow<'_>| {
                ranges.push(check_tested_range(&row, variant_count)?);
                Ok(())
            };
            scan_fit_runs::<TestedRow, _>(self, fits, add_range, |fit_index, ranges| {
                append_exact(&mut views[fit_index].as_mut().tested, ranges);
                Ok(())
            })?;
            self.log_input::<TestedRow>(log)?;
        }
        Ok(())
    }

    fn read_sets(&self, request: ViewRequest<'_>, views: &mut [impl AsMut<FitView>]) -> Result<()> {
        let path = self.get_path::<CredibleSetsRow>();
        let create_set =
            |purity| CredibleSetView { members: Vec::new(), purity, strength: f32::NAN };
        let add_member = |sets: &mut Vec<(usize, CredibleSetView)>, row: CredibleSetsRow<'_>| {
            let index = check_set_number(row.set_number, "cs")?;
            let variant = check_variant(row.variant_index, request.variant_count)?;
            let set = get_run(sets, index, || create_set(row.purity as f32));
            set.members.push(VariantPip { variant, pip: row.pip as f32 });
            Ok(())
        };
        scan_fit_runs::<CredibleSetsRow, _>(self, request.fits, add_member, |fit_index, sets| {
            let view = views[fit_index].as_mut();
            for (index, set) in sets {
                if index == view.sets.len() {
                    view.sets.reserve_exact(1);
                    view.sets.push(create_set(set.purity));
                }
                append_exact(&mut get_set(view, index, &path)?.members, set.members);
            }
            Ok(())
        })
    }

    fn read_strengths(&self, fits: &FitIndex, views: &mut [impl AsMut<FitView>]) -> Result<()> {
        let path = self.get_path::<EffectsRow>();
        let add_effect = |maxima: &mut Vec<(usize, f64)>, row: EffectsRow<'_>| {
            let max_lbf = get_run(maxima, check_set_number(row.set_number, "effect")?, || f64::NAN);
            *max_lbf = max_lbf.max(row.lbf);
            Ok(())
        };
        scan_fit_runs::<EffectsRow, _>(self, fits, add_effect, |fit_index, maxima| {
            for (index, max_lbf) in maxima {
                let set = get_set(views[fit_index].as_mut(), index, &path)?;
                // A log Bayes factor is approximately z² / 2.
                set.strength = set.strength.max((2.0 * max_lbf).clamp(0.0, f64::MAX).sqrt() as f32);
            }
            Ok(())
        })
    }
}
