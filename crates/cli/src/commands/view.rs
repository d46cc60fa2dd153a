//! `locuskit view`.

use std::path::PathBuf;

use locuskit_pipeline::report::{self, Figure, Framing, ViewOptions};

use super::report::TrackArgs;
use crate::output::print_line;

/// Print a summary of one locus, and save its figure as SVG
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit view results CBX6 --out figure2.svg
  locuskit view results CBX6 --figure comparison
  locuskit view fm chr22:20290949-21288901")]
pub struct Args {
    /// The directory of run, or of finemap, reweight, cafeh or coloc
    results: PathBuf,
    /// A gene symbol, or an ID from the `locus` column of loci.tsv; optional if there is only one
    /// locus. The loci of a GWAS alone are named by their coordinates
    locus: Option<String>,
    /// The SVG file, or a directory for it [default: the locus's name, in this directory]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// What to draw: `region` (associations, PIPs and genes), `comparison` (two studies' p-values),
    /// `activity` (which studies share each signal) or `ld` (observed against expected z-scores)
    /// [default: region]
    #[arg(long, value_name = "NAME")]
    figure: Option<Figure>,
    /// The studies to plot, from the top down [default: up to four, starting with the GWAS and
    /// the tissues that share its signal]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    studies: Vec<String>,
    /// Bases to show on each side of the lead variant [default: enough for the signals]
    #[arg(long, value_name = "BASES", value_parser = clap::value_parser!(u32).range(1..))]
    window: Option<u32>,
    #[command(flatten)]
    tracks: TrackArgs,
}

pub fn run(
    Args { results, locus, out, figure, studies, window, tracks }: Args,
) -> anyhow::Result<()> {
    let options = ViewOptions {
        figure: figure.unwrap_or_default(),
        framing: Framing { studies, window },
        sources: tracks.into_sources()?,
    };
    let viewed = report::view_locus(&results, locus.as_deref(), &options)?;
    print_line(&viewed.summary);
    if viewed.svg.is_none() && figure.is_none() && out.is_none() {
        print_line(format_args!(
            "\nThere is no figure: it needs {}.",
            viewed.figure.describe_requirement()
        ));
    } else {
        print_line(format_args!(
            "\nThe figure is in {}",
            viewed.save(&out.unwrap_or_default())?.display()
        ));
    }
    Ok(())
}
