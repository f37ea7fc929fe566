//! Which of a job's settings Hadoop gets, and which of the site's the engine gets.

use overhand_job::settings::{Kind, Row};
use overhand_job::{Settings, keys};

/// The settings that the engine takes from the site's configuration. None changes the output.
pub const FROM_SITE: [&Row; 7] = [
    keys::TASK_TIMEOUT.row(),
    keys::PARALLEL_COPIES.row(),
    keys::SHUFFLE_CONNECT_TIMEOUT.row(),
    keys::SHUFFLE_READ_TIMEOUT.row(),
    keys::FETCH_RETRY_ENABLED.row(),
    keys::FETCH_RETRY_INTERVAL.row(),
    keys::FETCH_RETRY_TIMEOUT.row(),
];

/// The properties to set on Hadoop's job: queues, containers, retries, and any that overhand does
/// not know. Those about the job's records and paths are kept from Hadoop.
pub fn for_hadoop(settings: &Settings) -> Vec<(&str, String)> {
    let own = [
        (keys::JOB_NAME.name(), "overhand".to_owned()),
        // A site may have another default, and the output must be that of a local run.
        (keys::REDUCES.name(), settings.or_default(&keys::REDUCES).to_string()),
        (keys::YARN_JVM_MEMORY.name(), settings.or_default(&keys::YARN_JVM_MEMORY).to_string()),
    ];
    // A container's stderr is a log file, so it gets warnings even if the user asks for none.
    let log = std::env::var("OVERHAND_LOG").unwrap_or_else(|_| "warn".to_owned());
    let logs = ["mapreduce.map.env.OVERHAND_LOG", "mapreduce.reduce.env.OVERHAND_LOG"];
    let own = own.into_iter().chain(logs.map(|name| (name, log.clone())));
    let given = settings.iter().filter(|&(name, value)| is_for_hadoop(name, value));
    own.chain(given.map(|(name, value)| (name, value.to_owned()))).collect()
}

fn is_for_hadoop(name: &str, value: &str) -> bool {
    let paths = [
        keys::INPUT_DIR.name(),
        keys::OUTPUT_DIR.name(),
        keys::WORKING_DIR.name(),
        keys::LOCAL_DIR.name(),
        keys::CACHE_FILES.name(),
        keys::CACHE_ARCHIVES.name(),
    ];
    // Hadoop would try to load our classes, and does not read sizes as we do.
    let is_ours = |row: &Row| {
        matches!(row.kind, Kind::Size { .. } | Kind::Codec | Kind::Writable)
            || name.ends_with(".class")
            || name.starts_with("overhand.")
            || paths.contains(&name)
    };
    // Hadoop stores the job's configuration as XML, which cannot hold control characters.
    let fits_xml = |text: &str| !text.contains(|c| c < ' ' && !"\t\n\r".contains(c));
    !Row::find(name).is_some_and(is_ours) && fits_xml(name) && fits_xml(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hadoop_gets_only_what_is_its_to_obey() {
        let settings = Settings::from_iter([
            ("mapred.job.queue.name", "night"),
            ("fs.s3a.impl.class", "Theirs"),
            ("mapred.partitioner.class", "Ours"),
            ("fs.local.block.size", "64m"),
            ("mapred.local.dir", "/mine"),
            ("overhand.yarn.jvm.memory", "1g"),
            ("stream.map.output.field.separator", "\x01"),
        ]);
        let mut given = for_hadoop(&settings);
        given.retain(|(name, _)| !name.ends_with(".env.OVERHAND_LOG"));
        let given: Vec<_> = given.iter().map(|(name, it)| format!("{name}={it}")).collect();
        let expected = [
            "mapreduce.job.name=overhand",
            "mapreduce.job.reduces=1",
            "overhand.yarn.jvm.memory=1073741824",
            "fs.s3a.impl.class=Theirs",
            "mapreduce.job.queuename=night",
        ];
        assert_eq!(given, expected);
    }
}
