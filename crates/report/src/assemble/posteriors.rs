//! `likely.parquet`, `credible_sets.tsv` and `changes.tsv`: each study's PIPs and credible sets.

use locuskit_core_types::Text;
use locuskit_results::rows::{ChangesRow, CredibleSetsRow, LikelyRow};
use locuskit_results::{CredibleSetView, LocusPartition, LocusPartitioner, StepReaders};
use serde::{Deserialize, Serialize};

use super::builder::{FitStep, ViewBuilder};
use super::locus_index::LocusIndex;
use crate::Result;
use crate::locus::{FitVariant, MemberDetails, StudyView};

/// The PIP of one variant in one study.
#[derive(Serialize, Deserialize)]
struct SpooledPip {
    study_id: u32,
    pos: Option<u32>,
    variant_index: u32,
    pip: f32,
}

impl SpooledPip {
    fn get_x(&self, has_positions: bool) -> u32 {
        self.pos.filter(|_| has_positions).unwrap_or(self.variant_index.saturating_add(1))
    }
}

/// One variant of a credible set.
#[derive(Serialize, Deserialize)]
struct SpooledMember {
    variant: SpooledPip,
    id: Text,
    details: MemberDetails,
    set_number: u32,
    purity: f32,
}

struct StepPosteriors {
    step: FitStep,
    pips: LocusPartition<SpooledPip>,
    members: LocusPartition<SpooledMember>,
}

/// The posteriors of each step.
pub struct PosteriorTables {
    steps: Vec<StepPosteriors>,
    /// The IDs of the studies that `reweight` changed.
    reweighted: LocusPartition<u32>,
}

impl PosteriorTables {
    pub fn read(
        readers: &StepReaders,
        index: &LocusIndex,
        partitioner: &LocusPartitioner,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        for (step, reader) in FitStep::pair_with_readers(readers) {
            let pips = partitioner.partition::<LikelyRow, _>(reader, |row| {
                let LikelyRow { pos, variant_index, pip, .. } = row;
                let study_id = index.study_ids.require(row.study)?;
                Ok(Some(SpooledPip { study_id, pos, variant_index, pip: pip as f32 }))
            })?;
            let members = partitioner.partition::<CredibleSetsRow, _>(reader, |row| {
                let CredibleSetsRow { pos, variant_index, pip, set_number, .. } = row;
                let study_id = index.study_ids.require(row.study)?;
                let variant = SpooledPip { study_id, pos, variant_index, pip: pip as f32 };
                Ok(Some(SpooledMember {
                    variant,
                    id: row.variant_id.into(),
                    details: MemberDetails {
                        alleles: row.reference.zip(row.alt).map(|(a, b)| format!("{a}/{b}").into()),
                        effect: row.to_effect(),
                        signal: row.signal.map(Into::into),
                    },
                    set_number,
                    purity: row.purity as f32,
                }))
            })?;
            steps.push(StepPosteriors { step, pips, members });
        }
        let reweighted = partitioner
            .partition::<ChangesRow, _>(readers.reweight.as_ref(), |row| {
                index.study_ids.require(row.study).map(Some)
            })?;
        Ok(Self { steps, reweighted })
    }

    /// Adds the fits. Unless `has_positions` says otherwise, x is a position if every PIP has one.
    pub fn add_to(&self, builder: &mut ViewBuilder<'_>, has_positions: Option<bool>) -> Result<()> {
        let pips = self.steps.iter().map(|tables| tables.pips.read(builder.locus_index));
        let pips = pips.collect::<Result<Vec<_>, _>>()?;
        let has_positions =
            has_positions.unwrap_or_else(|| pips.iter().flatten().all(|row| row.pos.is_some()));
        builder.view.has_positions = has_positions;
        for (StepPosteriors { step, members, .. }, pips) in self.steps.iter().zip(pips) {
            for row in pips {
                let entry = builder.view.fit_variants.push(row.get_x(has_positions), "", row.pip);
                step.get_slot(builder.get_study(row.study_id))
                    .get_or_insert_default()
                    .pips
                    .push(entry);
            }
            let get_key = |member: &SpooledMember| (member.variant.study_id, member.set_number);
            for rows in members.read(builder.locus_index)?.chunk_by(|a, b| get_key(a) == get_key(b))
            {
                let push_member = |SpooledMember { variant, id, details, .. }: &SpooledMember| {
                    let (x, details) = (variant.get_x(has_positions), Some(details.clone().into()));
                    let member = FitVariant { x, id: id.clone(), details };
                    builder.view.fit_variants.push_variant(member, variant.pip)
                };
                let members = rows.iter().map(push_member).collect();
                let set = CredibleSetView { members, purity: rows[0].purity, strength: f32::NAN };
                step.get_slot(builder.get_study(rows[0].variant.study_id))
                    .get_or_insert_default()
                    .sets
                    .push(set);
            }
        }
        Ok(())
    }

    /// A fit that `reweight` copied unchanged has no prior, so it becomes the study's fit alone.
    pub fn relabel_unchanged_fits(&self, builder: &mut ViewBuilder<'_>) -> Result<()> {
        let reweighted = self.reweighted.read(builder.locus_index)?;
        for (study_id, index) in (0..).zip(&builder.study_indices) {
            if let Some(index) = index.filter(|_| !reweighted.contains(&study_id)) {
                let StudyView { alone, informed, .. } = &mut builder.view.studies[index];
                *alone = informed.take().or(alone.take());
            }
        }
        Ok(())
    }
}
