//! The IDs of GWAS signals, which are the same in every table of a job.

use locuskit_core_types::{Chrom, Text, Variant};
use rustc_hash::FxHashMap;

/// What identifies a member of a credible set. Two files can name one variant differently.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum MemberKey {
    Site(Chrom, u32),
    Id(Text),
}

/// The signal that each member of a GWAS's credible sets belongs to.
#[derive(Clone, Debug, Default)]
pub struct SignalIds {
    /// By GWAS and member.
    by_member: FxHashMap<(Text, MemberKey), Text>,
    /// Whether all the signals are known, so that no ID is created.
    is_complete: bool,
}

impl SignalIds {
    /// These IDs as those of all the job's signals.
    pub(crate) fn into_complete(self) -> Self {
        Self { is_complete: true, ..self }
    }

    /// Gives the signal `id` the variant at this site, unless another signal of `gwas` has it.
    pub fn add_proxy(&mut self, gwas: &Text, (chrom, pos): (&Chrom, u32), id: &Text) {
        let key = (gwas.clone(), MemberKey::Site(chrom.clone(), pos));
        self.by_member.entry(key).or_insert_with(|| id.clone());
    }

    /// The ID of the set with these `members`, the most probable first. It is that of the first
    /// member that an earlier set has, unless that ID is in `taken`. Otherwise it is the GWAS's name
    /// and the first member's label, or `None` if all the signals are known.
    pub fn assign<'a>(
        &mut self,
        gwas: &str,
        members: impl Iterator<Item = &'a Variant> + Clone,
        taken: &[Option<Text>],
    ) -> Option<Text> {
        let get_key = |member: &Variant| match member.has_position() {
            true => (Text::from(gwas), MemberKey::Site(member.chrom.clone(), member.pos)),
            false => (Text::from(gwas), MemberKey::Id(member.label())),
        };
        let mut known = members.clone().filter_map(|member| self.by_member.get(&get_key(member)));
        let id = known.find(|&id| !taken.iter().flatten().any(|other| other == id));
        if id.is_some() || self.is_complete {
            return id.cloned();
        }
        let lead = members.clone().next()?;
        let id = Text::from(format!("{gwas}:{}", lead.label()));
        for member in members {
            self.by_member.entry(get_key(member)).or_insert_with(|| id.clone());
        }
        self.by_member.insert(get_key(lead), id.clone());
        Some(id)
    }
}
