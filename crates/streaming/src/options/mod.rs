//! Turns a `mapred streaming` command line into settings, which alone describe the job.

mod conf;
mod mistakes;
mod table;
mod words;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use overhand_job::settings::{Key, Row};
use overhand_job::{Settings, keys};
use overhand_shuffle::{Error, Result};

use crate::{Promises, classes, script, uri};
pub use mistakes::{escape_invisible, visible};
pub use table::{EXAMPLES, OPTIONS, help};
use words::Given;

/// What a command line asks for.
#[derive(Debug)]
pub enum Request {
    Help(String),
    Run(Invocation),
    /// `--check`: try the job on a sample, with [`crate::check()`].
    Check(Invocation, Promises),
}

#[derive(Debug)]
pub struct Invocation {
    /// `${name}` is expanded in them, but they are not yet validated. Paths with a scheme are as they were typed.
    pub settings: Settings,
    pub warnings: Vec<String>,
    pub verbose: bool,
    pub quiet: bool,
    pub counters: bool,
}

/// Options whose value is simply that of a setting.
const PLAIN: [(&str, &str); 11] = [
    ("output", keys::OUTPUT_DIR.name()),
    ("numReduceTasks", keys::REDUCES.name()),
    ("inputformat", keys::INPUT_FORMAT_CLASS.name()),
    ("outputformat", keys::OUTPUT_FORMAT_CLASS.name()),
    ("partitioner", keys::PARTITIONER_CLASS.name()),
    ("fs", keys::DEFAULT_FS.name()),
    ("dfs", keys::DEFAULT_FS.name()),
    ("io", keys::MAP_INPUT_PROTOCOL.name()),
    ("io", keys::MAP_OUTPUT_PROTOCOL.name()),
    ("io", keys::REDUCE_INPUT_PROTOCOL.name()),
    ("io", keys::REDUCE_OUTPUT_PROTOCOL.name()),
];

const WITHOUT_EFFECT: [(&str, &str); 4] = [
    ("libjars", "no Java is run"),
    ("background", "the job runs in this process, so end the command with `&` instead"),
    ("mapdebug", "a failure shows the script's stderr instead"),
    ("reducedebug", "a failure shows the script's stderr instead"),
];

/// Reads the words after `streaming`.
pub fn parse(args: &[String]) -> Result<Request> {
    let given = Given::parse(args)?;
    if given.has("help") || given.has("info") {
        return Ok(Request::Help(help()));
    }
    let here =
        std::env::current_dir().map_err(|e| Error::io("find", "the current folder".as_ref(), e))?;
    let mut settings = properties(&given, &here)?;
    if !settings.is_set(&keys::WORKING_DIR) {
        settings.set(keys::WORKING_DIR.name(), uri::as_text(&here)?);
    }
    settings.extend(PLAIN.iter().filter_map(|&(option, key)| Some((key, given.first(option)?))));
    append(&mut settings, &keys::INPUT_DIR, ",", given.all("input"));
    if given.has("check") && !settings.is_set(&keys::OUTPUT_DIR) {
        // A check writes no output, but scripts may read the folder's name from their environment.
        settings.set(keys::OUTPUT_DIR.name(), "output");
    }
    for (option, key) in [("input", keys::INPUT_DIR), ("output", keys::OUTPUT_DIR)] {
        if !settings.is_set(&key) {
            let help = "`overhand streaming -help` lists the options";
            return Err(Error::invalid(format!("-{option} is required; {help}")));
        }
    }
    for variable in given.all("cmdenv") {
        name_and_value("cmdenv", variable)?;
    }
    append(&mut settings, &keys::ADD_ENVIRONMENT, " ", given.all("cmdenv"));
    set_formats(&given, &mut settings);
    set_shipped(&given, &here, &mut settings);
    set_steps(&given, &mut settings)?;
    let verbose = given.has("verbose") || given.has("debug");
    if verbose && !settings.is_set(&keys::SHOW_STDERR) {
        settings.set(keys::SHOW_STDERR.name(), true);
    }
    settings.expand()?;
    let (quiet, counters) = (given.has("quiet"), given.has("counters"));
    let invocation = Invocation { settings, warnings: warnings(&given), verbose, quiet, counters };
    match given.first("check") {
        None => Ok(Request::Run(invocation)),
        Some("" | "hadoop") => Ok(Request::Check(invocation, Promises::Hadoop)),
        Some("overhand") => Ok(Request::Check(invocation, Promises::Overhand)),
        Some(other) => Err(Error::invalid(format!(
            "--check takes the name of whose promises to check, hadoop or overhand, not {other:?}"
        ))),
    }
}

/// The properties of Hadoop configuration files. A later file wins, except over a final property.
pub fn read_conf(files: &[PathBuf]) -> Result<Settings> {
    let mut settings = Settings::new();
    let mut finals = HashSet::new();
    for file in files {
        for property in conf::read(file)? {
            let name = Row::find(&property.name).map_or(&*property.name, |row| row.name);
            if !finals.contains(name) {
                settings.set(name, property.value);
                finals.extend(property.is_final.then(|| name.to_owned()));
            }
        }
    }
    Ok(settings)
}

/// The files' properties, overridden by `-D`, overridden by `-jobconf`.
fn properties(given: &Given, here: &Path) -> Result<Settings> {
    let files = given.all("conf").chain(given.first("additionalconfspec"));
    let files: Result<Vec<_>> = files.map(|file| uri::local_path(file, here)).collect();
    let mut settings = read_conf(&files?)?;
    for option in ["D", "jobconf"] {
        for text in given.all(option) {
            let (name, value) = name_and_value(option, text)?;
            settings.set(name.trim(), value);
        }
    }
    Ok(settings)
}

fn name_and_value<'a>(option: &str, text: &'a str) -> Result<(&'a str, &'a str)> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.ok_or_else(|| Error::invalid(format!("-{option} takes NAME=VALUE, not {text:?}")))
}

fn append<T>(
    settings: &mut Settings,
    key: &Key<T>,
    separator: &str,
    items: impl IntoIterator<Item = impl Into<String>>,
) {
    let earlier = settings.get(key.name()).map(String::from);
    let all: Vec<_> = earlier.into_iter().chain(items.into_iter().map(Into::into)).collect();
    settings.set(key.name(), all.join(separator));
}

fn set_formats(given: &Given, settings: &mut Settings) {
    if let Some(reader) = given.first("inputreader") {
        let (class, parameters) = reader.split_once(',').unwrap_or((reader, ""));
        settings.set(keys::RECORD_READER_CLASS.name(), class);
        for parameter in parameters.split_terminator(',') {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            settings.set(&format!("stream.recordreader.{name}"), value);
        }
    }
    if given.has("lazyOutput") {
        let format = settings.or_default(&keys::OUTPUT_FORMAT_CLASS);
        if !format.ends_with("LazyOutputFormat") {
            settings.set(keys::LAZY_OUTPUT_FORMAT_CLASS.name(), format);
            settings.set(keys::OUTPUT_FORMAT_CLASS.name(), classes::LAZY_OUTPUT_FORMAT);
        }
    }
}

/// The plain paths of `-files` and `-archives` are on this machine, so they become `file:` URIs.
/// Those of `-cacheFile` and `-cacheArchive` are on the default file system.
fn set_shipped(given: &Given, here: &Path, settings: &mut Settings) {
    let has_stand_in = settings.value(&keys::DEFAULT_FS).is_some_and(|name| name == "hdfs:///");
    for (key, option, is_local) in [
        (keys::CACHE_FILES, "files", true),
        (keys::CACHE_FILES, "cacheFile", !has_stand_in),
        (keys::CACHE_ARCHIVES, "archives", true),
        (keys::CACHE_ARCHIVES, "cacheArchive", !has_stand_in),
    ] {
        let items = given.all(option).flat_map(|list| list.split(','));
        let qualify = |item: &str| if is_local { uri::qualify(item, here) } else { item.into() };
        append(settings, &key, ",", items.filter(|item| !item.is_empty()).map(qualify));
    }
    // `-file` takes one path at a time, so that a comma or `#` may be part of a name.
    let files = given.all("file").map(|path| match here.join(path) {
        whole if whole.exists() => uri::file_uri(&whole),
        _ => uri::qualify(path, here),
    });
    append(settings, &keys::CACHE_FILES, ",", files);
}

/// Sets the class or the command of the mapper, the combiner and the reducer.
fn set_steps(given: &Given, settings: &mut Settings) -> Result<()> {
    for (option, class_key, command_key) in [
        ("mapper", keys::MAPPER_CLASS, keys::MAP_COMMAND),
        ("combiner", keys::COMBINER_CLASS, keys::COMBINE_COMMAND),
        ("reducer", keys::REDUCER_CLASS, keys::REDUCE_COMMAND),
    ] {
        let Some(step) = given.first(option) else { continue };
        let (class, command) = match step {
            _ if step.trim().is_empty() => {
                return Err(Error::invalid(format!("-{option} is empty")));
            }
            "NONE" if option == "reducer" => {
                settings.set(keys::REDUCES.name(), 0);
                continue;
            }
            _ if option == "reducer" && step.eq_ignore_ascii_case("aggregate") => {
                settings.set(keys::COMBINE_COMMAND.name(), "");
                settings.set(keys::COMBINER_CLASS.name(), classes::AGGREGATE_COMBINER);
                (classes::AGGREGATE_REDUCER, String::new())
            }
            _ if step.starts_with("org.apache.hadoop.") => (step, String::new()),
            _ => ("", uri::encode_command(&by_shipped_name(step, given))),
        };
        settings.set(class_key.name(), class).set(command_key.name(), command);
    }
    Ok(())
}

/// A program that `-file` ships is run from the task's folder, whatever path it was named by.
fn by_shipped_name(command: &str, given: &Given) -> String {
    let (program, arguments) = command.split_at(command.find(' ').unwrap_or(command.len()));
    let real = |path: &str| Path::new(path).canonicalize().ok().filter(|path| path.is_file());
    let shipped =
        given.all("file").find(|file| real(file).is_some() && real(file) == real(program));
    match shipped.and_then(|file| file.rsplit('/').next()) {
        Some(name) if !name.contains(' ') => format!("{name}{arguments}"),
        _ => command.to_owned(),
    }
}

fn warnings(given: &Given) -> Vec<String> {
    let repeated = given
        .contradicted()
        .map(|option| format!("-{option} is given more than once; as in Hadoop, the first counts"));
    let idle = WITHOUT_EFFECT.iter().filter(|(option, _)| given.has(option));
    let idle = idle.map(|(option, why)| format!("-{option} has no effect: {why}"));
    let aggregates = given.first("reducer").is_some_and(|r| r.eq_ignore_ascii_case("aggregate"));
    let replaced = (aggregates && given.has("combiner"))
        .then(|| "-combiner has no effect: `aggregate` brings its own, as in Hadoop".to_owned());
    let cut = given.all("cmdenv").filter_map(script::cut_variable).map(|name| {
        format!(
            "-cmdenv {name} is cut where a space and NAME= follow, which sets another variable, as \
             in Hadoop; -D {}.{name}=... and -D {}.{name}=... keep a value whole",
            keys::MAP_ENV,
            keys::REDUCE_ENV
        )
    });
    repeated.chain(idle).chain(replaced).chain(cut).collect()
}
