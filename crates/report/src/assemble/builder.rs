//! A [`LocusView`] under construction.

use locuskit_results::{FitView, ResultsReader, StepReaders};

use super::locus_index::LocusIndex;
use crate::locus::{LocusView, StudyView};

/// A step that writes posteriors.
#[derive(Clone, Copy, Debug)]
pub enum FitStep {
    Finemap,
    Reweight,
    Cafeh,
}

impl FitStep {
    /// Each step and its reader, the earliest first.
    pub fn pair_with_readers(steps: &StepReaders) -> [(Self, Option<&ResultsReader>); 3] {
        [
            (Self::Finemap, steps.finemap.as_ref()),
            (Self::Reweight, steps.reweight.as_ref()),
            (Self::Cafeh, steps.cafeh.as_ref()),
        ]
    }

    /// The field of `study` that holds this step's fit.
    pub fn get_slot(self, study: &mut StudyView) -> &mut Option<FitView> {
        match self {
            Self::Finemap => &mut study.alone,
            Self::Reweight => &mut study.informed,
            Self::Cafeh => &mut study.joint,
        }
    }
}

/// The view of one locus. The tables refer to a study by its ID: its index in the [`LocusIndex`].
pub struct ViewBuilder<'a> {
    pub view: LocusView,
    pub index: &'a LocusIndex,
    pub locus_index: usize,
    /// For each study ID, the study's index in the view, if it has one.
    pub study_indices: Vec<Option<usize>>,
}

impl<'a> ViewBuilder<'a> {
    pub fn new(index: &'a LocusIndex, locus_index: usize) -> Self {
        let view = LocusView { locus: index.loci[locus_index].clone(), ..LocusView::default() };
        Self { view, index, locus_index, study_indices: vec![None; index.studies.len()] }
    }

    /// The index in the view of the study with this ID, which is appended if it is new.
    pub fn insert_study(&mut self, study_id: u32) -> usize {
        *self.study_indices[study_id as usize].get_or_insert_with(|| {
            let study = &self.index.studies[study_id as usize];
            let (name, is_trait) = (study.name.clone(), study.is_trait);
            self.view.studies.push(StudyView { name, is_trait, ..StudyView::default() });
            self.view.studies.len() - 1
        })
    }

    /// The study with this ID, which is appended if it is new.
    pub fn get_study(&mut self, study_id: u32) -> &mut StudyView {
        let index = self.insert_study(study_id);
        &mut self.view.studies[index]
    }
}
