//! Writing the HTML report.

use std::fs;
use std::path::Path;

use locuskit_annotations::AnnotationSources;
use locuskit_dataset::PartitionedProject;
use locuskit_io::InFile;
use locuskit_io::project::Project;
use locuskit_results::{Landscape, ResultsDir, StepReaders};
use locuskit_runtime::RunLog;
use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::progress::Progress;

use crate::assemble::{
    LocusAssembler, LocusIndex, REPORTED_FDR, read_ems_studies, read_qtl_studies,
};
use crate::landscape::{FeatureImportance, load_landscape, store_chain_landscape};
use crate::pages::{
    BUNDLE_SIZE, EmsStudy, IndexPage, LocusPage, PageCompressor, SiteMap, render_bundle,
    render_ems_page, render_qtl_page,
};
use crate::{Error, Result};

/// Writes the report on `results`, the directory of a chain or of one step, into the directory
/// `out`, and returns the number of loci. Genes and tracks in `sources` replace the stored ones.
pub fn write_report(results: &Path, sources: &AnnotationSources, out: &Path) -> Result<usize> {
    let steps = StepReaders::open(results)?;
    let ems_studies = read_ems_studies(steps.ems.as_ref())?;
    write_pages(&steps, &ems_studies, |index| load_landscape(&steps, &index.loci, sources), out)
}

/// The last step of a chain: stores the project's genes and most important tracks in `chain`, and
/// writes its `report` subdirectory.
pub fn write_chain_report(
    project: &Project,
    parts: &PartitionedProject,
    log: &RunLog,
    chain: &ResultsDir,
) -> Result<()> {
    let mut steps = StepReaders::open_staged(chain)?;
    steps.warnings = log.warnings().iter().map(ToString::to_string).collect();
    let ems_studies = read_ems_studies(steps.ems.as_ref())?;
    let mut importance = FeatureImportance::default();
    for (feature, share) in ems_studies.iter().flat_map(|study| &study.importance) {
        *importance.entry(feature).or_default() += share;
    }
    let landscape = store_chain_landscape(
        parts,
        &AnnotationSources::from_project(project),
        &importance,
        chain,
    )?;
    write_pages(&steps, &ems_studies, |_| Ok(landscape), &chain.file("report")).map(drop)
}

fn write_pages(
    steps: &StepReaders,
    ems_studies: &[EmsStudy],
    get_landscape: impl FnOnce(&LocusIndex) -> Result<Landscape>,
    out: &Path,
) -> Result<usize> {
    let out = ResultsDir::create(out, "report")?;
    let write_file =
        |name: &str, text: String| fs::write(out.file(name), text).in_file(&out.file(name));
    let site = SiteMap {
        has_loci: steps.iter_with_loci().next().is_some(),
        has_ems: !ems_studies.is_empty(),
        has_qtl: steps.qtl.is_some(),
        build: steps.find_build(),
    };
    if site.has_qtl {
        let name = if site.has_loci || site.has_ems { "qtl.html" } else { "index.html" };
        write_file(
            name,
            render_qtl_page(&read_qtl_studies(steps.qtl.as_ref())?, REPORTED_FDR, site),
        )?;
    }
    if site.has_ems || !(site.has_loci || site.has_qtl) {
        let name = if site.has_loci { "ems.html" } else { "index.html" };
        write_file(name, render_ems_page(ems_studies, site))?;
    }
    let index = LocusIndex::read(steps)?;
    let locus_count = index.loci.len();
    if site.has_loci {
        let landscape = get_landscape(&index)?;
        let assembler = LocusAssembler::new(steps, &index, &landscape, &out.file(""))?;
        fs::create_dir(out.file("loci")).in_file(&out.file("loci"))?;
        let progress = Progress::start("Drawing the loci", locus_count);
        let write_bundle = |&bundle_index: &usize| {
            let loci =
                bundle_index * BUNDLE_SIZE..locus_count.min((bundle_index + 1) * BUNDLE_SIZE);
            let mut compressor = PageCompressor::default();
            let views = assembler.assemble(loci)?;
            let pages = views.map(|view| Ok(LocusPage::new(&view?, &mut compressor)));
            let pages = pages.collect::<Result<Vec<_>>>()?;
            write_file(&format!("loci/{bundle_index}.js"), render_bundle(bundle_index, &pages))?;
            Ok::<_, Error>(pages)
        };
        let mut index_page = IndexPage::default();
        map_in_order(
            &Vec::from_iter(0..locus_count.div_ceil(BUNDLE_SIZE)),
            write_bundle,
            |pages| {
                progress.advance(pages.len());
                for page in pages {
                    index_page.add(page);
                }
                Ok(())
            },
        )?;
        for (gwas, ids) in LocusIndex::read_joint_signal_ids(steps)? {
            index_page.set_signal_ids(&gwas, ids);
        }
        write_file("loci/variants.js", index_page.render_variant_index())?;
        write_file("locus.html", index_page.render_viewer(site))?;
        write_file(
            "index.html",
            index_page.render(site, assembler.get_signals(), &steps.warnings),
        )?;
    }
    out.commit(&RunLog::default())?;
    Ok(locus_count)
}
