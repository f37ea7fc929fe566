//! Sends requests: counts them, and retries with back-off for a bounded time.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::StreamExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{Certificate, ClientOptions};

use super::failure::Failure;
use crate::runtime::{self, Spawned};
use crate::{Cancel, StoreContext, TrafficMeter};

/// How long a request is retried, unless `overhand.store.retry.seconds` says otherwise.
const PATIENCE: Duration = Duration::from_secs(60);
/// The same, for a server that has never answered or has just been given up on. So a wrong endpoint
/// is reported quickly, and an outage is waited for once and not by every attempt of every task.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// The longest wait for a reply's head or the next bytes of its body.
const SILENCE: Duration = Duration::from_secs(60);
/// A large part is given the time that this many bytes a second would take, beside [`SILENCE`].
const SLOWEST_UPLOAD: u64 = 16 << 10;
/// Each idle connection keeps a buffer.
const MOST_IDLE_CONNECTIONS: usize = 64;

/// The connections to one server.
#[derive(Clone, Debug)]
pub struct Client(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    http: HttpClient,
    traffic: Arc<TrafficMeter>,
    cancel: Cancel,
    patience: Duration,
    has_answered: AtomicBool,
    was_given_up_on: AtomicBool,
}

impl Client {
    /// `authorities` are certificates in PEM form to trust beside the system's.
    pub fn new(uses_tls: bool, authorities: &[u8], context: &StoreContext) -> io::Result<Self> {
        // This fails if the program has chosen a provider already, and that one will do. ring lacks
        // post-quantum key exchange, but builds in a fraction of the time that aws-lc takes.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut options = ClientOptions::new()
            .with_user_agent(http::HeaderValue::from_static(concat!(
                "overhand/",
                env!("CARGO_PKG_VERSION")
            )))
            .with_allow_http(!uses_tls)
            .with_no_system_certificates(!uses_tls)
            .with_timeout_disabled()
            .with_connect_timeout(CONNECT_WITHIN)
            .with_pool_max_idle_per_host(MOST_IDLE_CONNECTIONS);
        for certificate in Certificate::from_pem_bundle(authorities).map_err(Failure::from)? {
            options = options.with_root_certificate(certificate);
        }
        let seconds = context.properties.get("overhand.store.retry.seconds");
        Ok(Self(Arc::new(Shared {
            http: ReqwestConnector::default().connect(&options).map_err(Failure::from)?,
            traffic: context.traffic.clone(),
            cancel: context.cancel.clone(),
            patience: seconds.and_then(|it| it.parse().ok()).map_or(PATIENCE, Duration::from_secs),
            has_answered: AtomicBool::new(false),
            was_given_up_on: AtomicBool::new(false),
        })))
    }

    pub fn wait<T>(&self, work: Spawned<T>) -> io::Result<T> {
        work.wait(&self.0.cancel)
    }

    pub fn count_read(&self, bytes: usize) {
        self.0.traffic.bytes_read.fetch_add(bytes as u64, Relaxed);
    }

    /// Starts `attempt`, and repeats it while it fails in a way that may pass. It is told whether an
    /// earlier attempt was made, which the server may have carried out.
    pub fn start<T, F>(&self, mut attempt: impl FnMut(bool) -> F + Send + 'static) -> Spawned<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send,
    {
        let mut backoff = self.backoff();
        runtime::spawn(async move {
            loop {
                match attempt(backoff.retries > 0).await {
                    Ok(value) => return Ok(value),
                    Err(failure) => backoff.pause(failure).await?,
                }
            }
        })
    }

    pub fn backoff(&self) -> Backoff {
        Backoff { client: self.0.clone(), first_failure: None, retries: 0 }
    }
}

/// The retries of one operation.
pub struct Backoff {
    client: Arc<Shared>,
    first_failure: Option<Instant>,
    retries: u32,
}

impl Backoff {
    /// Waits until the next attempt is due, or gives `failure` back if there is to be none.
    pub async fn pause(&mut self, failure: Failure) -> Result<(), Failure> {
        let client = &*self.client;
        if !failure.is_transient {
            return Err(failure);
        }
        let is_trusted = client.has_answered.load(Relaxed)
            && !client.was_given_up_on.load(Relaxed)
            && !client.cancel.is_cancelled();
        let patience =
            if is_trusted { client.patience } else { client.patience.min(SHORT_PATIENCE) };
        let spent = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        if spent >= patience {
            client.was_given_up_on.store(true, Relaxed);
            let text =
                format!("{failure}, in {} tries over {} s", self.retries + 1, spent.as_secs());
            return Err(Failure { text, kind: ErrorKind::Other, ..failure });
        }
        let longest = FIRST_PAUSE.saturating_mul(1 << self.retries.min(16)).min(LONGEST_PAUSE);
        // At random, so that throttled requests do not all come back together.
        tokio::time::sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0).min(patience - spent))
            .await;
        self.retries += 1;
        client.traffic.retries.fetch_add(1, Relaxed);
        Ok(())
    }
}

/// Fails a request or a read that the server leaves unanswered.
pub async fn in_time<T>(extra: Duration, work: impl Future<Output = T>) -> Result<T, Failure> {
    let silent = |_| Failure::transient("the server did not answer in time");
    tokio::time::timeout(SILENCE + extra, work).await.map_err(silent)
}

/// Turns every reply but a success into a [`Failure`], so that only [`Backoff`] retries.
#[async_trait]
impl HttpService for Client {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Shared { http, traffic, has_answered, was_given_up_on, .. } = &*self.0;
        let wrap = |failure: Failure| HttpError::new(HttpErrorKind::Unknown, failure);
        let is_upload = request.method() == http::Method::PUT;
        let len = if is_upload { request.body().content_length() as u64 } else { 0 };
        // Only the body of an object may be long, and its reader has a clock of its own.
        let is_object = request.headers().contains_key(http::header::RANGE);
        traffic.requests.fetch_add(1, Relaxed);
        let exchange = async {
            let (head, body) = http.execute(request).await?.into_parts();
            has_answered.store(true, Relaxed);
            if !head.status.is_success() {
                let start = body.bytes_stream().next().await.and_then(Result::ok);
                return Err(wrap(Failure::of_reply(
                    head.status,
                    &head.headers,
                    &start.unwrap_or_default(),
                )));
            }
            was_given_up_on.store(false, Relaxed);
            traffic.bytes_written.fetch_add(len, Relaxed);
            let body = if is_object { body } else { body.bytes().await?.into() };
            Ok(HttpResponse::from_parts(head, body))
        };
        in_time(Duration::from_secs(len / SLOWEST_UPLOAD), exchange).await.map_err(wrap)?
    }
}

impl HttpConnector for Client {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
