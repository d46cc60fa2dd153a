//! Cell-type interaction QTLs (Arvanitis et al. 2022, Figure 2D).

mod design;

use std::path::{Path, PathBuf};

use locuskit_analysis::stats::{Counts, Finding, Moments, adjust_benjamini_hochberg};
use locuskit_core_types::{Region, normalize_gene_id};
use locuskit_features::VariantIndex;
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::project::{Project, StudySpec};
use locuskit_io::{Tally, phenotypes, serialize_paths};
use locuskit_runtime::ordered::map_all;
use rustc_hash::FxHashMap;

use self::design::InteractionDesign;
use crate::inputs::{ColocTable, LeadEqtl, NameInterner, read_leads};
use crate::{Analysis, AnalysisOutput, Error, Result};

/// A gene colocalizes if H4 is above this, and does not if H3 is.
const DECISIVE_POSTERIOR: f32 = 0.9;
const FALSE_DISCOVERY_RATES: [f64; 4] = [0.01, 0.05, 0.1, 0.2];

/// Whether the effect of each gene's lead eQTL changes with a cell type's proportion, and whether
/// genes at which it does fail to colocalize between cohorts.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Interaction {
    /// A project file with phenotypes.
    #[serde(serialize_with = "serialize_paths")]
    pub project: PathBuf,
    /// The study, where the project has several with phenotypes.
    pub study: Option<String>,
    /// Each sample's proportion of each cell type.
    #[serde(serialize_with = "serialize_paths")]
    pub proportions: PathBuf,
    /// The cell type; by default the most abundant.
    pub cell_type: Option<String>,
    /// A table of the lead eQTLs; by default they are found.
    #[serde(serialize_with = "serialize_paths")]
    pub leads: Option<PathBuf>,
    /// Leads with a lower minor allele frequency are not tested, since a few carriers would
    /// dominate the test.
    pub min_maf: f64,
    /// COLOC's results for the study and another cohort.
    #[serde(serialize_with = "serialize_paths")]
    pub coloc: Option<PathBuf>,
    /// That cohort, where the results have several.
    pub against: Option<String>,
}

impl Analysis for Interaction {
    const NAME: &str = "interaction";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let mut project = Project::read(&self.project)?;
        project.studies.retain(|study| study.phenotypes.is_some());
        let names: NameInterner = project.studies.iter().map(|study| &study.name).collect();
        let study = match (&self.study, names.len()) {
            (_, 0) => return Err(Error::NoPhenotypes { project: self.project.clone() }),
            (Some(name), _) => project.studies.swap_remove(names.require(name)?),
            (None, 1) => project.studies.swap_remove(0),
            (None, _) => {
                return Err(Error::StudyRequired { studies: names.to_list() });
            }
        };
        project.studies = vec![study];
        let coloc = self
            .coloc
            .as_ref()
            .map(|path| self.read_coloc_calls(path, &project.studies[0], output))
            .transpose()?;
        let (cell_type, tested) = self.test_genes(&project, output)?;

        let question = output.add_question(
            "interaction",
            format!("The lead eQTL's effect, for each unit of {cell_type}"),
        );
        for (lead, finding) in &tested {
            question.add(&lead.gene, &lead.variant.label(), Some(*finding));
        }
        let Some(is_distinct) = coloc else { return Ok(()) };
        let log_q_values = adjust_benjamini_hochberg(&Vec::from_iter(
            tested.iter().map(|(_, finding)| finding.log_p),
        ));
        let question = output.add_question(
            "not_colocalizing",
            "Having an interaction, H3 above 0.9 against H4 above 0.9",
        );
        for max_fdr in FALSE_DISCOVERY_RATES {
            let mut groups = [(0, 0); 2];
            for ((lead, _), log_q) in tested.iter().zip(&log_q_values) {
                let Some(&is_distinct) = is_distinct.get(normalize_gene_id(&lead.gene)) else {
                    continue;
                };
                let (hits, genes) = &mut groups[usize::from(!is_distinct)];
                (*hits, *genes) = (*hits + u64::from(log_q.exp() < max_fdr), *genes + 1);
            }
            question.add("", &format!("FDR {max_fdr}"), Counts::independent(groups).odds_ratio());
        }
        Ok(())
    }
}

impl Interaction {
    /// The cell type, and each gene's test. The project has just the one study.
    fn test_genes(
        &self,
        project: &Project,
        output: &mut AnalysisOutput,
    ) -> Result<(String, Vec<(LeadEqtl, Finding)>)> {
        let (study, log) = (&project.studies[0], &mut output.log);
        let files =
            study.phenotypes.as_ref().zip(study.genotypes.as_ref().or(project.genotypes.as_ref()));
        let (phenotype_path, genotype_path) =
            files.ok_or_else(|| Error::NoGenotypes { study: study.name.clone() })?;
        let (expression, source) =
            (phenotypes::read(phenotype_path)?, GenotypeSource::open(genotype_path)?);
        let cells = (self.proportions.as_path(), self.cell_type.as_deref());
        let design =
            InteractionDesign::new(study, [&expression.samples, source.samples()], cells, log)?;
        let mut leads = match &self.leads {
            Some(path) => read_leads(std::slice::from_ref(path), log)?,
            None => LeadEqtl::find_in_project(project, log)?,
        };
        if leads.iter().any(|lead| lead.study != leads[0].study) {
            leads.retain(|lead| lead.study == study.name);
        }
        let site = |LeadEqtl { variant, .. }: &LeadEqtl| {
            variant.has_position().then(|| Region {
                chrom: variant.chrom.clone(),
                start: variant.pos,
                end: variant.pos,
            })
        };
        let cohort = source.read(leads.iter().map(site).collect::<Option<Vec<_>>>().as_deref())?;
        let index = VariantIndex::new(&cohort.variants);
        let genes: FxHashMap<&str, &[f64]> =
            expression.records.iter().map(|r| (normalize_gene_id(&r.id), &r.values[..])).collect();

        let test = |lead: &LeadEqtl| {
            let values = genes
                .get(normalize_gene_id(&lead.gene))
                .ok_or("a lead's gene that has no expression")?;
            let (row, sign) = index.find(&lead.variant).ok_or("a lead that has no genotypes")?;
            let dosage =
                |column| f64::from(1.0 + sign * (cohort.matrix.row(row).get(column) - 1.0));
            let (y, dosages): (Vec<f64>, Vec<f64>) =
                design.columns.iter().map(|&[a, b]| (values[a], dosage(b))).unzip();
            let frequency = dosages.iter().copied().collect::<Moments>().mean() / 2.0;
            if frequency.min(1.0 - frequency) < self.min_maf {
                return Err("a gene whose lead is rarer than --min-maf");
            }
            design.test(&y, &dosages).ok_or("a gene whose model cannot be fitted")
        };
        let results = map_all(&leads, test);
        let (mut tested, mut dropped) = (Vec::new(), Tally::default());
        for (lead, result) in leads.into_iter().zip(results) {
            match result {
                Ok(finding) => tested.push((lead, finding)),
                Err(reason) => dropped.add(reason, || lead.gene),
            }
        }
        log.record_input(phenotype_path, &dropped)?;
        match dropped.0.iter().next().filter(|_| tested.is_empty()) {
            Some((reason, count)) => {
                Err(Error::NoTestableGenes { reason, example: count.first.clone() })
            }
            None => Ok((design.cell_type, tested)),
        }
    }

    /// For each gene whose H3 or H4 is decisive, whether the cohorts' signals are distinct.
    fn read_coloc_calls(
        &self,
        path: &Path,
        study: &StudySpec,
        output: &mut AnalysisOutput,
    ) -> Result<FxHashMap<String, bool>> {
        let mut table = ColocTable::read(path, &mut output.log)?;
        let against = self.against.as_ref().map(|name| table.studies.require(name)).transpose()?;
        let study_index =
            if table.studies.len() > 2 { Some(table.studies.require(&study.name)?) } else { None };
        table.pairs.retain(|pair| {
            study_index.iter().chain(&against).all(|&study| pair.studies.contains(&(study as u32)))
        });
        if table.pairs.iter().any(|pair| pair.studies != table.pairs[0].studies) {
            return Err(Error::CohortRequired {
                path: path.into(),
                studies: table.studies.to_list(),
            });
        }
        let decisive = table.pairs.iter().filter(|pair| pair.h3.max(pair.h4) > DECISIVE_POSTERIOR);
        Ok(decisive
            .map(|pair| {
                (
                    normalize_gene_id(&table.loci[pair.locus as usize]).into(),
                    pair.h3 > DECISIVE_POSTERIOR,
                )
            })
            .collect())
    }
}
