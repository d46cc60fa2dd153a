//! Every installation method, run outside the checkout on a copy of its files.
//!
//! The commands are those that users type. They share one target directory, and the environment
//! disables optimisation, since five optimised builds would take half an hour.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::read_records;

use crate::context::{Context, run_command};
use crate::markdown::parse_code_blocks;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const UNOPTIMISED_TARGET: &str = "unoptimised";

struct Sandbox<'a> {
    context: &'a Context,
    directory: PathBuf,
    /// The URL of the copy's git repository.
    url: String,
}

type InstallStep = (&'static str, fn(&Sandbox<'_>) -> Result<()>);

pub fn run(context: &Context) -> Result<()> {
    let directory = context.temp_path("outside");
    fs::create_dir(&directory)?;
    let url = format!("file://{}", directory.join("clone").display());
    let sandbox = Sandbox { context, directory, url };
    sandbox.commit_snapshot()?;
    remove_stale_builds(context)?;
    let steps: [InstallStep; 6] = [
        ("cargo install from a git URL", |sandbox| sandbox.install_from_git()),
        ("cargo package", |sandbox| sandbox.package_crates()),
        ("cargo install from the packaged crates", |sandbox| sandbox.install_from_packages()),
        ("crates that depend only on locuskit-cafeh or locuskit-ems", |sandbox| {
            sandbox.build_dependents()
        }),
        ("pip install from a git URL", |sandbox| sandbox.pip_install_from_git()),
        ("pip install from the wheel", |sandbox| sandbox.pip_install_from_wheel()),
    ];
    for (name, step) in steps {
        let start = Instant::now();
        step(&sandbox).context(name)?;
        println!("{name}: ok ({:.0} s)", start.elapsed().as_secs_f64());
    }
    Ok(())
}

/// Makes cargo's release profile unoptimised, in a target directory of its own.
pub fn disable_optimisation<'a>(context: &Context, command: &'a mut Command) -> &'a mut Command {
    command.env("CARGO_TARGET_DIR", context.target_directory().join(UNOPTIMISED_TARGET));
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
}

/// Cargo assumes that an installed crate's sources are immutable, so it would reuse our crates as
/// an earlier check built them.
fn remove_stale_builds(context: &Context) -> Result<()> {
    let profile = context.target_directory().join(UNOPTIMISED_TARGET).join("release");
    if !profile.exists() {
        return Ok(());
    }
    for entry in fs::read_dir(profile.join("build")).context("cargo's layout has changed")? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("locuskit") {
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}

impl Sandbox<'_> {
    fn create_command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.directory);
        disable_optimisation(self.context, &mut command);
        // An install must not depend on the variables that the checkout sets.
        command.env_remove("PYO3_BUILD_EXTENSION_MODULE").env_remove("PYTHONPATH");
        command
    }

    /// Commits the working tree to a new repository, since cargo cannot install from a shallow one.
    fn commit_snapshot(&self) -> Result<()> {
        let git = |arguments: &str| self.create_command("git", arguments);
        run_command(&mut git("init --quiet clone"))?;
        run_command(git("-C clone --work-tree").arg(&self.context.root).args(["add", "--all"]))?;
        run_command(&mut git(
            "-C clone -c user.name=xtask -c user.email= commit --quiet -m snapshot",
        ))?;
        run_command(&mut git("-C clone reset --quiet --hard")).map(drop)
    }

    /// Runs the demo with the command that was installed under `root`.
    fn run_demo(&self, root: &str) -> Result<()> {
        let (program, out) =
            (self.directory.join(root).join("bin/locuskit"), format!("{root}-demo"));
        run_command(self.create_command(program, "demo --genes 8 --samples 200 --out").arg(&out))?;
        let sets = read_records(&self.directory.join(&out).join("cafeh/credible_sets.tsv"))?;
        ensure!(!sets.is_empty(), "the demo found no credible set");
        ensure!(
            self.directory.join(out).join("report/index.html").exists(),
            "the demo wrote no report/index.html"
        );
        Ok(())
    }

    fn install_from_git(&self) -> Result<()> {
        let mut install =
            self.create_command("cargo", "install --locked --root git locuskit-cli --git");
        run_command(install.arg(&self.url))?;
        self.run_demo("git")
    }

    fn unpacked_path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}-{VERSION}"))
    }

    /// Packages and unpacks every published crate, and patches the registry's with those.
    fn package_crates(&self) -> Result<()> {
        let mut package = self.create_command("cargo", "package --locked --no-verify --workspace");
        package.args(["--manifest-path", "clone/Cargo.toml", "--target-dir", "packaged"]);
        let mut names = Vec::new();
        for member in self.list_members()? {
            let name = member["name"].as_str().context("a crate has no name")?;
            if member["publish"].is_null() {
                names.push(name.to_owned());
            } else {
                package.args(["--exclude", name]);
            }
        }
        run_command(&mut package)?;

        let (mut patches, mut missing) = (String::from("[patch.crates-io]\n"), Vec::new());
        for name in &names {
            run_command(
                &mut self
                    .create_command("tar", &format!("xzf packaged/package/{name}-{VERSION}.crate")),
            )?;
            let directory = self.unpacked_path(name);
            for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "examples"] {
                if !directory.join(file).exists() {
                    missing.push(format!("{name}/{file}"));
                }
            }
            patches += &format!("{name}.path = {directory:?}\n");
        }
        ensure!(missing.is_empty(), "the packages lack {}", missing.join(", "));
        Ok(fs::write(self.directory.join("patches.toml"), patches)?)
    }

    fn list_members(&self) -> Result<Vec<serde_json::Value>> {
        let arguments = "metadata --no-deps --format-version 1 --manifest-path clone/Cargo.toml";
        let mut metadata: serde_json::Value =
            serde_json::from_str(&run_command(&mut self.create_command("cargo", arguments))?)?;
        Ok(serde_json::from_value(metadata["packages"].take())?)
    }

    /// Pins a crate's dependencies to the repository's versions, which are already built.
    fn copy_lockfile(&self, directory: &Path) -> Result<()> {
        fs::copy(self.directory.join("clone/Cargo.lock"), directory.join("Cargo.lock"))?;
        Ok(())
    }

    fn install_from_packages(&self) -> Result<()> {
        let cli = self.unpacked_path("locuskit-cli");
        self.copy_lockfile(&cli)?;
        let arguments = "install --locked --config patches.toml --root crates --path";
        run_command(self.create_command("cargo", arguments).arg(cli))?;
        self.run_demo("crates")
    }

    /// Each new crate's program is the example in the README of its one locuskit dependency.
    fn build_dependents(&self) -> Result<()> {
        for (model, unrelated) in [("cafeh", "forest"), ("ems", "kernels")] {
            let directory = self.directory.join(format!("on-{model}"));
            fs::create_dir_all(directory.join("src"))?;
            let manifest = format!(
                "[package]\nname = \"on-{model}\"\nedition = \"2024\"\n\n\
                 [dependencies]\nlocuskit-{model} = \"{VERSION}\"\n"
            );
            fs::write(directory.join("Cargo.toml"), manifest)?;
            self.copy_lockfile(&directory)?;
            let readme = self.unpacked_path(&format!("locuskit-{model}")).join("README.md");
            let blocks = parse_code_blocks(&fs::read_to_string(readme)?);
            let example =
                blocks.iter().find(|block| block.language == "rust").context("no example")?;
            let body = example.code.replace("\n# ", "\n");
            let program = format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{body}}}\n");
            fs::write(directory.join("src/main.rs"), program)?;

            let cargo = |arguments| {
                run_command(self.create_command("cargo", arguments).current_dir(&directory))
            };
            cargo("run --release --config ../patches.toml")?;
            let tree = cargo("tree --config ../patches.toml")?;
            for dependency in ["parquet", "clap", &format!("locuskit-{unrelated}")] {
                ensure!(
                    !tree.contains(dependency),
                    "a user of locuskit-{model} compiles {dependency}"
                );
            }
        }
        Ok(())
    }

    /// Installs `source` into a new environment, and runs the command and a fit.
    fn pip_install(&self, root: &str, source: impl AsRef<OsStr>) -> Result<()> {
        run_command(self.create_command("python3", "-m venv").arg(root))?;
        let python = self.directory.join(root).join("bin/python");
        run_command(self.create_command(&python, "-m pip install --no-compile").arg(source))?;
        let readme = fs::read_to_string(self.directory.join("clone/crates/python/README.md"))?;
        let example = parse_code_blocks(&readme).into_iter().next().context("no example")?;
        let package_assertions = "import importlib.resources as r\n\
                     assert r.files('_locuskit').joinpath('native.pyi').is_file()\n\
                     assert r.files('locuskit').joinpath('py.typed').is_file()\n\
                     assert locuskit.__version__ in locuskit.command(version=True)";
        run_command(self.create_command(python, "-c").arg(example.code + package_assertions))?;
        self.run_demo(root)
    }

    fn pip_install_from_git(&self) -> Result<()> {
        self.pip_install("pip-git", format!("git+{}", self.url))
    }

    fn pip_install_from_wheel(&self) -> Result<()> {
        let pip = self.directory.join("pip-git/bin/pip");
        run_command(&mut self.create_command(pip, "wheel --no-deps --wheel-dir wheels ./clone"))?;
        let wheel =
            fs::read_dir(self.directory.join("wheels"))?.next().context("no wheel")??.path();
        ensure!(wheel.to_string_lossy().contains("-abi3-"), "{} is not abi3", wheel.display());
        self.pip_install("pip-wheel", wheel)
    }
}
