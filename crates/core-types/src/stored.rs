//! The versioned encoding of stored models.
//!
//! A file is `locuskit`, one byte for the length of the model's kind, the kind, a little-endian
//! `u32` version, and the model in bincode's standard encoding. Only this module uses bincode.

use std::error::Error;

use serde::Serialize;
use serde::de::DeserializeOwned;

const MAGIC: &[u8] = b"locuskit";
/// The maximum memory that decoding one model may allocate, in bytes.
pub const SIZE_LIMIT: usize = 1 << 31;

/// Why a model could not be stored or opened.
#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    /// The header is not that of this kind of model.
    #[error("not a locuskit {0} model")]
    WrongKind(&'static str),
    /// A later release wrote the model.
    #[error("the model has format version {found}, but this release reads version {known}")]
    Version {
        /// The file's version.
        found: u32,
        /// The version that this release reads.
        known: u32,
    },
    /// The value cannot be encoded.
    #[error("the model cannot be encoded: {0}")]
    Encode(#[source] Box<dyn Error + Send + Sync>),
    /// The body is truncated, corrupt or over [`SIZE_LIMIT`].
    #[error("the model is damaged: {0}")]
    Decode(#[source] Box<dyn Error + Send + Sync>),
    /// This many bytes follow the body.
    #[error("the model is damaged: it has {0} trailing bytes")]
    TrailingBytes(usize),
}

/// A model that can be stored as bytes.
pub trait Stored: Serialize + DeserializeOwned {
    /// A short name that identifies this kind of model.
    const KIND: &'static str;
    /// The format version. Increment it, and migrate the old one, when the fields change.
    const VERSION: u32;

    /// The model as bytes.
    fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        let mut bytes = encode_header(Self::KIND);
        bytes.extend(Self::VERSION.to_le_bytes());
        encode(self, &mut bytes)?;
        Ok(bytes)
    }

    /// Whether `bytes` start as this kind of model does, in any format version.
    fn has_header(bytes: &[u8]) -> bool {
        bytes.starts_with(&encode_header(Self::KIND))
    }

    /// The model that [`to_bytes`](Self::to_bytes) wrote.
    fn from_bytes(bytes: &[u8]) -> Result<Self, StoredError> {
        let (version, body) = bytes
            .strip_prefix(encode_header(Self::KIND).as_slice())
            .and_then(<[u8]>::split_first_chunk)
            .ok_or(StoredError::WrongKind(Self::KIND))?;
        let found = u32::from_le_bytes(*version);
        if (1..Self::VERSION).contains(&found) {
            return Self::migrate(found, body);
        } else if found != Self::VERSION {
            return Err(StoredError::Version { found, known: Self::VERSION });
        }
        decode(body)
    }

    /// The model from the `body` that an earlier format `version` wrote.
    fn migrate(version: u32, _body: &[u8]) -> Result<Self, StoredError> {
        Err(StoredError::Version { found: version, known: Self::VERSION })
    }
}

/// Appends a value with no header, for bytes that only this release will read.
pub fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<(), StoredError> {
    bincode::serde::encode_into_std_write(value, bytes, get_config())
        .map(drop)
        .map_err(|error| StoredError::Encode(error.into()))
}

/// The value that [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoredError> {
    let (value, read_length) = bincode::serde::decode_from_slice(bytes, get_config())
        .map_err(|error| StoredError::Decode(error.into()))?;
    match bytes.len() - read_length {
        0 => Ok(value),
        trailing_count => Err(StoredError::TrailingBytes(trailing_count)),
    }
}

fn encode_header(kind: &str) -> Vec<u8> {
    [MAGIC, &[kind.len() as u8], kind.as_bytes()].concat()
}

fn get_config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<SIZE_LIMIT>()
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Model(Vec<f64>);

    impl Stored for Model {
        const KIND: &'static str = "test";
        const VERSION: u32 = 1;
    }

    #[test]
    fn decoding_rejects_truncation_trailing_bytes_and_other_versions() {
        let mut bytes = Model(vec![1.5, 2.5]).to_bytes().unwrap();
        assert_eq!(Model::from_bytes(&bytes).unwrap(), Model(vec![1.5, 2.5]));
        assert!((0..bytes.len()).all(|end| Model::from_bytes(&bytes[..end]).is_err()));
        let padded = [&bytes[..], &[0; 3]].concat();
        assert_matches!(Model::from_bytes(&padded), Err(StoredError::TrailingBytes(3)));
        bytes[13] = 2;
        assert_matches!(
            Model::from_bytes(&bytes),
            Err(StoredError::Version { found: 2, known: 1 })
        );
    }
}
