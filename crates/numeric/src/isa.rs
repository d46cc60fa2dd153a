//! Run-time selection of the instruction set.

use std::sync::LazyLock;

use pulp::Arch;

/// The environment variable that caps the instruction set.
pub const MAX_ISA_VARIABLE: &str = "LOCUSKIT_MAX_ISA";

/// An instruction set that the kernels are compiled for, in order of register width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// No explicit vector instructions.
    Scalar,
    /// 128-bit registers on AArch64.
    Neon,
    /// 256-bit registers and FMA (x86-64-v3).
    Avx2,
    /// 512-bit registers (x86-64-v4).
    Avx512,
}

/// [`MAX_ISA_VARIABLE`] names no instruction set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{MAX_ISA_VARIABLE} is `{0}`; expected scalar, neon, avx2 or avx512")]
pub struct UnknownInstructionSet(String);

impl InstructionSet {
    /// Every instruction set, the narrowest first.
    pub const ALL: [Self; 4] = [Self::Scalar, Self::Neon, Self::Avx2, Self::Avx512];

    /// The value of [`MAX_ISA_VARIABLE`] that selects it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// pulp's token for it, if this processor supports it.
    pub fn to_arch(self) -> Option<Arch> {
        match self {
            Self::Scalar => Some(Arch::Scalar),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => pulp::aarch64::Neon::try_new().map(Arch::Neon),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => pulp::x86::V3::try_new().map(Arch::V3),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => pulp::x86::V4::try_new().map(Arch::V4),
            _ => None,
        }
    }
}

/// The cap that [`MAX_ISA_VARIABLE`] sets; the widest instruction set if it is unset or empty.
pub fn read_cap() -> Result<InstructionSet, UnknownInstructionSet> {
    parse_cap(&std::env::var_os(MAX_ISA_VARIABLE).unwrap_or_default().to_string_lossy())
}

fn parse_cap(value: &str) -> Result<InstructionSet, UnknownInstructionSet> {
    if value.is_empty() {
        return Ok(InstructionSet::Avx512);
    }
    let named = InstructionSet::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(value));
    named.ok_or_else(|| UnknownInstructionSet(value.to_owned()))
}

fn select_arch(cap: InstructionSet) -> Arch {
    let allowed = InstructionSet::ALL.into_iter().rev().filter(|&set| set <= cap);
    allowed.filter_map(InstructionSet::to_arch).next().unwrap_or(Arch::Scalar)
}

/// The widest instruction set that the processor supports and the cap allows. The cap is read once
/// per process. An invalid one is ignored here; call [`read_cap`] to report it.
#[inline]
pub fn get_arch() -> Arch {
    static ARCH: LazyLock<Arch> =
        LazyLock::new(|| select_arch(read_cap().unwrap_or(InstructionSet::Avx512)));
    *ARCH
}

#[cfg(test)]
mod tests {
    use std::mem::discriminant;

    use super::*;

    #[test]
    fn cap_selects_each_supported_instruction_set() {
        for set in InstructionSet::ALL {
            let Some(expected) = set.to_arch() else { continue };
            let selected = select_arch(parse_cap(set.name()).unwrap());
            assert_eq!(discriminant(&selected), discriminant(&expected));
        }
        assert_eq!(discriminant(&select_arch(parse_cap("").unwrap())), discriminant(&Arch::new()));
    }

    #[test]
    fn unknown_cap_is_an_error() {
        assert_eq!(parse_cap("sse"), Err(UnknownInstructionSet("sse".into())));
    }
}
