//! The job's secret, with which both ends of a request sign it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use overhand_storage::{Disk, Error, Result};
use sha1::Sha1;

/// Has neither `Debug` nor `Display`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Secret(Vec<u8>);

impl Secret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn random() -> Result<Self> {
        let path = Path::new("/dev/urandom");
        let mut bytes = vec![0; 32];
        File::open(path)
            .and_then(|mut file| file.read_exact(&mut bytes))
            .map_err(|cause| Error::io("read", path, cause))?;
        Ok(Self(bytes))
    }

    /// Writes a new file that only its owner can read.
    pub fn save(&self, path: &Path) -> Result<()> {
        Disk::default().create_private(path)?.close_with(&self.0)
    }

    pub fn load(path: &Path) -> Result<Self> {
        fs::read(path).map(Self).map_err(|cause| Error::io("read", path, cause))
    }

    /// The message's HMAC-SHA1, in Base64.
    pub fn sign(&self, message: &str) -> String {
        BASE64_STANDARD.encode(self.mac(message).finalize().into_bytes())
    }

    /// Checks a signature in constant time.
    pub fn has_signed(&self, message: &str, signature: &str) -> bool {
        let signature = BASE64_STANDARD.decode(signature);
        signature.is_ok_and(|signature| self.mac(message).verify_slice(&signature).is_ok())
    }

    fn mac(&self, message: &str) -> Hmac<Sha1> {
        Hmac::new_from_slice(&self.0).expect("HMAC takes a key of any size").chain_update(message)
    }
}
