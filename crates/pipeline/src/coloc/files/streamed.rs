//! ABF of many QTL files against a large GWAS, a few regions at a time.

use locuskit_annotations::GeneModels;
use locuskit_core_types::ChromosomeNaming;
use locuskit_io::kind::has_phenotype_column;
use locuskit_results::ResultsDir;
use locuskit_runtime::RunLog;
use locuskit_signals::{SpooledGwas, SpooledQtls, is_large_gwas};

use super::{FileJob, NamedPath};
use crate::coloc::job::{ColocJob, ColocMethod};
use crate::coloc::partners::{JoinedFile, PartnerSide};
use crate::coloc::schedule::PairScheduler;
use crate::coloc::tables::{ColocSummary, ColocWriter};
use crate::warning::JobWarning;
use crate::{JobOutput, Result};

/// The index of a side that has only GWAS, the first of them large, if the other has several files
/// of QTLs.
pub fn find_gwas_side(job: &ColocJob, sides: &[Vec<NamedPath>; 2]) -> Result<Option<usize>> {
    for (gwas, qtl) in [(1, 0), (0, 1)] {
        let ([(first, _), others @ ..], [(first_qtl, _), _, ..]) =
            (&sides[gwas][..], &sides[qtl][..])
        else {
            continue;
        };
        let columns = &job.sides[gwas].parse_columns()?;
        if is_large_gwas(first, columns)?
            && others
                .iter()
                .all(|(path, _)| matches!(has_phenotype_column(path, columns), Ok(false)))
            && has_phenotype_column(first_qtl, &job.sides[qtl].parse_columns()?)?
        {
            return Ok(Some(gwas));
        }
    }
    Ok(None)
}

pub fn compare_files(
    file_job: &FileJob<'_>,
    sides: &[Vec<NamedPath>; 2],
    gwas_side: usize,
    out: ResultsDir,
) -> Result<JobOutput<ColocSummary>> {
    let FileJob { job, options, .. } = *file_job;
    let (qtl_side, mut log, naming) =
        (1 - gwas_side, options.start_log(), &mut ChromosomeNaming::default());
    let genes = GeneModels::read(job.settings.genes.as_deref(), &mut log)?;
    naming.find_renamings(genes.iter().map(|gene| gene.region.chrom.as_str()));
    let qtl_context = file_job.create_context((qtl_side, true), &genes, &mut log)?;
    let gwas_context = file_job.create_context((gwas_side, false), &genes, &mut log)?;
    let (columns, description) = (job.sides[gwas_side].parse_columns()?, &gwas_context.description);
    let gwas =
        SpooledGwas::read(&sides[gwas_side], &columns, description, naming, (&out, &mut log))?;
    let selection = (!job.settings.all_regions).then_some(&gwas.signals);
    if selection.is_some() {
        log.warn(JobWarning::SignalRegionsOnly { signal_count: gwas.count_signals() });
    }
    let writer = ColocWriter::create(&out, ColocMethod::Abf, false)?;
    let mut scheduler =
        PairScheduler::new(&gwas.signals, file_job.create_comparer()?, options, writer);
    let (columns, description) = (job.sides[qtl_side].parse_columns()?, &qtl_context.description);
    for (path, number) in sides[qtl_side].iter().zip(1..) {
        let qtls =
            SpooledQtls::read(path, &columns, selection, description, naming, (&out, &mut log))?;
        let journal = file_job.open_journal(number, &log, &out)?;
        for batch in &qtls.batches {
            let files = gwas.select(Some(&batch.regions))?;
            if !files.is_empty() {
                // The GWAS's rows would otherwise be counted once for each QTL file.
                let partners =
                    PartnerSide::new(files, &gwas.signals, &gwas_context, &mut RunLog::default())?;
                let joined = JoinedFile::new(qtls.select(batch)?, &partners, &mut log)?;
                scheduler.compare_file(&partners, &joined, &qtl_context, &journal, &mut log)?;
            }
        }
    }
    scheduler.check_requested_loci()?;
    for summary in &gwas.summaries {
        scheduler.writer.write_trait(summary, &[])?;
    }
    for prior in qtl_context.prior.iter().chain(&gwas_context.prior) {
        prior.record_coverage(&mut log, &out)?;
    }
    scheduler.writer.commit((&gwas.signals, options), None, log, out)
}
