#![doc = include_str!("../README.md")]

pub mod isa;
pub mod log_space;
pub mod order;
pub mod ranks;
pub mod simd;
pub mod tails;
pub mod vector;
