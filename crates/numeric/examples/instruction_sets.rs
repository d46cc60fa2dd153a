//! Prints the instruction sets that this processor supports, one per line.

use locuskit_numeric::isa::InstructionSet;

fn main() {
    for instruction_set in InstructionSet::ALL {
        if instruction_set.to_arch().is_some() {
            println!("{}", instruction_set.name());
        }
    }
}
