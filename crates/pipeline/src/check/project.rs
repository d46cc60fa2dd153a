//! Whether a project's samples, chromosomes, builds and alleles are consistent.

use std::path::Path;

use locuskit_annotations::GeneModels;
use locuskit_core_types::StudyKind;
use locuskit_dataset::{LoadOptions, PartitionedProject};
use locuskit_io::Count;
use locuskit_io::annotations::AnnotationKind;
use locuskit_io::project::Project;
use locuskit_runtime::RunLog;

use super::genome::inspect_annotation;
use super::{FileReport, list_distinct};
use crate::Result;
use crate::error::CheckError;

/// On one genome build, most start sites differ by less than this between releases of gene models.
const MAX_TSS_DISTANCE: u32 = 20_000;

pub(super) fn inspect(path: &Path) -> Result<FileReport> {
    let project = Project::read(path)?;
    let parts = PartitionedProject::open_whole(&project, &LoadOptions::default())?;
    let mut report = FileReport::new("a project");
    for study in parts.studies() {
        let kind = if study.kind == StudyKind::Qtl { "QTL" } else { "GWAS" };
        let data = match study.samples.len() {
            0 if study.signed => "signed statistics".into(),
            0 => "statistics without signs, for ABF alone".into(),
            samples => format!("{samples} samples with genotypes and phenotypes"),
        };
        report.add("study", format_args!("{}: {kind}, {data}", study.name));
    }
    let (mut variant_count, mut chroms) = (0, Vec::new());
    parts.scan_catalogue::<crate::Error>(&mut |chunk| {
        variant_count += chunk.len();
        chroms.extend(chunk.iter().filter(|v| v.has_position()).map(|v| v.chrom.clone()));
        chroms.dedup();
        Ok(())
    })?;
    let chroms = list_distinct(chroms.iter());
    report.add_list("loci", parts.loci().map(|locus| &locus.id));
    report.add_list("chromosomes", &chroms);
    report.add("variants", variant_count);
    for (file, outcomes) in parts.log().get_counts("alleles") {
        let counts =
            outcomes.0.iter().map(|(reason, Count { count, .. })| format!("{count} {reason}"));
        let counts: Vec<_> = counts.collect();
        if !counts.is_empty() {
            report.add("alleles", format_args!("{file}: {}", counts.join("; ")));
        }
    }
    if let Some(genes) = &project.genes {
        compare_genes(genes, &parts, &mut report)?;
    }
    for file in &project.annotations {
        let (_, track_chroms) = inspect_annotation(file, AnnotationKind::from_path(file)?)?;
        if !track_chroms.is_empty()
            && !chroms.is_empty()
            && !track_chroms.iter().any(|chrom| chroms.contains(&chrom))
        {
            let (file, track_chrom, locus_chrom) = (file.display(), &track_chroms[0], chroms[0]);
            report.add_note(format_args!(
                "{file} is on chromosomes such as {track_chrom}, and on none of the loci's, such as {locus_chrom}"
            ));
        }
    }
    report.add("annotations", format_args!("{} files", project.annotations.len()));
    for warning in parts.log().warnings() {
        report.add_note(warning);
    }
    Ok(report)
}

/// Counts the loci that have a gene model, and rejects models that are far from most of them.
fn compare_genes(path: &Path, parts: &PartitionedProject, report: &mut FileReport) -> Result<()> {
    let genes = GeneModels::read(Some(path), &mut RunLog::default())?;
    let matched: Vec<_> =
        parts.loci().filter_map(|locus| Some((locus, genes.find_by_name(&locus.id)?))).collect();
    report.add(
        "gene models",
        format_args!("{} of {} loci have one", matched.len(), parts.loci().count()),
    );
    let distant = Vec::from_iter(matched.iter().filter_map(|&(locus, model)| {
        let near = model.region.widened(MAX_TSS_DISTANCE);
        Some((locus, model, locus.tss.filter(|tss| !(near.start..=near.end).contains(tss))?))
    }));
    let (distant_count, gene_count) = (distant.len(), matched.len());
    if 2 * distant_count <= gene_count {
        return Ok(());
    }
    let (locus, model, phenotype_tss) = distant[0];
    let (path, gene, model_tss) = (path.into(), locus.id.clone(), model.tss);
    Err(CheckError::GeneBuild { path, distant_count, gene_count, gene, model_tss, phenotype_tss }
        .into())
}
