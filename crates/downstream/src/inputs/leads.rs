//! Each gene's variant with the smallest p-value.

use std::collections::BTreeMap;
use std::path::PathBuf;

use locuskit_core_types::{StudyKind, Variant};
use locuskit_dataset::{LoadOptions, LocusData, PartitionedProject, StudyData, read_statistics};
use locuskit_io::project::Project;
use locuskit_io::sumstats::ReadOptions;
use locuskit_numeric::order::argmax;
use locuskit_results::{expand_input_paths, is_project};
use locuskit_runtime::RunLog;

use crate::{Error, Result};

/// One gene's lead eQTL in one study.
#[derive(Clone, Debug)]
pub struct LeadEqtl {
    pub study: String,
    pub gene: String,
    pub variant: Variant,
}

impl LeadEqtl {
    /// The leads of a project's QTL studies.
    pub fn find_in_project(project: &Project, log: &mut RunLog) -> Result<Vec<Self>> {
        let (parts, mut leads) =
            (PartitionedProject::open_whole(project, &LoadOptions::default())?, Vec::new());
        log.merge_step(parts.log());
        let find_locus_leads = |locus: &LocusData<'_>| {
            let lead = |study: &StudyData<'_>| {
                let variant = locus.variants[find_lead(study)?].clone();
                Some(Self { study: study.info.name.clone(), gene: locus.locus.id.clone(), variant })
            };
            let tissues = locus.studies.iter().filter(|study| study.info.kind == StudyKind::Qtl);
            Ok::<_, Error>(tissues.filter_map(lead).collect::<Vec<_>>())
        };
        parts.stream_loci("Finding lead eQTLs", find_locus_leads, |_, locus_leads| {
            leads.extend(locus_leads);
            Ok(())
        })?;
        Ok(leads)
    }
}

/// The index of a study's largest |z|; the first, if several tie.
pub fn find_lead(study: &StudyData<'_>) -> Option<usize> {
    argmax(study.z.iter().map(|z| z.abs()))
}

/// The leads of a project file, or of tables of statistics, which need hold only the leads.
pub fn read_leads(paths: &[PathBuf], log: &mut RunLog) -> Result<Vec<LeadEqtl>> {
    if let [path] = paths
        && is_project(path)
    {
        return LeadEqtl::find_in_project(&Project::read(path)?, log);
    }
    let mut leads = Vec::new();
    for (path, name) in expand_input_paths(paths, true)? {
        let options = ReadOptions { allow_ambiguous_alleles: true, ..ReadOptions::default() };
        let table = read_statistics(&path, &options, log)?;
        let mut lead_rows = BTreeMap::new();
        for row in 0..table.len() {
            let lacks_genes = || Error::NoGeneColumn { path: path.clone() };
            let gene = table.phenotype(row).ok_or_else(lacks_genes)?;
            let lead = lead_rows.entry((table.study(row), gene)).or_insert(row);
            if table.z(row).abs() > table.z(*lead).abs() {
                *lead = row;
            }
        }
        leads.extend(lead_rows.into_iter().map(|((study, gene), row)| LeadEqtl {
            study: study.map_or(&name, |study| &table.studies()[study]).clone(),
            gene: table.phenotypes()[gene].clone(),
            variant: table.variant(row),
        }));
    }
    Ok(leads)
}
