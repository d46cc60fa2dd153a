//! The Python package, assembled from the working tree without installing it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::context::{Context, run_command};

/// Python running `script`, able to import the package. Its native module is `$LOCUSKIT_MODULE`,
/// or else the release build.
pub fn create_python_command(context: &Context, script: &str) -> Result<Command> {
    let directory = context.temp_path("package");
    if !directory.exists() {
        let module = match env::var_os("LOCUSKIT_MODULE") {
            Some(module) => module.into(),
            None => build_module(context)?,
        };
        for package in ["locuskit", "_locuskit"] {
            let sources = context.root.join("crates/python/python").join(package);
            copy_sources(&sources, &directory.join(package))?;
        }
        fs::copy(module, directory.join("_locuskit/native.abi3.so"))?;
    }
    let mut command = context.create_python_command(&["numpy", "pandas"], script)?;
    command.env("PYTHONPATH", directory);
    Ok(command)
}

fn build_module(context: &Context) -> Result<PathBuf> {
    run_command(&mut context.create_cargo_command("build --release --package locuskit-python"))?;
    let name = format!("release/liblocuskit_python.{}", env::consts::DLL_EXTENSION);
    Ok(context.target_directory().join(name))
}

fn copy_sources(source: &Path, destination: &Path) -> Result<()> {
    fs::create_dir_all(destination)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "py") {
            fs::copy(entry.path(), destination.join(entry.file_name()))?;
        }
    }
    Ok(())
}
