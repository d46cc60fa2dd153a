//! Runs named checks or benchmarks, and reports the outcome and the time of each.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};

use crate::context::{Context, find_program};
use crate::usage::read_total_cpu_seconds;

pub const CHROMIUM_NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

/// Something outside the repository that a task needs and cannot install.
#[derive(Clone, Copy)]
pub enum Requirement {
    SharedData,
    Python,
    /// An installed R environment, or micromamba to create one.
    R,
    Chromium,
}

impl Requirement {
    /// Says what is missing; `None` if the requirement is met.
    fn describe_if_missing(self, context: &Context) -> Option<String> {
        let require_program = |names: &[&str]| {
            find_program(names).is_none().then(|| format!("{} is not on PATH", names[0]))
        };
        match self {
            Self::SharedData => {
                let path = context.shared_path("data");
                (!path.is_dir()).then(|| format!("{} does not exist", path.display()))
            }
            Self::Python => require_program(&["python3"]),
            Self::R if context.peer_path("r/bin/Rscript").exists() => None,
            Self::R => require_program(&["micromamba"]),
            Self::Chromium => require_program(&CHROMIUM_NAMES),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// CI's subset. A task with a missing requirement is skipped.
    Quick,
    /// Every task. A task with a missing requirement fails.
    Full,
}

/// A check or a benchmark.
pub struct Task {
    /// `GROUP` or `GROUP/PART`. A group's name selects all its parts.
    name: &'static str,
    run: fn(&Context) -> Result<()>,
    requirements: &'static [Requirement],
    is_quick: bool,
}

impl Task {
    pub const fn new(name: &'static str, run: fn(&Context) -> Result<()>) -> Self {
        Self { name, run, requirements: &[], is_quick: true }
    }

    pub const fn require(self, requirements: &'static [Requirement]) -> Self {
        Self { requirements, ..self }
    }

    /// Excludes the task from [`Scope::Quick`].
    pub const fn reserve_for_release(self) -> Self {
        Self { is_quick: false, ..self }
    }

    fn matches_name(&self, name: &str) -> bool {
        self.name == name || self.name.split_once('/').is_some_and(|(group, _)| group == name)
    }

    fn run_in_scope(&self, scope: Scope, context: &Context) -> Outcome {
        if scope == Scope::Quick && !self.is_quick {
            return Outcome::ReleaseOnly;
        }
        let missing = self.requirements.iter().filter_map(|r| r.describe_if_missing(context));
        let missing = Vec::from_iter(missing).join("; ");
        match scope {
            _ if missing.is_empty() => {}
            Scope::Quick => return Outcome::Skipped(missing),
            Scope::Full => return Outcome::Failed(missing),
        }
        println!("== {}", self.name);
        // With its own temporary directory, a task cannot depend on another's files.
        let run = AssertUnwindSafe(|| (self.run)(&context.with_new_temp_directory()?));
        match panic::catch_unwind(run).unwrap_or_else(|_| Err(anyhow!("panicked"))) {
            Ok(()) => Outcome::Passed,
            Err(error) => {
                println!("FAILED: {error:#}");
                Outcome::Failed("see its output above".into())
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Outcome {
    Passed,
    Failed(String),
    Skipped(String),
    ReleaseOnly,
}

/// Runs the tasks that `names` select, or all if it is empty, and prints a summary.
pub fn run_selected(
    tasks: &[Task],
    names: &[String],
    scope: Scope,
    context: &Context,
) -> Result<()> {
    if let Some(name) = names.iter().find(|name| !tasks.iter().any(|task| task.matches_name(name)))
    {
        let known = Vec::from_iter(tasks.iter().map(|task| task.name));
        bail!("unknown task {name:?}; expected one of {}", known.join(", "));
    }
    let is_selected =
        |task: &&Task| names.is_empty() || names.iter().any(|name| task.matches_name(name));
    let mut summary = format!("{:26}{:>8}{:>8}  outcome\n", "task", "wall s", "CPU s");
    let (mut passed_count, mut skipped_count, mut failed) = (0, 0, Vec::new());
    for task in tasks.iter().filter(is_selected) {
        let (start, cpu_start) = (Instant::now(), read_total_cpu_seconds());
        let description = match task.run_in_scope(scope, context) {
            Outcome::Passed => {
                passed_count += 1;
                "ok".into()
            }
            Outcome::Failed(reason) => {
                failed.push(task.name);
                format!("FAILED: {reason}")
            }
            Outcome::Skipped(reason) => {
                skipped_count += 1;
                format!("SKIPPED: {reason}")
            }
            Outcome::ReleaseOnly => "not run: only in the release check".into(),
        };
        let (wall, cpu) = (start.elapsed().as_secs_f64(), read_total_cpu_seconds() - cpu_start);
        summary += &format!("{:26}{wall:8.1}{cpu:8.1}  {description}\n", task.name);
    }
    println!("\n{summary}{passed_count} passed, {} failed, {skipped_count} skipped", failed.len());
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TASKS: [Task; 4] = [
        Task::new("group/passing", |_| Ok(())),
        Task::new("group/failing", |_| bail!("expected failure")).reserve_for_release(),
        Task::new("panicking", |_| panic!("expected panic")),
        Task::new("real", |_| Ok(())).require(&[Requirement::SharedData]),
    ];

    #[test]
    fn failed_or_unknown_task_is_an_error() {
        let context = Context::new().unwrap();
        let passes =
            |name: &str, scope| run_selected(&TASKS, &[name.into()], scope, &context).is_ok();
        assert!(passes("group/passing", Scope::Full) && passes("group", Scope::Quick));
        assert!(!passes("group", Scope::Full));
        assert!(!passes("panicking", Scope::Quick));
        assert!(!passes("gro", Scope::Quick));
    }

    #[test]
    fn missing_data_skips_a_quick_check_and_fails_a_full_one() {
        let mut context = Context::new().unwrap();
        context.shared_directory = context.temp_path("absent");
        let message = format!("{} does not exist", context.shared_path("data").display());
        assert_eq!(
            TASKS[3].run_in_scope(Scope::Quick, &context),
            Outcome::Skipped(message.clone())
        );
        assert_eq!(TASKS[3].run_in_scope(Scope::Full, &context), Outcome::Failed(message));
    }
}
