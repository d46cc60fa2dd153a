//! The tables of a locus.

use locuskit_results::{CredibleSetView, FitView, Reason, VariantPip};

use super::explanations::create_explanation_table;
use super::{LocusView, PairView, SIGNAL_COLUMNS, SharingEvidence, SignalView, StudyView};
use crate::table::{CellFormat, DisplayCell, DisplayColumn, DisplayTable};

/// The maximum number of pairs that are listed. Fifty studies have 1,225.
const MAX_PAIRS: usize = 100;

/// The columns of the members of a credible set.
const MEMBER_COLUMNS: [DisplayColumn; 8] = [
    DisplayColumn::new("Variant", CellFormat::Text),
    DisplayColumn::new("Position", CellFormat::Count),
    DisplayColumn::new("REF/ALT", CellFormat::Text),
    DisplayColumn::new("PIP", CellFormat::Probability),
    DisplayColumn::new("Beta", CellFormat::Number).hint("The marginal effect of ALT"),
    DisplayColumn::new("SE", CellFormat::Number),
    DisplayColumn::new("p", CellFormat::PValue),
    DisplayColumn::new("ALT frequency", CellFormat::Number),
];

/// The titles of a pair's variant, which is that of H4 unless only the joint model finds sharing.
const H4_VARIANT_COLUMNS: [DisplayColumn; 2] = [
    DisplayColumn::new("H4 variant", CellFormat::Text).hint(
        "The best of the variants that both studies have; the joint model's if H4 is under 0.5",
    ),
    DisplayColumn::new("H4 variant probability", CellFormat::Probability)
        .hint("It is too high if either study lacks the causal variant"),
];

/// The columns of a [`SharingEvidence`].
pub(crate) const EVIDENCE_COLUMNS: [DisplayColumn; 7] = [
    DisplayColumn::new("H4", CellFormat::Probability)
        .hint("The probability of one shared causal variant"),
    DisplayColumn::new("Joint model", CellFormat::Probability)
        .hint("The joint model's probability of sharing any signal: p_any"),
    DisplayColumn::new("CLPP", CellFormat::Probability)
        .hint("The largest product of the two studies' PIPs"),
    DisplayColumn::new("CLPP with prior", CellFormat::Probability)
        .hint("The same, with the QTL's PIPs under the prior"),
    DisplayColumn::new("Top variant", CellFormat::Text)
        .hint("The most probable shared variant, given colocalization"),
    DisplayColumn::new("Variant probability", CellFormat::Probability)
        .hint("That it is the causal variant, given colocalization"),
    DisplayColumn::new("Joint-model variant", CellFormat::Text)
        .hint("The joint model's most probable shared variant, where it differs from that of H4"),
];

impl SharingEvidence {
    pub(crate) fn to_cells(&self) -> [DisplayCell; 7] {
        let variant = self.variant.as_deref().into();
        [
            self.h4.into(),
            self.p_any.into(),
            self.clpp.into(),
            self.clpp_ems.into(),
            variant,
            self.variant_probability.into(),
            self.joint_variant.as_ref().map(|joint| joint.0.as_str()).into(),
        ]
    }
}

impl LocusView {
    /// The tables that have rows, with their titles.
    pub(crate) fn create_tables(&self) -> Vec<(&'static str, DisplayTable)> {
        let pairs = if self.pairs.len() > MAX_PAIRS {
            "Colocalization by method: the top pairs of studies"
        } else {
            "Colocalization by method"
        };
        let all = [
            ("Colocalization with GWAS signals", self.create_signal_table()),
            (pairs, self.create_pair_table()),
            ("Credible sets", self.create_set_table()),
            ("Explanations of the prior", create_explanation_table(&self.factors)),
            ("Studies", self.create_study_table()),
        ];
        all.into_iter().filter(|(_, table)| !table.is_empty()).collect()
    }

    fn create_signal_table(&self) -> DisplayTable {
        let names = ["GWAS", "Signal lead", "Tissue"]
            .map(|title| DisplayColumn::new(title, CellFormat::Text));
        let create_row = |signal: &SignalView| {
            let names =
                [&signal.gwas, &signal.lead, &signal.study].map(|name| name.as_str().into());
            names.into_iter().chain(signal.to_cells()).collect()
        };
        DisplayTable::new(
            [&names[..], &SIGNAL_COLUMNS].concat(),
            self.signals.iter().map(create_row).collect(),
        )
    }

    fn create_pair_table(&self) -> DisplayTable {
        let columns = [
            DisplayColumn::new("Study", CellFormat::Text),
            DisplayColumn::new("Second study", CellFormat::Text),
            DisplayColumn::new("Second locus", CellFormat::Text),
            DisplayColumn::new("H3", CellFormat::Probability)
                .hint("The probability of two distinct causal variants"),
        ];
        let top = DisplayColumn::new("Joint model, top signals", CellFormat::Probability)
            .hint("That they share the strongest signal of each: p_top");
        let row = |pair: &PairView| {
            let [first, second] =
                pair.studies.map(|index| DisplayCell::from(&*self.studies[index].name));
            let mut row = vec![first, second, pair.other_locus.as_deref().into(), pair.h3.into()];
            row.extend(pair.evidence.to_cells());
            row.insert(columns.len() + 2, pair.p_top.into());
            row
        };
        let columns = [
            &columns[..],
            &EVIDENCE_COLUMNS[..2],
            &[top],
            &EVIDENCE_COLUMNS[2..4],
            &H4_VARIANT_COLUMNS,
            &EVIDENCE_COLUMNS[6..],
        ]
        .concat();
        DisplayTable::new(columns, self.pairs.iter().take(MAX_PAIRS).map(row).collect())
    }

    fn create_set_table(&self) -> DisplayTable {
        let columns = vec![
            DisplayColumn::new("Study", CellFormat::Text),
            DisplayColumn::new("Model", CellFormat::Text),
            DisplayColumn::new("Set", CellFormat::Count),
            DisplayColumn::new("Top variant", CellFormat::Text),
            DisplayColumn::new("Position", CellFormat::Count),
            MEMBER_COLUMNS[2],
            MEMBER_COLUMNS[4],
            MEMBER_COLUMNS[6],
            DisplayColumn::new("PIP", CellFormat::Probability),
            DisplayColumn::new("PIP without prior", CellFormat::Probability)
                .hint("The same variant's PIP before the prior"),
            DisplayColumn::new("Size", CellFormat::Rows)
                .hint("Click a size to list the variants of the set")
                .with_details(&MEMBER_COLUMNS),
            DisplayColumn::new("Size without prior", CellFormat::Count)
                .hint("The size of the set before the prior"),
            DisplayColumn::new("Purity", CellFormat::Number)
                .hint("The smallest |r| between two of its variants"),
            DisplayColumn::new("GWAS signal", CellFormat::Text),
        ];
        let mut rows = Vec::new();
        for study in &self.studies {
            let primary = match &study.informed {
                Some(fit) => ("single-study, with prior", Some(fit), study.alone.as_ref()),
                None => ("single-study", study.alone.as_ref(), None),
            };
            for (name, fit, before) in [primary, ("joint", study.joint.as_ref(), None)] {
                let sets = fit.iter().flat_map(|fit| fit.sets.iter().zip(1_usize..));
                rows.extend(sets.filter_map(|(set, number)| {
                    self.create_set_row([&study.name, name], number, set, before)
                }));
            }
        }
        DisplayTable::new(columns, rows)
    }

    fn create_set_row(
        &self,
        [study, fit]: [&str; 2],
        number: usize,
        set: &CredibleSetView,
        before: Option<&FitView>,
    ) -> Option<Vec<DisplayCell>> {
        let (variants, entry) = (&self.fit_variants, set.members.first()?);
        let lead = &variants[entry];
        // The set before the prior that has the same lead, and the lead's PIP in it.
        let earlier = before.iter().flat_map(|fit| &fit.sets).find_map(|set| {
            Some((set, set.members.iter().find(|member| variants[member].id == lead.id)?.pip))
        });
        let pip_before = earlier
            .map(|(_, pip)| pip)
            .or_else(|| before.map(|fit| variants.find_pip(fit, lead.x)));
        let members =
            Vec::from_iter(set.members.iter().map(|member| self.create_member_row(member)));
        Some(vec![
            study.into(),
            fit.into(),
            number.into(),
            lead.id.as_str().into(),
            self.has_positions.then_some(lead.x as usize).into(),
            members[0][2].clone(),
            members[0][4].clone(),
            members[0][6].clone(),
            f64::from(entry.pip).into(),
            pip_before.map(f64::from).into(),
            DisplayCell::Rows(members),
            earlier.map(|(set, _)| set.members.len()).into(),
            f64::from(set.purity).into(),
            lead.details.as_ref().and_then(|details| details.signal.as_deref()).into(),
        ])
    }

    /// The cells of [`MEMBER_COLUMNS`].
    fn create_member_row(&self, entry: &VariantPip) -> Vec<DisplayCell> {
        let variant = &self.fit_variants[entry];
        let details = variant.details.as_deref();
        let effect = details.and_then(|details| details.effect);
        vec![
            variant.id.as_str().into(),
            self.has_positions.then_some(variant.x as usize).into(),
            details.and_then(|details| details.alleles.as_deref()).into(),
            f64::from(entry.pip).into(),
            effect.map(|effect| effect.beta).into(),
            effect.map(|effect| effect.se).into(),
            effect.map(|effect| -effect.log_p / std::f64::consts::LN_10).into(),
            effect.map(|effect| effect.frequency).into(),
        ]
    }

    fn create_study_table(&self) -> DisplayTable {
        let columns = vec![
            DisplayColumn::new("Study", CellFormat::Text),
            DisplayColumn::new("Variants", CellFormat::Count),
            DisplayColumn::new("Lead variant", CellFormat::Text),
            DisplayColumn::new("p", CellFormat::PValue),
            DisplayColumn::new("Sets", CellFormat::Count),
            DisplayColumn::new("LD", CellFormat::Text)
                .hint("How well the LD fits the statistics, and the mismatch from 0 to 1"),
            DisplayColumn::new("Note", CellFormat::Text),
        ];
        let row = |study: &StudyView| {
            let associations = study.associations.as_ref();
            let ld = study.ld.as_ref().map(ToString::to_string);
            vec![
                study.name.as_str().into(),
                study.variant_count.map(|count| count as usize).into(),
                associations.map(|associations| associations.top.id.as_str()).into(),
                associations.map(super::AssociationView::get_peak).into(),
                study.get_primary_fit().map(|fit| fit.sets.len()).into(),
                ld.as_deref().into(),
                study.reason.as_ref().map(Reason::as_str).into(),
            ]
        };
        DisplayTable::new(columns, self.studies.iter().map(row).collect())
    }
}
