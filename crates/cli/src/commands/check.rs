//! `locuskit check`.

use std::path::PathBuf;

use locuskit_io::input::BufferedPipes;
use locuskit_pipeline::check::{ColumnMap, inspect};

use crate::output::{print_error, print_line, print_message};

/// Check data files or a project: the format, the columns that are read, and any problems
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit check gwas.tsv.gz genotypes.vcf.gz
  locuskit check project.toml")]
pub struct Args {
    /// Data files of any kind, or a project file, whose files are checked against one another
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The column mapping, by name or number, as in beta=EFFECT,pos=3
    #[arg(long, value_name = "NAME=COLUMN,…")]
    columns: Option<ColumnMap>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let columns = args.columns.unwrap_or_default();
    let _pipes = BufferedPipes::new(&args.files)?;
    let mut failure_count = 0;
    for path in &args.files {
        match inspect(path, &columns) {
            Ok(report) => print_line(format_args!("{}: {report}\n", path.display())),
            Err(error) if args.files.len() == 1 => return Err(error.into()),
            Err(error) => {
                print_error(&error);
                print_message("");
                failure_count += 1;
            }
        }
    }
    anyhow::ensure!(
        failure_count == 0,
        "{failure_count} of {} files cannot be used",
        args.files.len()
    );
    Ok(())
}
