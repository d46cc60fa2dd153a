//! The manual's commands.
//!
//! The tutorial pages are run from top to bottom, each in an empty directory. The other pages name
//! files that do not exist, so their commands are only parsed. Rust is quoted from examples, which
//! cargo compiles.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};

use crate::context::{Context, run_command};
use crate::markdown::{CodeBlock, parse_code_blocks};
use crate::package;

/// Checks every page's links and Rust, and parses its commands.
pub fn check_syntax(context: &Context) -> Result<()> {
    let mut pages = vec![context.root.join("README.md")];
    for entry in fs::read_dir(context.root.join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let (mut parsed_count, mut synopsis_count) = (0, 0);
    for page in &pages {
        let (text, name) = (fs::read_to_string(page)?, page.display().to_string());
        let blocks = parse_code_blocks(&text);
        check_links(page, &text).context(name.clone())?;
        check_rust(context, &blocks).context(name.clone())?;
        for arguments in list_commands(&blocks) {
            // A synopsis, or a value that only a shell can expand.
            if arguments.contains(['[', '|', '…']) || arguments.replace("$DATA", "").contains('$')
            {
                synopsis_count += 1;
                continue;
            }
            // With `--help` last, the options and values are validated and nothing is run.
            context.run_locuskit(&format!("{arguments} --help")).context(name.clone())?;
            parsed_count += 1;
        }
    }
    ensure!(parsed_count > 0, "no command was found");
    println!(
        "{} pages: their links resolve and {parsed_count} commands parse; \
         {synopsis_count} more have placeholders and were not parsed",
        pages.len()
    );
    Ok(())
}

fn check_links(page: &Path, text: &str) -> Result<()> {
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
    for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
        ensure!(page.with_file_name(target).exists(), "the link to {target} is broken");
    }
    Ok(())
}

fn check_rust(context: &Context, blocks: &[CodeBlock]) -> Result<()> {
    let examples = "crates/pipeline/examples";
    let mut source = String::new();
    for entry in fs::read_dir(context.root.join(examples))? {
        source += &fs::read_to_string(entry?.path())?;
    }
    let mut rust = blocks.iter().filter(|block| block.language == "rust");
    ensure!(rust.all(|block| source.contains(&block.code)), "a Rust block is not in {examples}");
    Ok(())
}

/// The arguments of each `locuskit` command in the shell blocks.
fn list_commands(blocks: &[CodeBlock]) -> Vec<String> {
    let mut commands = Vec::new();
    for block in blocks.iter().filter(|block| matches!(&*block.language, "sh" | "")) {
        for line in block.code.replace("\\\n", " ").lines() {
            if let Some(arguments) = line.trim_start().strip_prefix("locuskit ") {
                commands.extend(arguments.split(['#', '>', '&']).next().map(String::from));
            }
        }
    }
    commands
}

/// Runs a page of `docs`. Consecutive blocks in one language are one script.
pub fn run_page(context: &Context, name: &str) -> Result<()> {
    let directory = context.temp_path("page");
    fs::create_dir(&directory)?;
    let binary_directory = context.build_binary()?.parent().context("the binary has no parent")?;
    let inherited_path = env::var_os("PATH").unwrap_or_default();
    let search_path = env::join_paths(
        [binary_directory.into()].into_iter().chain(env::split_paths(&inherited_path)),
    )?;

    let mut blocks = parse_code_blocks(&fs::read_to_string(context.root.join("docs").join(name))?);
    blocks.retain(|block| ["sh", "python", "r"].contains(&&*block.language));
    ensure!(!blocks.is_empty(), "{name} has no sh, python or r block");
    let script = context.temp_path("script").display().to_string();
    for chunk in blocks.chunk_by(|a, b| a.language == b.language) {
        fs::write(&script, chunk.iter().map(|block| &*block.code).collect::<String>())?;
        let mut command = match &*chunk[0].language {
            "python" => package::create_python_command(context, &script)?,
            "r" => context.create_r_command(&script)?,
            _ => {
                let mut shell = Command::new("bash");
                shell.args(["-euo", "pipefail", &script]);
                shell
            }
        };
        command.current_dir(&directory).env("PATH", &search_path);
        run_command(command.env("DATA", context.shared_path("data")))?;
    }
    println!("{name}: {} blocks run", blocks.len());
    Ok(())
}
