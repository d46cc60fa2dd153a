//! The paths and programs of a task: the command, the real data, the peers and a temporary directory.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, ensure};

const R_PACKAGES: [&str; 6] =
    ["r-base=4.5", "r-susier", "r-coloc", "r-data.table", "r-lme4", "r-nanoparquet"];

pub struct Context {
    /// The root of the repository.
    pub root: PathBuf,
    /// The real data and the expected results.
    pub shared_directory: PathBuf,
    temp_directory: tempfile::TempDir,
    cache_directory: Arc<tempfile::TempDir>,
    binary: Arc<OnceLock<PathBuf>>,
}

impl Context {
    pub fn new() -> Result<Self> {
        let manifest_directory = Path::new(env!("CARGO_MANIFEST_DIR"));
        let root = manifest_directory.parent().context("xtask has no parent directory")?;
        let binary = env::var_os("LOCUSKIT_BINARY").map(path::absolute).transpose()?;
        Ok(Self {
            root: root.into(),
            shared_directory: root
                .join(env::var_os("LOCUSKIT_SHARED").unwrap_or("../shared".into())),
            temp_directory: tempfile::tempdir()?,
            cache_directory: Arc::new(tempfile::tempdir()?),
            binary: Arc::new(binary.map_or_else(OnceLock::new, OnceLock::from)),
        })
    }

    pub fn with_new_temp_directory(&self) -> Result<Self> {
        Ok(Self {
            root: self.root.clone(),
            shared_directory: self.shared_directory.clone(),
            temp_directory: tempfile::tempdir()?,
            cache_directory: self.cache_directory.clone(),
            binary: self.binary.clone(),
        })
    }

    /// The value of the environment variable, or `default`, relative to the repository's root.
    fn resolve_directory(&self, variable: &str, default: &str) -> PathBuf {
        self.root.join(env::var_os(variable).unwrap_or(default.into()))
    }

    /// Cargo's target directory.
    pub fn target_directory(&self) -> PathBuf {
        self.resolve_directory("CARGO_TARGET_DIR", "target")
    }

    /// A file of the real data or of the expected results, such as `data/gwas/…`.
    pub fn shared_path(&self, name: &str) -> PathBuf {
        self.shared_directory.join(name)
    }

    /// A path among the peers' environments, which persist between runs.
    pub fn peer_path(&self, name: &str) -> PathBuf {
        self.resolve_directory("LOCUSKIT_PEERS", "target/peers").join(name)
    }

    /// A path that is removed when the task ends.
    pub fn temp_path(&self, name: &str) -> PathBuf {
        self.temp_directory.path().join(name)
    }

    /// A path that all tasks share, and that is removed when the last one ends.
    pub fn cache_path(&self, name: &str) -> PathBuf {
        self.cache_directory.path().join(name)
    }

    /// Returns `$LOCUSKIT_BINARY`, or else the release binary, which the first call builds.
    pub fn build_binary(&self) -> Result<&Path> {
        if self.binary.get().is_none() {
            run_command(&mut self.create_cargo_command("build --release --package locuskit-cli"))?;
        }
        Ok(self.binary.get_or_init(|| self.target_directory().join("release/locuskit")))
    }

    /// `locuskit` with `arguments`, in the temporary directory. An argument that starts with `@` is
    /// a [shared path](Self::shared_path).
    pub fn create_command(&self, arguments: &str) -> Result<Command> {
        let expand = |argument: &str| {
            argument.strip_prefix('@').map_or(argument.into(), |name| self.shared_path(name))
        };
        let mut command = Command::new(self.build_binary()?);
        command.args(arguments.split_whitespace().map(expand)).current_dir(&self.temp_directory);
        Ok(command)
    }

    /// Runs [`create_command`](Self::create_command)'s command, and returns its standard output.
    pub fn run_locuskit(&self, arguments: &str) -> Result<String> {
        run_command(&mut self.create_command(arguments)?)
    }

    /// The cargo that runs this task, with `arguments`, in the repository's root.
    pub fn create_cargo_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        command.args(arguments.split_whitespace()).current_dir(&self.root);
        command
    }

    /// The `run.json` of a results directory in the temporary directory.
    pub fn read_run_record(&self, results: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&std::fs::read(self.temp_path(results).join("run.json"))?)?)
    }

    /// Requires that two results directories in the temporary directory are identical byte for
    /// byte, and returns the file count.
    pub fn ensure_identical_results(&self, first: &str, second: &str) -> Result<usize> {
        let read = |results: &str, file: &str| std::fs::read(self.temp_path(results).join(file));
        let record = self.read_run_record(first)?;
        let files = record["files"].as_array().context("run.json has no `files`")?;
        for file in files.iter().filter_map(|file| file.as_str()).chain(["run.json"]) {
            ensure!(
                read(first, file)? == read(second, file)?,
                "{file} differs between {first} and {second}"
            );
        }
        Ok(files.len() + 1)
    }

    /// R with susieR, coloc and table readers, on one thread, running a script of `xtask/peers`.
    pub fn create_r_command(&self, script: &str) -> Result<Command> {
        let rscript = self.peer_path("r/bin/Rscript");
        if !rscript.exists() {
            self.create_conda_environment("r", &R_PACKAGES)?;
        }
        Ok(self.create_peer_command(rscript, script))
    }

    pub fn create_conda_environment(&self, name: &str, packages: &[&str]) -> Result<()> {
        let mut command = Command::new("micromamba");
        command.args(["create", "-y", "-c", "conda-forge", "-p"]).arg(self.peer_path(name));
        run_command(command.args(packages)).map(drop)
    }

    /// Installs `packages` into the peers' Python environment, and returns its interpreter.
    pub fn install_python_packages(&self, packages: &[&str]) -> Result<PathBuf> {
        let environment = self.peer_path("py");
        if !environment.exists() {
            run_command(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        }
        let mut pip = Command::new(environment.join("bin/pip"));
        run_command(pip.args(["install", "--no-compile"]).args(packages))?;
        Ok(environment.join("bin/python"))
    }

    /// Python with `packages`, on one thread, running a script of `xtask/peers`.
    pub fn create_python_command(&self, packages: &[&str], script: &str) -> Result<Command> {
        Ok(self.create_peer_command(self.install_python_packages(packages)?, script))
    }

    /// `interpreter` on one thread, running a script of `xtask/peers` in the temporary directory.
    pub fn create_peer_command(&self, interpreter: impl AsRef<OsStr>, script: &str) -> Command {
        let mut command = Command::new(interpreter);
        command.arg(self.root.join("xtask/peers").join(script)).current_dir(&self.temp_directory);
        limit_to_one_thread(&mut command);
        command
    }
}

/// The path of the first of these programs that is on `PATH`.
pub fn find_program(names: &[&str]) -> Option<PathBuf> {
    let search_path = env::var_os("PATH")?;
    let list_candidates = |name| env::split_paths(&search_path).map(move |path| path.join(name));
    names.iter().flat_map(list_candidates).find(|path| path.is_file())
}

/// Limits a peer to one thread, and lets its BLAS select the kernels for this processor.
pub fn limit_to_one_thread(command: &mut Command) -> &mut Command {
    let limits =
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"].map(|name| (name, "1"));
    command.envs(limits).env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE")
}

/// Runs a command to completion, and returns its standard output. A non-zero status is an error.
pub fn run_command(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    ensure!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    Ok(stdout.into())
}
