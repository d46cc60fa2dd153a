//! Detecting one study under two names.

use std::collections::BTreeMap;

use locuskit_kernels::are_duplicate_scores;

use crate::error::Result;
use crate::loci::{AlignedLocus, LocusMember};
use crate::part::{AlignedPart, AlignedStudy};
use crate::warning::DuplicateStudies;

/// Studies are compared at this many of a part's loci.
const MAX_COMPARED_LOCI: usize = 8;
/// Statistics are compared at about this many variants of each locus.
const COMPARED_VARIANT_COUNT: usize = 2_048;

/// What is compared of one study at one locus.
enum StudyProfile<'a> {
    /// NaN where the study lacks a variant.
    Scores(Vec<f32>),
    Phenotype {
        samples: &'a [String],
        values: Vec<f64>,
    },
}

impl<'a> StudyProfile<'a> {
    fn new(part: &'a AlignedPart, locus: &AlignedLocus, member: &LocusMember) -> Result<Self> {
        Ok(match &part.studies[member.study] {
            AlignedStudy::Individual(study) => {
                let phenotype = study.load_phenotype(member.phenotype)?;
                let values = phenotype.map(|phenotype| phenotype.values).unwrap_or_default();
                Self::Phenotype { samples: &part.infos[member.study].samples, values }
            }
            AlignedStudy::Statistics(study) => {
                let row_map = &study.phenotypes[member.phenotype];
                let get_z = |index| {
                    let row = row_map.rows[row_map.indices.binary_search(&index).ok()?];
                    Some(row.sign() * study.table.z(row.index as usize) as f32)
                };
                let indices =
                    locus.span.clone().step_by(locus.span.len() / COMPARED_VARIANT_COUNT + 1);
                Self::Scores(indices.map(|index| get_z(index).unwrap_or(f32::NAN)).collect())
            }
        })
    }

    /// `None` if the two have too little in common to tell.
    fn is_duplicate_of(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Scores(first), Self::Scores(second)) => are_duplicate_scores(first, second),
            (
                Self::Phenotype { samples, values },
                Self::Phenotype { samples: ids, values: others },
            ) => {
                let varies = values.iter().any(|&value| value != values[0]);
                varies.then(|| values == others && samples == ids)
            }
            _ => None,
        }
    }
}

/// The first two studies that are equal at every locus where they can be compared.
pub(crate) fn find_duplicate_studies(part: &AlignedPart) -> Result<Option<DuplicateStudies>> {
    let mut is_duplicate = BTreeMap::new();
    for locus in part.loci.iter().filter(|locus| locus.members.len() > 1).take(MAX_COMPARED_LOCI) {
        let profiles = locus.members.iter().map(|member| StudyProfile::new(part, locus, member));
        let profiles = profiles.collect::<Result<Vec<_>>>()?;
        for second in 0..profiles.len() {
            for first in 0..second {
                let pair = [first, second].map(|index| locus.members[index].study);
                let verdict: &mut Option<bool> = is_duplicate.entry(pair).or_default();
                if *verdict != Some(false) {
                    *verdict = profiles[first].is_duplicate_of(&profiles[second]).or(*verdict);
                }
            }
        }
    }
    let pair = is_duplicate.into_iter().find(|(_, verdict)| *verdict == Some(true));
    Ok(pair.map(|(pair, _)| DuplicateStudies(pair.map(|study| part.infos[study].name.clone()))))
}
