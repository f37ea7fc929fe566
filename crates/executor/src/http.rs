//! The shuffle's server and client, as a job's settings ask for them.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use overhand_job::{Plan, Settings, Site, keys};
use overhand_shuffle::Result;
use overhand_transport::http::{Client, JobId, Secret, Server, ServerConfig, Timeouts};

/// One process's part in a shuffle over HTTP.
pub(crate) struct Endpoint {
    pub server: Server,
    /// The server's `name:port`, as fetchers are told it.
    pub host: String,
    secret: Secret,
}

impl Endpoint {
    /// An endpoint for a job that stays on this machine.
    pub fn on_loopback(site: &Site) -> Result<Self> {
        let loopback = Ipv4Addr::LOCALHOST;
        let name = site.plan().settings.value(&keys::SHUFFLE_HOST);
        Self::start(site, loopback.into(), &name.unwrap_or(loopback.to_string()), Secret::random()?)
    }

    pub fn start(site: &Site, interface: IpAddr, name: &str, secret: Secret) -> Result<Self> {
        let (plan, disk) = (site.plan(), site.control().disk.clone());
        let mut config = server_config(&plan.settings, interface);
        config.index_cache_bytes = config.index_cache_bytes.min(site.shares().cached_indexes);
        let server = Server::start(config, job_id(plan), secret.clone(), disk)?;
        Ok(Self { host: format!("{name}:{}", server.address().port()), server, secret })
    }

    pub fn client(&self, plan: &Plan, partition: u32) -> Client {
        Client::new(job_id(plan), self.secret.clone(), partition, timeouts(&plan.settings))
    }
}

fn job_id(plan: &Plan) -> JobId {
    JobId::new(&plan.id.to_string())
}

pub fn timeouts(settings: &Settings) -> Timeouts {
    // To Hadoop a timeout of 0 means none. No fetch of ours waits for ever, so 0 is the default.
    let millis = |key| settings.value(key).filter(|&millis| millis > 0).map(Duration::from_millis);
    let default = Timeouts::default();
    Timeouts {
        connect: millis(&keys::SHUFFLE_CONNECT_TIMEOUT).unwrap_or(default.connect),
        read: millis(&keys::SHUFFLE_READ_TIMEOUT).unwrap_or(default.read),
    }
}

fn server_config(settings: &Settings, interface: IpAddr) -> ServerConfig {
    let idle_seconds = settings.or_default(&keys::SHUFFLE_KEEP_ALIVE_TIMEOUT).max(1);
    let default = ServerConfig::default();
    ServerConfig {
        address: (interface, settings.value(&keys::SHUFFLE_PORT).unwrap_or(0)).into(),
        max_connections: match settings.or_default(&keys::SHUFFLE_MAX_CONNECTIONS) {
            0 => usize::MAX,
            limit => limit,
        },
        keep_alive: settings.or_default(&keys::SHUFFLE_KEEP_ALIVE),
        idle_timeout: Duration::from_secs(idle_seconds),
        write_timeout: default.write_timeout.max(timeouts(settings).read),
        index_cache_bytes: settings.or_default(&keys::SHUFFLE_INDEX_CACHE_MB) << 20,
    }
}
