use super::*;

area! {
    "The shuffle over HTTP";

    /// The milliseconds for which a fetcher tries to connect. 0 means the default.
    SHUFFLE_CONNECT_TIMEOUT: u64 = int("mapreduce.reduce.shuffle.connect.timeout", 0..=MAX)
        .old(&["mapred.shuffle.connect.timeout"]).or("180000");
    /// The milliseconds for which a fetcher waits for data. 0 means the default.
    SHUFFLE_READ_TIMEOUT: u64 = int("mapreduce.reduce.shuffle.read.timeout", 0..=MAX)
        .old(&["mapred.shuffle.read.timeout"]).or("180000");
    /// The longest penalty of a failing host, in milliseconds.
    SHUFFLE_RETRY_DELAY_MAX: u64 = int("mapreduce.reduce.shuffle.retry-delay.max.ms", 0..=i64::MAX)
        .chosen("60000 on a cluster, 200 on one machine");
    /// A reducer reports an output each time it has failed to fetch it this often.
    MAX_FETCH_FAILURES: u32 = int("mapreduce.reduce.shuffle.maxfetchfailures", 1..=MAX).or("10");
    /// Whether a read error is reported at once.
    NOTIFY_READ_ERROR: bool = flag("mapreduce.reduce.shuffle.notify.readerror").or("true");
    /// Past this many failures of a host, each is reported.
    MAX_HOST_FAILURES: u32 = int("mapreduce.reduce.shuffle.max-host-failures", 0..=MAX).or("5");
    /// How many reports of failed fetches make a map run again.
    MAX_FETCH_FAILURE_NOTIFICATIONS: u32 = int("mapreduce.reduce.shuffle.max-fetch-failures-notifications", 1..=MAX).or("3");
    /// The share of the fetching reducers that must also report a map before it runs again.
    MAX_FETCH_FAILURES_FRACTION: f32 = share("mapreduce.reduce.shuffle.max-fetch-failures-fraction").or("0.5");
    /// Whether a broken transfer is tried again without counting as a failure.
    FETCH_RETRY_ENABLED: bool = flag("mapreduce.reduce.shuffle.fetch.retry.enabled").or("false");
    /// The milliseconds between the retries of a fetch.
    FETCH_RETRY_INTERVAL: u64 = int("mapreduce.reduce.shuffle.fetch.retry.interval-ms", 0..=MAX).or("1000");
    /// The milliseconds after which the retries of a fetch end.
    FETCH_RETRY_TIMEOUT: u64 = int("mapreduce.reduce.shuffle.fetch.retry.timeout-ms", 0..=MAX).or("30000");
    /// The server's port.
    SHUFFLE_PORT: u16 = int("mapreduce.shuffle.port", 0..=65535).chosen("any free port");
    /// The name or address under which fetchers reach a server. On Slurm, `%n` stands for the
    /// node's name, so `%n-ib` can pick a faster network.
    SHUFFLE_HOST: String = text("overhand.shuffle.host").chosen("loopback, or the node's address in Slurm");
    /// Past this many connections the server answers 429; 0 is no limit.
    SHUFFLE_MAX_CONNECTIONS: usize = int("mapreduce.shuffle.max.connections", 0..=MAX).or("256");
    /// Whether the server keeps connections open between requests.
    SHUFFLE_KEEP_ALIVE: bool = flag("mapreduce.shuffle.connection-keep-alive.enable").or("false");
    /// The seconds for which the server waits for a request.
    SHUFFLE_KEEP_ALIVE_TIMEOUT: u64 = int("mapreduce.shuffle.connection-keep-alive.timeout", 0..=MAX).or("5");
    /// The size of the server's cache of index files, in MiB.
    SHUFFLE_INDEX_CACHE_MB: usize = int("mapreduce.reduce.shuffle.indexcache.mb", 0..=MAX)
        .old(&["mapreduce.tasktracker.indexcache.mb", "mapred.tasktracker.indexcache.mb"]).or("10");
    /// Hadoop's HTTPS for fetches.
    SHUFFLE_SSL: bool = flag("mapreduce.shuffle.ssl.enabled").or("false").without_effect();
}
