//! The distinct credible sets of GWAS that were fitted in overlapping windows.

use std::collections::BTreeSet;

use locuskit_core_types::{Locus, Region, Text, Variant};
use locuskit_numeric::order::argmax;
use rustc_hash::FxHashMap;

use crate::SparsePips;

/// One GWAS's fit at one locus.
#[derive(Clone, Copy, Debug)]
pub struct GwasFit<'a> {
    /// The GWAS's name.
    pub study: &'a str,
    /// The locus, with the window that was fitted.
    pub locus: &'a Locus,
    /// The PIPs and credible sets.
    pub pips: &'a SparsePips,
}

/// One credible set of one GWAS.
pub(crate) struct GwasSet {
    pub gwas: Text,
    pub lead: u32,
    /// Each member's index and PIP.
    pub members: Vec<(u32, f64)>,
}

/// A variant's membership of a [`GwasSet`].
pub(crate) struct SetMembership {
    pub set_index: usize,
    pub pip: f64,
}

#[derive(Default)]
pub(crate) struct GwasSets {
    pub sets: Vec<GwasSet>,
    /// By variant index.
    pub memberships: FxHashMap<u32, Vec<SetMembership>>,
}

impl GwasSets {
    /// The indices in `fits` refer to `variants`.
    pub fn new(variants: &[Variant], fits: &[GwasFit<'_>]) -> Self {
        let find_centre = |window: &Region| window.start.midpoint(window.end);
        let centres: BTreeSet<_> = (fits.iter())
            .filter_map(|fit| fit.locus.window.as_ref().map(|window| (fit.study, window)))
            .map(|(gwas, window)| (gwas, &window.chrom, find_centre(window)))
            .collect();
        // A set at the edge of a window may only tag a signal outside it. The set is therefore
        // dropped if another window's centre is closer by at least an eighth of the width.
        let measure_centre_distance = |gwas: &str, window: &Region, pos: u32| {
            let distance = find_centre(window).abs_diff(pos);
            let Some(radius) = distance.checked_sub((window.end - window.start) / 8 + 1) else {
                return Some(distance);
            };
            let [start, end] = [pos.saturating_sub(radius), pos.saturating_add(radius)]
                .map(|pos| (gwas, &window.chrom, pos));
            centres.range(start..=end).next().is_none().then_some(distance)
        };
        let mut candidates = Vec::new();
        for &GwasFit { study, locus, pips } in fits {
            for set in &pips.sets {
                let members: Vec<_> = set.iter().filter_map(|&j| Some((j, pips.get(j)?))).collect();
                let Some(top) = argmax(members.iter().map(|&(_, pip)| pip)) else { continue };
                let (lead, _) = members[top];
                let distance = locus.window.as_ref().map_or(Some(0), |window| {
                    measure_centre_distance(study, window, variants[lead as usize].pos)
                });
                if let Some(distance) = distance {
                    candidates.push((distance, GwasSet { gwas: study.into(), lead, members }));
                }
            }
        }
        // A GWAS that is fitted in every gene's window reports each signal many times. Of sets that
        // overlap, the one closest to its window's centre is kept.
        candidates.sort_by_key(|&(distance, _)| distance);
        let mut distinct = Self::default();
        for (_, set) in candidates {
            distinct.insert_unless_overlapping(set);
        }
        distinct
    }

    fn insert_unless_overlapping(&mut self, set: GwasSet) {
        let mut overlapping =
            set.members.iter().filter_map(|(index, _)| self.memberships.get(index)).flatten();
        if overlapping.any(|other| self.sets[other.set_index].gwas == set.gwas) {
            return;
        }
        let set_index = self.sets.len();
        for &(index, pip) in &set.members {
            self.memberships.entry(index).or_default().push(SetMembership { set_index, pip });
        }
        self.sets.push(set);
    }
}
