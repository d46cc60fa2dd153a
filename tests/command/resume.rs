//! Running a job again after it was stopped.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use locuskit_pipeline::demo::CohortParams;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::Scratch;

fn create_cohort() -> Scratch {
    let params = CohortParams::default().genes(24).chromosomes(3).samples(200).tissues(2);
    Scratch::with_cohort(params).0
}

#[test]
fn repeatedly_killed_run_matches_uninterrupted_run() {
    let (scratch, mut rng) = (create_cohort(), ChaCha8Rng::seed_from_u64(7));
    let start = Instant::now();
    scratch.run("run project.toml --out whole");
    let (mut duration, mut kills, mut resumed) = (start.elapsed(), 0, 0);
    while kills < 20 || resumed < 5 {
        let mut command = scratch.command("run project.toml --out interrupted");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(duration.mul_f64(rng.random_range(0.0..0.6)));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let notes = String::from_utf8_lossy(&output.stderr);
        assert!(!notes.contains("error") && !notes.contains("panicked"), "{notes}");
        resumed += usize::from(notes.contains("resuming"));
        kills += usize::from(!output.status.success());
        if output.status.success() {
            scratch.assert_same("whole", "interrupted");
            duration = duration.mul_f64(0.9);
        }
    }
    scratch.run("run project.toml --out interrupted");
    scratch.assert_same("whole", "interrupted");
    assert!(!scratch.path("interrupted/.checkpoints").exists());
}

/// Runs every step up to the final rename, which a file of the user's prevents.
fn fail_at_commit(scratch: &Scratch, options: &str) -> String {
    fs::create_dir_all(scratch.path("out/coloc")).unwrap();
    scratch.write("out/run.json", r#"{"command": "run", "files": []}"#);
    scratch.write("out/coloc/genes.tsv", "mine");
    let message = scratch.fail(&format!("run project.toml {options} --out out"));
    assert!(message.contains("is in the way"), "{message}");
    fs::remove_file(scratch.path("out/coloc/genes.tsv")).unwrap();
    message
}

#[test]
fn changed_input_invalidates_only_dependent_stages() {
    let scratch = create_cohort();
    let list_resumed = |notes: &str| {
        ["finemap", "cafeh-hyperparameters", "ems-learned", "cafeh"]
            .map(|stage| notes.contains(&format!("resuming {stage},")))
    };
    fail_at_commit(&scratch, "");
    assert_eq!(list_resumed(&fail_at_commit(&scratch, "--threads 1")), [true; 4]);
    assert_eq!(
        list_resumed(&fail_at_commit(&scratch, "--min-pip 0.01")),
        [false, true, false, false]
    );

    scratch.write("peaks/more.bed", "chr1\t1\t400000\n");
    assert_eq!(
        list_resumed(&fail_at_commit(&scratch, "--min-pip 0.01")),
        [true, true, false, false]
    );

    // The same size and name, and one other digit.
    let expression = scratch.read("liver.expression.bed").replacen("\t0.", "\t3.", 1);
    scratch.write("liver.expression.bed", expression);
    assert_eq!(list_resumed(&scratch.run("run project.toml --min-pip 0.01 --out out")), [false; 4]);
    scratch.run("run project.toml --min-pip 0.01 --out fresh");
    scratch.assert_same("fresh", "out");
}

#[cfg(unix)]
#[test]
fn job_resumes_after_disk_full_error() {
    let scratch = create_cohort();
    scratch.run("finemap project.toml --out whole");
    fs::create_dir(scratch.path("out")).unwrap();
    // No file may pass 64 blocks, and a write past that fails as on a full disk.
    let script = r#"trap '' XFSZ; ulimit -f 64; exec "$0" finemap project.toml --out out"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_locuskit")]).current_dir(scratch.path(""));
    let output = shell.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(!scratch.path("out/loci.tsv").exists());
    assert!(scratch.run("finemap project.toml --out out").contains("resuming finemap"));
    scratch.assert_same("whole", "out");
}
