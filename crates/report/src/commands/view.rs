//! The summary and a figure of one locus.

use std::fs;
use std::path::{Path, PathBuf};

use locuskit_annotations::AnnotationSources;
use locuskit_io::InFile;
use locuskit_results::StepReaders;

use crate::assemble::{LocusAssembler, LocusIndex};
use crate::landscape::load_landscape;
use crate::locus::Framing;
use crate::svg::{is_unedited_figure, remove_tooltips};
use crate::{Error, Figure, Result};

/// The maximum number of characters that a file name takes from the name of a locus.
const MAX_STEM_CHARS: usize = 60;

/// What to draw of a locus.
#[derive(Clone, Debug, Default)]
pub struct ViewOptions {
    /// The figure.
    pub figure: Figure,
    /// Its studies and width, where they are not chosen from the results.
    pub framing: Framing,
    /// Genes and tracks that replace the stored ones.
    pub sources: AnnotationSources,
}

/// The summary and a figure of one locus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocusReport {
    /// The gene's symbol, or else the locus's ID.
    pub name: String,
    /// The findings, the QC warnings and the tables, as plain text.
    pub summary: String,
    /// The requested figure.
    pub figure: Figure,
    /// Its SVG, if the results have [its data](Figure::describe_requirement).
    pub svg: Option<String>,
}

/// Summarises and draws the locus with this ID or gene symbol, from `results`, the directory of a
/// chain or of one step. `locus` may be `None` if the results have only one.
pub fn view_locus(
    results: &Path,
    locus: Option<&str>,
    options: &ViewOptions,
) -> Result<LocusReport> {
    let steps = StepReaders::open(results)?;
    let mut index = LocusIndex::read(&steps)?;
    index.select_locus(locus)?;
    let landscape = load_landscape(&steps, &index.loci, &options.sources)?;
    let assembler = LocusAssembler::new(&steps, &index, &landscape, &std::env::temp_dir())?;
    let view = assembler.assemble(0..1)?.next().expect("one locus was selected")?;
    let studies: Vec<String> = view.studies.iter().map(|study| study.name.clone()).collect();
    if let Some(name) = options.framing.studies.iter().find(|name| !studies.contains(name)) {
        return Err(Error::UnknownStudy { name: name.clone(), studies });
    }
    let (focus, figure) = (view.focus(&options.framing), options.figure);
    Ok(LocusReport {
        name: view.name().into(),
        summary: focus.format_summary(),
        figure,
        svg: focus.draw(figure).as_deref().map(remove_tooltips),
    })
}

impl LocusReport {
    /// Writes the figure to `out`, a `.svg` file or a directory, and returns the file's path. An
    /// existing file is replaced only if it is an unedited figure.
    pub fn save(&self, out: &Path) -> Result<PathBuf> {
        let svg = self.svg.as_ref().ok_or(Error::FigureUnavailable { figure: self.figure })?;
        let path = match out.extension().filter(|_| !out.is_dir()) {
            Some(extension) if extension.eq_ignore_ascii_case("svg") => out.to_owned(),
            Some(_) => return Err(Error::NotSvg { path: out.into() }),
            None => out.join(self.derive_file_name()),
        };
        if fs::read(&path).is_ok_and(|old| !old.is_empty() && !is_unedited_figure(&old)) {
            return Err(Error::ForeignFile { path });
        }
        fs::create_dir_all(path.parent().unwrap_or(out))
            .and_then(|()| fs::write(&path, svg))
            .in_file(&path)?;
        Ok(path)
    }

    fn derive_file_name(&self) -> String {
        let sanitise = |c: char| if c.is_alphanumeric() || "-.".contains(c) { c } else { '_' };
        let stem: String = self.name.chars().map(sanitise).take(MAX_STEM_CHARS).collect();
        let stem = stem.trim_start_matches(['-', '.']);
        match self.figure {
            Figure::Region => format!("{stem}.svg"),
            figure => format!("{stem}.{figure}.svg"),
        }
    }
}
