//! The numeric codes of X, Y and MT. They are autosomes in many other species than humans, so they
//! are resolved for a whole file and not for one name.

use crate::{Chrom, Variant};

/// Each chromosome's name and its code in PLINK.
const NUMERIC_CODES: [[&str; 2]; 3] = [["X", "23"], ["Y", "24"], ["MT", "26"]];
/// PLINK's code for the pseudoautosomal regions of X.
const PSEUDOAUTOSOMAL_CODE: &str = "25";
/// The highest number that any convention gives a human chromosome.
const MAX_HUMAN_CHROMOSOME: u32 = 26;

impl Chrom {
    /// The other names that human files give this chromosome, such as `23` for `X`.
    pub fn list_aliases(&self) -> impl Iterator<Item = Self> + use<> {
        let name = self.canonical_name();
        let pairs = NUMERIC_CODES.into_iter().chain([["X", PSEUDOAUTOSOMAL_CODE]]);
        let aliases = pairs.flat_map(|[a, b]| [(a, b), (b, a)]).filter(|(from, _)| *from == name);
        Vec::from_iter(aliases.map(|(_, alias)| Self::new(alias))).into_iter()
    }

    /// The one among a file's `chroms` that is this chromosome, or else an alias of it if the file
    /// can be human.
    pub fn find_among<'a>(&self, chroms: &'a [Self]) -> Option<&'a Self> {
        let find = |target: &Self| chroms.iter().find(|chrom| *chrom == target);
        find(self).or_else(|| {
            self.list_aliases().find_map(|alias| find(&alias)).filter(|_| !is_nonhuman(chroms))
        })
    }
}

/// Whether a file has a number that no human chromosome has, or both a name and its code.
fn is_nonhuman(chroms: &[Chrom]) -> bool {
    let has_name = |name: &&str| chroms.iter().any(|chrom| chrom.canonical_name() == *name);
    let is_too_high = |chrom: &Chrom| {
        chrom.canonical_name().parse().is_ok_and(|number: u32| number > MAX_HUMAN_CHROMOSOME)
    };
    chroms.iter().any(is_too_high) || NUMERIC_CODES.iter().any(|pair| pair.iter().all(has_name))
}

/// Makes the files of a job agree on whether X, Y and MT have names or numeric codes.
#[derive(Clone, Debug, Default)]
pub struct ChromosomeNaming {
    /// For each of X, Y and MT, the spelling in the first file that had its name or its code.
    first_spellings: [Option<Chrom>; 3],
    is_nonhuman: bool,
}

/// The replacement of one chromosome name in a file.
#[derive(Debug, PartialEq)]
pub struct ChromosomeRenaming {
    /// The file's name.
    pub from: Chrom,
    /// The job's name.
    pub to: Chrom,
}

impl ChromosomeNaming {
    /// Registers a file's chromosome `names`, which may repeat. Returns the renamings that the file
    /// needs.
    pub fn find_renamings<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
    ) -> Vec<ChromosomeRenaming> {
        let (mut chroms, mut previous) = (Vec::new(), "");
        for name in names.filter(|&name| std::mem::replace(&mut previous, name) != name) {
            let chrom = Chrom::new(name);
            self.is_nonhuman |= is_nonhuman(std::slice::from_ref(&chrom));
            if chrom.list_aliases().next().is_some() && !chroms.contains(&chrom) {
                chroms.push(chrom);
            }
        }
        self.is_nonhuman |= is_nonhuman(&chroms);
        let find = |name: &str| chroms.iter().find(|chrom| chrom.canonical_name() == name).cloned();
        let mut renamings = Vec::new();
        for (first_spelling, [name, code]) in self.first_spellings.iter_mut().zip(NUMERIC_CODES) {
            if let Some(from) = find(name).or_else(|| find(code)) {
                let to = first_spelling.get_or_insert_with(|| from.clone()).clone();
                renamings.push(ChromosomeRenaming { from, to });
            }
        }
        // 25 is X only beside another file that calls it X.
        if let (Some(from), None, Some(to)) =
            (find(PSEUDOAUTOSOMAL_CODE), find("X"), self.first_spellings[0].clone())
            && to.canonical_name() == "X"
        {
            renamings.push(ChromosomeRenaming { from, to });
        }
        renamings.retain(|renaming| !self.is_nonhuman && renaming.from != renaming.to);
        renamings
    }

    /// Applies [`find_renamings`](Self::find_renamings) to the `items` of one file.
    pub fn rename_chromosomes<T>(
        &mut self,
        items: &mut [T],
        get_chrom: impl Fn(&mut T) -> &mut Chrom,
    ) {
        let names = items.iter_mut().map(|item| Chrom::as_str(get_chrom(item)));
        for ChromosomeRenaming { from, to } in self.find_renamings(names) {
            for chrom in items.iter_mut().map(&get_chrom).filter(|chrom| **chrom == from) {
                chrom.clone_from(&to);
            }
        }
    }

    /// Applies [`find_renamings`](Self::find_renamings) to the `variants` of one file.
    pub fn rename_variant_chromosomes(&mut self, variants: &mut [Variant]) {
        self.rename_chromosomes(variants, |variant| &mut variant.chrom);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rename_second(first: &str, second: &str) -> String {
        let mut naming = ChromosomeNaming::default();
        assert_eq!(naming.find_renamings(first.split(' ')), []);
        let mut chroms = Vec::from_iter(second.split(' ').map(Chrom::new));
        naming.rename_chromosomes(&mut chroms, |chrom| chrom);
        Vec::from_iter(chroms.iter().map(Chrom::as_str)).join(" ")
    }

    #[test]
    fn numeric_codes_are_renamed_only_in_human_files() {
        assert_eq!(rename_second("chr1 chrX chrY chrM", "1 23 24 25 26"), "1 chrX chrY chrX chrM");
        assert_eq!(rename_second("23", "X"), "23");
        for first in ["23 X", "29 X", "1", "23 24 25 MT"] {
            assert_eq!(rename_second(first, "23 24 25"), "23 24 25", "{first}");
        }
    }

    #[test]
    fn alias_is_found_only_among_human_chromosomes() {
        let (human, cattle) = (["1", "23"].map(Chrom::new), ["23", "29"].map(Chrom::new));
        assert_eq!(Chrom::new("chrX").find_among(&human), Some(&human[1]));
        assert_eq!(Chrom::new("chrX").find_among(&cattle), None);
    }
}
