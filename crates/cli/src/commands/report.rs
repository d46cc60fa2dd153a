//! `locuskit report`.

use std::path::{Path, PathBuf};

use locuskit_pipeline::ems::{AnnotationSources, TrackSpec};
use locuskit_pipeline::report;

use crate::output::print_line;

/// Write an HTML report on a results directory, which opens offline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  locuskit report results")]
pub struct Args {
    /// The directory of run, or of finemap, ems, reweight, cafeh or coloc
    results: PathBuf,
    /// The directory for the pages [default: RESULTS/report]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    tracks: TrackArgs,
}

/// The genes and annotations to draw below a locus's plots.
#[derive(clap::Args)]
pub struct TrackArgs {
    /// Gene models to draw, instead of any that the results hold
    #[arg(long, value_name = "FILE")]
    genes: Option<PathBuf>,
    /// Tracks of intervals to draw, instead of any that the results hold
    #[arg(long, value_name = "FILE", num_args = 1..)]
    annotations: Vec<PathBuf>,
}

impl TrackArgs {
    pub fn into_sources(self) -> anyhow::Result<AnnotationSources> {
        let mut sources = AnnotationSources { genes: self.genes, tracks: Vec::new() };
        for path in self.annotations {
            sources.add_tracks(Path::new(""), &TrackSpec { path, ..TrackSpec::default() })?;
        }
        Ok(sources)
    }
}

pub fn run(Args { results, out, tracks }: Args) -> anyhow::Result<()> {
    let out = out.unwrap_or_else(|| results.join("report"));
    report::write_report(&results, &tracks.into_sources()?, &out)?;
    print_line(format_args!("Open {} in a browser.", out.join("index.html").display()));
    Ok(())
}
