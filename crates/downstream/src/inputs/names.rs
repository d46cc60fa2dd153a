//! Genes and studies as indices.

use std::ops::Index;

use locuskit_core_types::normalize_gene_id;
use locuskit_io::columns::normalise_column_name;
use rustc_hash::FxHashMap;

use crate::{Error, NameList, Result};

/// Names, indexed in order of first appearance. Versions of an Ensembl ID are one name.
#[derive(Clone, Debug, Default)]
pub struct NameInterner {
    names: Vec<String>,
    indices: FxHashMap<String, usize>,
}

impl NameInterner {
    /// The index of `name`, which is appended if it is new.
    pub fn intern(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.indices.insert(normalize_gene_id(name).into(), self.names.len());
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.indices.get(normalize_gene_id(name)).copied()
    }

    /// As [`find`](Self::find), or else the only name that differs from `name` in just case and
    /// punctuation, as `Whole Blood` does from `Whole_Blood`. It is a linear search, for studies.
    pub fn find_similar(&self, name: &str) -> Option<usize> {
        self.find(name).or_else(|| {
            let normalised = normalise_column_name(name);
            let mut matches =
                (0..self.len()).filter(|&index| normalise_column_name(&self[index]) == normalised);
            matches.next().filter(|_| matches.next().is_none())
        })
    }

    /// As [`find_similar`](Self::find_similar), for a study that the user named.
    pub fn require(&self, name: &str) -> Result<usize> {
        self.find_similar(name)
            .ok_or_else(|| Error::UnknownStudy { name: name.into(), studies: self.to_list() })
    }

    /// The names, for an error.
    pub fn to_list(&self) -> NameList {
        NameList(self.names.clone())
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

impl<'a> FromIterator<&'a String> for NameInterner {
    fn from_iter<I: IntoIterator<Item = &'a String>>(names: I) -> Self {
        let mut interner = Self::default();
        for name in names {
            interner.intern(name);
        }
        interner
    }
}

impl Index<usize> for NameInterner {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        &self.names[index]
    }
}
