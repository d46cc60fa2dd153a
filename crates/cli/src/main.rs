//! The `locuskit` command.

fn main() -> std::process::ExitCode {
    locuskit_cli::main(std::env::args_os())
}
