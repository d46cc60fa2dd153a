//! `locuskit completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::output::print_line;

/// Print a script that completes commands and options in your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit completions bash > ~/.local/share/bash-completion/completions/locuskit
  locuskit completions zsh > ~/.zfunc/_locuskit
  locuskit completions fish > ~/.config/fish/completions/locuskit.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> anyhow::Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), "locuskit", &mut script);
    print_line(String::from_utf8(script)?.trim_end());
    Ok(())
}
