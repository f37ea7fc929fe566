//! The client of one cluster, and its errors in our terms.

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bstr::ByteSlice;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use crate::uri::Uri;
use crate::{StoreContext, runtime};

const DEFAULT_PORT: u16 = 8020;

/// How long one call may take, with the client's own retries and failovers.
const CALL_LIMIT: Duration = Duration::from_secs(300);

pub struct Session {
    pub client: Client,
    pub context: StoreContext,
    pub write_options: WriteOptions,
    authority: String,
}

impl Session {
    /// The client reads Hadoop's site files itself. The job's settings override them.
    pub fn new(uri: Uri, context: &StoreContext) -> io::Result<Self> {
        let runtime = runtime::runtime()?.handle();
        let authority = uri.authority.to_str_lossy().into_owned();
        let build = |authority: &str| {
            let mut properties = context.properties.clone();
            // With a port there is no NameNode to fail over to, and a wrong one should show quickly.
            if authority.contains(':') {
                properties.entry("dfs.client.failover.max.attempts".into()).or_insert("3".into());
            }
            let builder = ClientBuilder::new().with_url(format!("hdfs://{authority}"));
            builder.with_config(properties).with_io_runtime(runtime.clone()).build()
        };
        let client = build(&authority).or_else(|error| match error {
            // No site file knows it as a name service, so it is a host.
            HdfsError::InvalidArgument(_) => build(&format!("{authority}:{DEFAULT_PORT}")),
            other => Err(other),
        });
        let client = client.map_err(|error| translate(error, &authority))?;
        let replication = context.properties.get("dfs.replication").map(|count| count.parse());
        let not_a_count =
            |_| io::Error::new(ErrorKind::InvalidInput, "dfs.replication is no number");
        let replication = replication.transpose().map_err(not_a_count)?;
        let write_options =
            WriteOptions { replication, create_parent: false, ..Default::default() };
        Ok(Self { client, context: context.clone(), write_options, authority })
    }

    /// Makes a request, which is counted, and waits for its answer.
    pub fn request<T>(&self, call: impl Future<Output = hdfs_native::Result<T>>) -> io::Result<T> {
        self.context.traffic.requests.fetch_add(1, Relaxed);
        self.wait(call)
    }

    pub fn wait<T>(&self, call: impl Future<Output = hdfs_native::Result<T>>) -> io::Result<T> {
        runtime::run_here(self.limited(call), &self.context.cancel)
    }

    /// `call`, with a time limit and our errors.
    pub async fn limited<T>(
        &self,
        call: impl Future<Output = hdfs_native::Result<T>>,
    ) -> io::Result<T> {
        let Ok(answer) = tokio::time::timeout(CALL_LIMIT, call).await else {
            let text = format!("HDFS at {} gave no answer in {CALL_LIMIT:?}", self.authority);
            return Err(io::Error::new(ErrorKind::TimedOut, text));
        };
        answer.map_err(|error| translate(error, &self.authority))
    }
}

/// Gives an error the kind that callers look for, and drops the NameNode's Java stack trace.
fn translate(error: HdfsError, authority: &str) -> io::Error {
    match error {
        HdfsError::FileNotFound(_) => io::Error::new(ErrorKind::NotFound, "no such file or folder"),
        HdfsError::AlreadyExists(trace) => {
            io::Error::new(ErrorKind::AlreadyExists, message(&trace))
        }
        HdfsError::IsADirectoryError(_) => ErrorKind::IsADirectory.into(),
        HdfsError::IOError(cause) => io::Error::other(format!("HDFS at {authority}: {cause}")),
        HdfsError::RPCError(class, trace) | HdfsError::FatalRPCError(class, trace) => {
            let kind = match class.rsplit('.').next().unwrap_or_default() {
                "FileNotFoundException" => ErrorKind::NotFound,
                "ParentNotDirectoryException" => ErrorKind::NotADirectory,
                "PathIsNotEmptyDirectoryException" => ErrorKind::DirectoryNotEmpty,
                "AccessControlException" if trace.contains("is not a directory") => {
                    ErrorKind::NotADirectory
                }
                "AccessControlException" => ErrorKind::PermissionDenied,
                name if name.ends_with("QuotaExceededException") => ErrorKind::QuotaExceeded,
                _ => ErrorKind::Other,
            };
            io::Error::new(kind, message(&trace))
        }
        other => io::Error::other(message(&other.to_string())),
    }
}

fn message(trace: &str) -> &str {
    trace.lines().next().unwrap_or_default()
}
