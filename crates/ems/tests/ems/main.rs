//! Both recipes on simulated studies whose true prior is known.

mod default;
mod published;
mod study;
