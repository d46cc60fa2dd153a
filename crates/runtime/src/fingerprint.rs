//! Cache keys of journalled work.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

/// A hash of the release, the inputs and the settings that a computation depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    /// Hashes the JSON encoding of `dependencies`, which may include other fingerprints.
    pub fn new(dependencies: impl Serialize) -> Self {
        let text = serde_json::json!((env!("CARGO_PKG_VERSION"), dependencies)).to_string();
        Self(format!("{:032x}", xxh3_128(text.as_bytes())))
    }

    /// The hash as 32 hexadecimal digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
