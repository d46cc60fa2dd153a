//! The studies of some results, and the role of each in an analysis.

use locuskit_analysis::stats::Moments;
use locuskit_core_types::StudyKind;
use locuskit_results::rows::LociRow;

use super::names::NameInterner;
use super::sources::FitInputs;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StudyRole {
    Tissue,
    Gwas,
    Excluded,
}

/// The studies of some results. The analyses call every QTL study a tissue.
#[derive(Clone, Debug, Default)]
pub struct StudyRegistry {
    pub names: NameInterner,
    roles: Vec<StudyRole>,
    /// Each study's sample sizes over its loci.
    pub sample_sizes: Vec<Moments>,
}

impl StudyRegistry {
    /// The index of the study `name`. A new one is a tissue.
    pub fn intern(&mut self, name: &str) -> usize {
        self.intern_with_role(name, StudyRole::Tissue)
    }

    /// The index of the study of `row`, whose sample size is recorded.
    pub fn intern_row(&mut self, row: &LociRow<'_>) -> usize {
        let role = if row.kind == StudyKind::Gwas { StudyRole::Gwas } else { StudyRole::Tissue };
        let index = self.intern_with_role(row.study, role);
        if let Some(n) = row.n {
            self.sample_sizes[index].add(n);
        }
        index
    }

    fn intern_with_role(&mut self, name: &str, role: StudyRole) -> usize {
        let index = self.names.intern(name);
        if index == self.roles.len() {
            self.roles.push(role);
            self.sample_sizes.push(Moments::default());
        }
        index
    }

    /// Applies the options `gwas` and `studies`.
    pub(super) fn assign_roles(&mut self, inputs: &FitInputs) -> Result<()> {
        for name in &inputs.gwas {
            self.roles[self.names.require(name)?] = StudyRole::Gwas;
        }
        let requested = inputs.studies.iter().map(|name| self.names.require(name));
        let requested = requested.collect::<Result<Vec<_>>>()?;
        for study in self.list_tissues() {
            if !requested.is_empty() && !requested.contains(&study) {
                self.roles[study] = StudyRole::Excluded;
            }
        }
        Ok(())
    }

    pub fn is_tissue(&self, study: usize) -> bool {
        self.roles[study] == StudyRole::Tissue
    }

    pub fn is_gwas(&self, study: usize) -> bool {
        self.roles[study] == StudyRole::Gwas
    }

    pub fn list_tissues(&self) -> Vec<usize> {
        (0..self.roles.len()).filter(|&study| self.is_tissue(study)).collect()
    }

    /// The tissues, of which there must be at least `required`.
    pub fn require_tissues(&self, required: usize) -> Result<Vec<usize>> {
        match self.list_tissues() {
            tissues if tissues.len() >= required => Ok(tissues),
            tissues => Err(Error::TooFewTissues { required, found: tissues.len() }),
        }
    }

    /// The GWAS, of which there must be at least one.
    pub fn require_gwas(&self) -> Result<Vec<usize>> {
        let gwas: Vec<usize> = (0..self.roles.len()).filter(|&study| self.is_gwas(study)).collect();
        if gwas.is_empty() {
            Err(Error::NoGwas { studies: self.names.to_list() })
        } else {
            Ok(gwas)
        }
    }
}
