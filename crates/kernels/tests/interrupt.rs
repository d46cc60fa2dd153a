//! Cancellation of a product with LD.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use locuskit_kernels::interrupt::{Interrupted, set_thread_flag};
use locuskit_kernels::{Ld, LdMatrix};

#[test]
fn product_unwinds_once_flag_is_set() {
    let ld = LdMatrix::new(ndarray::Array2::eye(2)).unwrap();
    let multiply = || std::panic::catch_unwind(|| ld.multiply(&[1.0; 2], &mut [0.0; 2]));
    let flag = Arc::new(AtomicBool::new(false));
    set_thread_flag(flag.clone());
    assert!(multiply().is_ok());
    flag.store(true, Relaxed);
    assert!(multiply().unwrap_err().is::<Interrupted>());
}
