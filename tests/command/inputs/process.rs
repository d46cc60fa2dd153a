//! Pipes, directories, closed streams, unusual paths and edited outputs.

use std::ffi::OsStr;
use std::io::Write as _;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::{fs, io};

use super::*;

fn create_scratch() -> Scratch {
    let (scratch, mut region) = (Scratch::new(), Region::new());
    fs::create_dir(scratch.path("tables")).unwrap();
    scratch.write("g.vcf", region.format_vcf("", &[("1", START)]));
    scratch.write("tables/a.txt", region.format_statistics(&[("1", START)]));
    for (noise, value) in region.draw_noise().into_iter().zip(&mut region.values) {
        *value += noise;
    }
    scratch.write("tables/b.txt", region.format_statistics(&[("1", START)]));
    scratch
}

#[test]
fn coloc_and_meta_read_a_pipe_as_they_read_a_file() {
    let scratch = create_scratch();
    scratch.write("stdin", scratch.read("tables/a.txt"));
    for (command, options) in [("coloc", "--sdy 1"), ("meta", "")] {
        scratch.run(&format!("{command} stdin tables/b.txt {options} --out {command}-file"));
        let arguments = format!("{command} /dev/stdin tables/b.txt {options} --out {command}-pipe");
        let mut command_line = scratch.command(&arguments);
        let mut child = command_line.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(scratch.read("stdin").as_bytes()).unwrap();
        assert!(child.wait().unwrap().success(), "{command}");
        let [file, pipe] =
            ["file", "pipe"].map(|input| scratch.read(&format!("{command}-{input}/{command}.tsv")));
        assert_eq!(file, pipe);
    }
}

#[test]
fn coloc_compares_the_tables_of_one_directory() {
    let scratch = create_scratch();
    scratch.run("coloc tables/a.txt tables/b.txt --sdy 1 --out files");
    scratch.run("coloc tables --sdy 1 --out directory");
    let [expected, actual] =
        ["files", "directory"].map(|out| scratch.table(&format!("{out}/coloc.tsv")));
    assert_eq!((actual.len(), &actual[0]["h4"]), (1, &expected[0]["h4"]));
    assert_contains(&scratch.fail("coloc tables/a.txt --out out"), &["two inputs"]);
}

#[test]
fn closed_output_streams_do_not_change_the_exit_status() {
    let scratch = create_scratch();
    scratch.write("no_n.txt", scratch.read("tables/a.txt").replace(" n\n", " other\n"));
    for (arguments, expected) in [
        ("finemap --sumstats no_n.txt --genotypes g.vcf --out out", 0),
        ("check absent.txt g.vcf", 1),
    ] {
        let (_, writer) = io::pipe().unwrap();
        let mut command = scratch.command(arguments);
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(expected), "{arguments}");
    }
}

// macOS rejects such file names.
#[cfg(target_os = "linux")]
#[test]
fn paths_need_not_be_utf8() {
    let (scratch, name) = (create_scratch(), OsStr::from_bytes(b"caf\xe9.txt"));
    fs::copy(scratch.path("tables/a.txt"), scratch.path("").join(name)).unwrap();
    for (arguments, expected) in [
        ("finemap --genotypes g.vcf --out fit --sumstats", 0),
        ("coloc --sdy 1 --out coloc tables/b.txt", 0),
        ("meta --out meta tables/b.txt", 0),
        ("finemap --genotypes g.vcf --shard 1/2 --out shard --sumstats", 1),
    ] {
        let output = scratch.command(arguments).arg(name).output().unwrap();
        assert_eq!(output.status.code(), Some(expected), "{arguments}: {output:?}");
    }
}

#[test]
fn simulate_does_not_overwrite_an_edited_project() {
    let scratch = Scratch::new();
    scratch.run("simulate --genes 2 --tissues 1 --out out");
    scratch.run("simulate --genes 2 --tissues 2 --out out");
    let edited = scratch.read("out/project.toml") + "# edited\n";
    scratch.write("out/project.toml", &edited);
    assert_contains(&scratch.fail("simulate --genes 2 --tissues 2 --out out"), &["was edited"]);
    assert_eq!(scratch.read("out/project.toml"), edited);
}
