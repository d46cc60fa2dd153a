//! What a locus's figures show: which studies, around which variant, and how wide.

use std::ops::Range;

use locuskit_numeric::order::argmax;

use super::{AssociationView, LeadView, LocusView, StudyView, TraitFinding};
use crate::axes::compute_extent;
use crate::numbers::format_integer;

/// The maximum number of studies that are stacked, unless they are requested.
const MAX_DEFAULT_STUDIES: usize = 4;
/// The score from which a signal is likely to be shared, and a figure is centred on it.
pub const LIKELY_SCORE: f64 = 0.5;
/// The minimum number of bases that are shown.
const MIN_WINDOW_BASES: f64 = 200_000.0;
/// The −log₁₀ p from which a figure zooms in on a peak.
const MIN_PEAK_LOG_P: f32 = 5.0;

/// What a figure is requested to show. The rest is chosen from the results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Framing {
    /// The studies' names, from the top down.
    pub studies: Vec<String>,
    /// The bases on each side of the lead variant.
    pub window: Option<u32>,
}

/// A locus, with the choices that all its figures share.
#[derive(Clone, Debug)]
pub struct Focus<'a> {
    pub(crate) view: &'a LocusView,
    /// The indices of the studies that are shown.
    pub(crate) shown: Vec<usize>,
    pub(crate) lead: Option<&'a LeadView>,
    /// The range of x that is shown.
    pub(crate) range: Range<f64>,
}

impl LocusView {
    /// Chooses what to show. Names in `framing` that match no study are ignored.
    pub fn focus(&self, framing: &Framing) -> Focus<'_> {
        let find_study = |name: &String| self.studies.iter().position(|study| study.name == *name);
        let shown = match framing.studies.is_empty() {
            true => self.select_default_studies(),
            false => framing.studies.iter().filter_map(find_study).collect(),
        };
        let mut focus = Focus { view: self, shown, lead: None, range: 0.0..1.0 };
        focus.lead = focus.choose_lead();
        focus.range = focus.choose_range(framing.window);
        focus
    }

    /// The best trait and its partners, other shared traits, then the strongest; traits on top.
    fn select_default_studies(&self) -> Vec<usize> {
        let likely =
            || self.findings.iter().filter(|finding| finding.evidence.score >= LIKELY_SCORE);
        let strength = |&index: &usize| {
            let study = &self.studies[index];
            let sets = study.get_primary_fit().map_or(0, |fit| fit.sets.len());
            study.associations.as_ref().map_or(sets as f64, AssociationView::get_peak)
        };
        let mut by_strength: Vec<usize> = (0..self.studies.len()).collect();
        by_strength.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        let first_of_kind =
            |is_trait| by_strength.iter().find(|&&index| self.studies[index].is_trait == is_trait);
        let candidates =
            (likely().take(2).flat_map(|finding| [&finding.study, &finding.partners[0]]))
                .chain(likely().flat_map(|finding| &finding.partners))
                .chain(self.findings.first().map(|finding| &finding.study))
                .chain([true, false].into_iter().filter_map(first_of_kind))
                .chain(&by_strength);
        let mut shown = Vec::new();
        for &index in candidates {
            if shown.len() < MAX_DEFAULT_STUDIES && !shown.contains(&index) {
                shown.push(index);
            }
        }
        shown.sort_by_key(|&index| !self.studies[index].is_trait);
        shown
    }

    /// The ID of the plotted variant at `index`, if it is a lead, a top variant, or the only member
    /// of a credible set at its x.
    pub(crate) fn find_id(&self, index: usize) -> Option<&str> {
        let tops = self.studies.iter().filter_map(|study| Some(&study.associations.as_ref()?.top));
        let mut named = self.leads.iter().map(|lead| &lead.variant).chain(tops);
        let is_unique = self.x[index.saturating_sub(1)..self.x.len().min(index + 2)]
            .array_windows()
            .all(|[a, b]| a != b);
        let found = named.find(|variant| variant.index == index).map(|variant| variant.id.as_str());
        found.or_else(|| self.fit_variants.find_id(self.x[index]).filter(|_| is_unique))
    }

    /// `x` as a position on the locus's chromosome, or as a variant's number.
    pub(crate) fn format_position(&self, x: u32) -> String {
        let x = format_integer(x as usize);
        match &self.locus.window {
            _ if !self.has_positions => format!("variant {x}"),
            Some(window) => format!("chr{}:{x}", window.chrom.canonical_name()),
            None => format!("position {x}"),
        }
    }

    /// The x of the variant with this ID, if it is a lead, a top variant or in a credible set.
    pub(crate) fn find_x(&self, id: &str) -> Option<u32> {
        let fits =
            self.studies.iter().flat_map(|study| [&study.alone, &study.informed, &study.joint]);
        let members = fits.flatten().flat_map(|fit| &fit.sets).flat_map(|set| &set.members);
        let mut members = members.map(|member| &self.fit_variants[member]);
        let tops = self.studies.iter().filter_map(|study| Some(&study.associations.as_ref()?.top));
        let mut plotted = self.leads.iter().map(|lead| &lead.variant).chain(tops);
        let found = plotted.find(|variant| variant.id == id).map(|variant| self.x[variant.index]);
        found.or_else(|| members.find(|member| member.id == id).map(|member| member.x))
    }
}

impl<'a> Focus<'a> {
    pub(crate) fn iter_studies(&self) -> impl Iterator<Item = &'a StudyView> + Clone {
        let view = self.view;
        self.shown.iter().map(move |&index| &view.studies[index])
    }

    pub(crate) fn iter_associations(
        &self,
    ) -> impl Iterator<Item = (&'a StudyView, &'a AssociationView)> + Clone {
        self.iter_studies().filter_map(|study| Some((study, study.associations.as_ref()?)))
    }

    /// The likeliest shared signal of a trait that is shown.
    pub(crate) fn find_shown_finding(&self) -> Option<&'a TraitFinding> {
        let is_shown = |finding: &&TraitFinding| {
            self.shown.contains(&finding.study)
                && finding.partners.iter().any(|p| self.shown.contains(p))
        };
        self.view
            .findings
            .iter()
            .find(is_shown)
            .filter(|finding| finding.evidence.score >= LIKELY_SCORE)
    }

    pub(crate) fn get_lead_x(&self) -> Option<f64> {
        self.lead.map(|lead| self.view.x[lead.variant.index].into())
    }

    /// The stored lead that best tags the shared variant. With none, the strongest in a QTL study.
    fn choose_lead(&self) -> Option<&'a LeadView> {
        let view = self.view;
        let find_best_lead = |value: &dyn Fn(&LeadView) -> f32| {
            let lead = &view.leads[argmax(view.leads.iter().map(|lead| value(lead).max(0.0)))?];
            Some((lead, value(lead)))
        };
        let shared = self.find_shown_finding().and_then(|finding| {
            let id = finding.evidence.variant.as_ref()?;
            let x = view.find_x(id)?;
            let index = view.x.iter().position(|&other| other == x)?;
            let tagging = |lead: &LeadView| lead.r2[index] + f32::from(lead.variant.id == id);
            find_best_lead(&tagging).filter(|best| best.1 >= 0.5)
        });
        let strength = |lead: &LeadView| {
            let find_max_log_p = |is_trait| {
                let of_kind =
                    self.iter_associations().filter(|(study, _)| study.is_trait == is_trait);
                of_kind
                    .map(|(_, associations)| associations.log_p[lead.variant.index])
                    .reduce(f32::max)
            };
            match (find_max_log_p(false), find_max_log_p(true)) {
                (Some(qtl), Some(other)) if self.find_shown_finding().is_some() => qtl.min(other),
                // A QTL's peak ranks above a trait's, which ranks above noise.
                (Some(qtl), Some(other)) if other >= MIN_PEAK_LOG_P => {
                    qtl.max(MIN_PEAK_LOG_P - 1.0 / other)
                }
                (qtl, other) => qtl.or(other).unwrap_or(0.0),
            }
        };
        shared.or_else(|| find_best_lead(&strength)).map(|best| best.0)
    }

    /// The range of x that includes everything that can be plotted.
    pub(crate) fn compute_full_range(&self) -> Range<f64> {
        let view = self.view;
        let fit_positions = self
            .iter_studies()
            .filter_map(StudyView::get_primary_fit)
            .flat_map(|fit| &fit.pips)
            .map(|entry| view.fit_variants[entry].x);
        let window = view.locus.window.iter().filter(|_| view.has_positions && view.x.is_empty());
        let all = view
            .x
            .iter()
            .copied()
            .chain(fit_positions)
            .chain(window.flat_map(|w| [w.start, w.end]));
        let Range { start, end } = compute_extent(all.map(f64::from)).unwrap_or(0.0..1.0);
        let margin = (0.01 * (end - start)).max(1.0);
        start - margin..end + margin
    }

    fn choose_range(&self, window: Option<u32>) -> Range<f64> {
        let (view, full_range) = (self.view, self.compute_full_range());
        let sets =
            self.iter_studies().filter_map(StudyView::get_primary_fit).flat_map(|fit| &fit.sets);
        let set_positions = sets
            .flat_map(|set| set.members.iter().take(10))
            .map(|member| f64::from(view.fit_variants[member].x));
        let centre_range = |centre: f64, half: f64| {
            let width = (2.0 * half).min(full_range.end - full_range.start);
            let start = (centre - half).min(full_range.end - width).max(full_range.start);
            start..start + width
        };
        if let Some(window) = window {
            let centre = self.get_lead_x().or(set_positions.clone().next());
            return centre_range(
                centre.unwrap_or(full_range.start.midpoint(full_range.end)),
                window.max(1).into(),
            );
        }

        let mut required_x: Vec<f64> = Vec::new();
        for (study, associations) in self
            .iter_associations()
            .filter(|(_, associations)| associations.get_peak() >= MIN_PEAK_LOG_P.into())
        {
            // If a signal is shared, a trait's other peaks get a note, and do not widen the range.
            if self.find_shown_finding().is_none() || !study.is_trait {
                let high = view
                    .x
                    .iter()
                    .zip(&associations.log_p)
                    .filter(|(_, y)| f64::from(**y) >= 0.7 * associations.get_peak());
                required_x.extend(high.map(|(&x, _)| f64::from(x)));
                let sets = study.get_primary_fit().into_iter().flat_map(|fit| &fit.sets);
                required_x.extend(
                    sets.filter_map(|set| set.members.first())
                        .map(|m| f64::from(view.fit_variants[m].x)),
                );
            }
        }
        if view.x.is_empty() {
            required_x.extend(set_positions);
        }
        if required_x.is_empty() || !view.has_positions {
            return full_range;
        }
        if let Some(lead) = self.lead {
            let linked = view.x.iter().zip(&lead.r2).filter(|(_, r2)| **r2 >= 0.6);
            required_x.extend(linked.map(|(&x, _)| f64::from(x)));
        }
        required_x.extend(view.locus.tss.map(f64::from).into_iter().chain(self.get_lead_x()));
        let Range { start, end } = compute_extent(required_x).unwrap_or(full_range.clone());
        centre_range(start.midpoint(end), (0.7 * (end - start)).max(MIN_WINDOW_BASES / 2.0))
    }
}
