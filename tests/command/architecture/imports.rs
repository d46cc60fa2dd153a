//! Import cycles among a crate's sibling modules.
//!
//! A path counts as an import of the module that defines the item, through any re-exports. An item
//! that a module's own ancestor defines is not an import of a sibling.

use std::collections::{BTreeMap, BTreeSet};

/// Bounds the resolution of a name, since a module may import its own item by its public path.
const MAX_RE_EXPORT_DEPTH: usize = 8;

/// The segments of a path. The crate's root module is the empty path.
type Segments<'a> = Vec<&'a str>;

struct PathUse<'a> {
    segments: Segments<'a>,
    /// The name that a `use` declaration binds.
    bound_name: Option<&'a str>,
}

type Modules<'a> = BTreeMap<Segments<'a>, Vec<PathUse<'a>>>;

/// Each import that is part of a cycle, given the code of each file, such as `lib` or `align/mod`.
pub fn find_cyclic_imports(files: &BTreeMap<String, String>) -> Vec<String> {
    let mut modules = Modules::new();
    for (file, code) in files {
        let module = file.split('/').filter(|part| !["lib", "main", "mod"].contains(part));
        modules.entry(module.collect()).or_default().extend(parse_paths(code));
    }
    let mut edges = BTreeSet::new();
    for (source, paths) in &modules {
        for path in paths {
            let target = resolve_module(&modules, source.clone(), &path.segments, 0);
            if let Some(depth) = source.iter().zip(&target).position(|(a, b)| a != b) {
                edges.insert((source[..=depth].join("::"), target[..=depth].join("::")));
            }
        }
    }
    let is_cyclic = |(source, target): &&(String, String)| {
        let (mut visited, mut pending) = (BTreeSet::new(), vec![target]);
        while let Some(module) = pending.pop() {
            if visited.insert(module) {
                pending.extend(edges.iter().filter(|edge| edge.0 == *module).map(|edge| &edge.1));
            }
        }
        visited.contains(source)
    };
    edges.iter().filter(is_cyclic).map(|(source, target)| format!("{source} -> {target}")).collect()
}

/// The module that defines what `segments` names in `module`.
fn resolve_module<'a>(
    modules: &Modules<'a>,
    mut module: Segments<'a>,
    segments: &[&'a str],
    depth: usize,
) -> Segments<'a> {
    for (index, &segment) in segments.iter().enumerate() {
        match segment {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if modules.contains_key(&[&module[..], &[segment]].concat()) => module.push(segment),
            // A first segment that is not a module is another crate.
            _ if index == 0 || depth == MAX_RE_EXPORT_DEPTH => break,
            _ => {
                let mut paths = modules.get(&module).into_iter().flatten();
                let is_binding =
                    |path: &&PathUse| path.bound_name == Some(segment) && path.segments != segments;
                let Some(path) = paths.find(is_binding) else { break };
                return resolve_module(modules, module, &path.segments, depth + 1);
            }
        }
    }
    module
}

/// The paths of `use` declarations, and all others that start with `crate` or `super`.
fn parse_paths(code: &str) -> Vec<PathUse<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    for piece in code.split_inclusive(|c| !is_word(c)) {
        let (word, delimiter) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        tokens.extend([word, delimiter.trim()].into_iter().filter(|token| !token.is_empty()));
    }
    let (mut remaining, mut paths) = (&tokens[..], Vec::new());
    while !remaining.is_empty() {
        remaining = match remaining {
            ["use", tree @ ..] => parse_use_tree(tree, Vec::new(), true, &mut paths),
            ["crate" | "super", ":", ":", ..] => {
                parse_use_tree(remaining, Vec::new(), false, &mut paths)
            }
            _ => &remaining[1..],
        };
    }
    paths
}

/// Appends the paths of the tree at the start of `tokens`, and returns the tokens after it.
fn parse_use_tree<'a, 't>(
    tokens: &'t [&'a str],
    mut segments: Segments<'a>,
    is_declaration: bool,
    paths: &mut Vec<PathUse<'a>>,
) -> &'t [&'a str] {
    match *tokens {
        ["{", ref rest @ ..] => {
            let mut rest = rest;
            while !matches!(rest, [] | ["}", ..]) {
                rest = parse_use_tree(rest, segments.clone(), is_declaration, paths);
                rest = rest.strip_prefix(&[","]).unwrap_or(rest);
            }
            rest.get(1..).unwrap_or_default()
        }
        [segment, ":", ":", ref rest @ ..] => {
            segments.push(segment);
            parse_use_tree(rest, segments, is_declaration, paths)
        }
        [segment, "as", name, ref rest @ ..] | [segment @ name, ref rest @ ..] => {
            segments.push(segment);
            paths.push(PathUse { segments, bound_name: is_declaration.then_some(name) });
            rest
        }
        [] => tokens,
    }
}

#[test]
fn finds_cycles_through_re_exports_and_allows_a_parent_s_items() {
    let files = [
        ("lib", "pub use a::{inner::Item as Renamed, Other}; pub struct Error;"),
        ("a/mod", "use crate::{Error, b::{self, Thing}}; struct Shared;"),
        ("a/inner", "use super::{Shared, sibling::Value};"),
        ("a/sibling", "use super::Shared; use std::b;"),
        ("b", "fn run() -> crate::Error { crate::Renamed::new() }"),
        ("c", "use super::b::Thing;"),
    ];
    let files = files.map(|(file, code)| (file.to_owned(), code.to_owned()));
    assert_eq!(find_cyclic_imports(&files.into()), ["a -> b", "b -> a"]);
}
