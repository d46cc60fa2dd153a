//! The rules of `docs/architecture.md`.

mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A crate depends only on crates of earlier layers.
const LAYERS: [&str; 8] = [
    "core-types numeric",
    "features forest io kernels simulate",
    "runtime",
    "analysis annotations cafeh coloc dataset ems qtl results search susie susie-reweight",
    "downstream report signals",
    "pipeline",
    "cli",
    "python",
];
const MODEL_CRATES: &str = "analysis cafeh coloc core-types ems features forest kernels numeric \
                            qtl search simulate susie susie-reweight";
const MAX_PIPELINE_LINES: usize = 11_000;

fn get_crates_directory() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn list_crates() -> BTreeSet<String> {
    let entries = fs::read_dir(get_crates_directory()).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Every package that a user of the crate compiles, itself included.
fn list_compiled_packages(name: &str) -> BTreeSet<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--edges", "normal,build", "--prefix", "none"])
        .arg(format!("--package=locuskit-{name}"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    tree.lines().filter_map(|line| Some(line.split(' ').next()?.to_owned())).collect()
}

fn select_workspace_crates(packages: &BTreeSet<String>) -> Vec<&str> {
    packages.iter().filter_map(|package| package.strip_prefix("locuskit-")).collect()
}

fn list_rust_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        paths.flat_map(|path| if path.is_dir() { list_rust_files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// A crate's code without comments and unit tests, by its path under `src` without the extension.
fn read_library_code(name: &str) -> BTreeMap<String, String> {
    let source_directory = get_crates_directory().join(name).join("src");
    let mut files = BTreeMap::new();
    for path in list_rust_files(&source_directory) {
        let file = path.strip_prefix(&source_directory).unwrap().with_extension("");
        let file = Vec::from_iter(file.iter().map(|part| part.to_str().unwrap()));
        if !file.iter().any(|part| part.ends_with("tests")) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().take_while(|line| !line.ends_with("mod tests {"));
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            files.insert(file.join("/"), Vec::from_iter(code).join("\n"));
        }
    }
    files
}

#[track_caller]
fn assert_code_lacks(name: &str, patterns: &[&str]) {
    for (file, code) in read_library_code(name) {
        for pattern in patterns {
            assert!(!code.contains(pattern), "crates/{name}/src/{file}.rs contains {pattern}");
        }
    }
}

#[test]
fn crates_depend_only_on_lower_layers() {
    let find_layer = |name: &str| {
        let layer = LAYERS.iter().position(|layer| layer.split(' ').any(|member| member == name));
        layer.unwrap_or_else(|| panic!("{name} is missing from LAYERS"))
    };
    let mut violations = Vec::new();
    for name in list_crates() {
        for dependency in select_workspace_crates(&list_compiled_packages(&name)) {
            if find_layer(dependency) >= find_layer(&name) && dependency != name {
                violations.push(format!("{name} depends on {dependency}"));
            }
        }
    }
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn model_crates_compile_no_file_format_or_unrelated_model() {
    let [cafeh, ems] = ["cafeh", "ems"].map(list_compiled_packages);
    assert_eq!(select_workspace_crates(&cafeh), ["cafeh", "core-types", "kernels", "numeric"]);
    assert_eq!(
        select_workspace_crates(&ems),
        ["core-types", "ems", "features", "forest", "numeric"]
    );
    for name in MODEL_CRATES.split(' ') {
        let packages = list_compiled_packages(name);
        for forbidden in ["locuskit-io", "locuskit-runtime", "parquet", "clap"] {
            assert!(!packages.contains(forbidden), "{name} compiles {forbidden}");
        }
        if ["coloc", "numeric"].contains(&name) {
            assert!(!packages.contains("faer"), "{name} compiles faer");
        }
    }
}

#[test]
fn model_crates_open_no_files() {
    for name in MODEL_CRATES.split(' ') {
        assert_code_lacks(name, &["std::fs", " fs::", "(fs::", "File::"]);
    }
}

#[test]
fn library_crates_print_nothing() {
    for name in list_crates().iter().filter(|name| !["cli", "python"].contains(&name.as_str())) {
        assert_code_lacks(name, &["print!(", "println!(", "dbg!(", "stdout()", "stderr()"]);
    }
}

#[test]
fn sibling_modules_form_no_import_cycle() {
    let mut cyclic_imports = Vec::new();
    for name in list_crates() {
        let imports = imports::find_cyclic_imports(&read_library_code(&name));
        cyclic_imports.extend(imports.iter().map(|import| format!("{name}: {import}")));
    }
    assert!(cyclic_imports.is_empty(), "{cyclic_imports:#?}");
}

#[test]
fn pipeline_is_within_its_line_limit() {
    let files = list_rust_files(&get_crates_directory().join("pipeline/src"));
    let line_count: usize =
        files.iter().map(|path| fs::read_to_string(path).unwrap().lines().count()).sum();
    assert!(line_count < MAX_PIPELINE_LINES, "crates/pipeline/src has {line_count} lines");
}

#[test]
fn architecture_page_names_existing_paths_and_every_crate() {
    let root = get_crates_directory().parent().unwrap();
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let is_repository_path = |span: &&str| {
        let prefixes = [".cargo/", ".ci/", "crates/", "docs/", "tests/", "workflow/", "xtask/"];
        let is_source = span.contains("/src") || span.contains('/') && span.ends_with(".rs");
        !span.contains([' ', '*'])
            && !span.contains("NAME")
            && (is_source || prefixes.iter().any(|prefix| span.starts_with(prefix)))
    };
    let mut paths = Vec::from_iter(page.split('`').filter(is_repository_path));
    assert!(paths.len() > 30, "only {} paths were found", paths.len());
    paths
        .retain(|path| ![root, get_crates_directory()].iter().any(|base| base.join(path).exists()));
    assert!(paths.is_empty(), "these paths do not exist: {paths:#?}");

    let section = page.split("\n## ").find(|section| section.starts_with("Crates")).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    let listed = rows.filter_map(|row| Some(row.split('`').nth(1)?.to_owned()));
    assert_eq!(BTreeSet::from_iter(listed), list_crates());
}
