//! A split's digest, in 16 bytes, since a fingerprint has one for every map.

use serde::{Deserialize, Serialize};

use super::facts::digest;

/// It is stored as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct SplitDigest(u128);

impl SplitDigest {
    pub fn of(bytes: Vec<u8>) -> Self {
        digest(bytes).try_into().expect("a digest is 32 hexadecimal digits")
    }
}

impl TryFrom<String> for SplitDigest {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&digits, 16).map(Self)
    }
}

impl From<SplitDigest> for String {
    fn from(digest: SplitDigest) -> Self {
        format!("{:032x}", digest.0)
    }
}
