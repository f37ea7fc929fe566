//! Why a request failed, in our own words. A server's own text is never shown: S3's may quote the
//! request, with its access key and session token.

use std::error::Error as StdError;
use std::io::{self, ErrorKind};

use bstr::ByteSlice;
use http::{HeaderMap, StatusCode};
use object_store::client::HttpError;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct Failure {
    pub text: String,
    pub kind: ErrorKind,
    /// Whether the same request may succeed a little later.
    pub is_transient: bool,
    /// The server's answer, if it gave one.
    pub reply: Option<Refusal>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    /// S3's name for the error, such as `NoSuchBucket`, or nothing.
    pub code: String,
    /// The region in which S3 says that the bucket lies.
    pub region: Option<String>,
}

impl Failure {
    pub fn permanent(kind: ErrorKind, text: impl Into<String>) -> Self {
        Self { text: text.into(), kind, is_transient: false, reply: None }
    }

    pub fn transient(text: impl Into<String>) -> Self {
        Self { is_transient: true, ..Self::permanent(ErrorKind::Other, text) }
    }

    pub fn of_reply(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let code = word_in(body, "<Code>").unwrap_or_default();
        let region = headers.get("x-amz-bucket-region").and_then(|it| word_in(it.as_bytes(), ""));
        let region = region.or_else(|| word_in(body, "<Region>"));
        let is_transient = matches!(status.as_u16(), 408 | 429 | 500 | 502..=599)
            || matches!(
                &*code,
                "RequestTimeout" | "ConditionalRequestConflict" | "OperationAborted"
            );
        let kind = match status.as_u16() {
            401 | 403 => ErrorKind::PermissionDenied,
            404 | 410 => ErrorKind::NotFound,
            412 => ErrorKind::AlreadyExists,
            _ => ErrorKind::Other,
        };
        let named = if code.is_empty() { String::new() } else { format!(" ({code})") };
        let text = format!("the server answered {status}{named}");
        Self { text, kind, is_transient, reply: Some(Refusal { status, code, region }) }
    }

    /// Finds the failure inside one of the client's errors.
    fn of_chain(error: &(dyn StdError + 'static)) -> Self {
        let chain: Vec<_> = std::iter::successors(Some(error), |&error| error.source()).collect();
        if let Some(own) = chain.iter().find_map(|error| error.downcast_ref::<Self>()) {
            return own.clone();
        }
        let root = chain.last().map_or_else(String::new, ToString::to_string);
        if !chain.iter().any(|error| error.is::<HttpError>()) {
            // S3 may report an internal error inside a reply of 200.
            return match word_in(root.as_bytes(), "<Code>") {
                Some(code) => Self::transient(format!("the server answered {code}")),
                None => Self::permanent(ErrorKind::Other, root),
            };
        }
        let is_transient = !root.contains("certificate");
        Self { is_transient, ..Self::transient(format!("the connection failed: {root}")) }
    }

    pub fn has_status(&self, status: StatusCode) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply.status == status)
    }
}

/// The short word that follows `tag`.
fn word_in(text: &[u8], tag: &str) -> Option<String> {
    let rest = text.split_once_str(tag)?.1.iter().take(64);
    let word = rest.take_while(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(byte));
    Some(word.map(|&byte| char::from(byte)).collect())
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::InvalidPath { source } => Self::permanent(
                ErrorKind::InvalidInput,
                format!("a key may have no empty name, `.`, `..` or control character: {source}"),
            ),
            error => Self::of_chain(&error),
        }
    }
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        Self::of_chain(&error)
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind, failure)
    }
}
