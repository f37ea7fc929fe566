//! A streaming job under the `hadoop` link: `hdfs:///` is local, and the log is Hadoop's.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use overhand_job::{Control, Settings, input, keys};
use overhand_shuffle::Disk;
use overhand_streaming::{Invocation, Request};
use regex::{Captures, Regex};

use super::log::{self, JobLog, Level};
use super::namespace::{Namespace, is_plain};
use crate::signals;

pub fn run(site: Option<PathBuf>, args: &[String]) -> Result<ExitCode> {
    let site = site.iter().flat_map(|file| ["-conf".into(), file.display().to_string()]);
    let mut args: Vec<_> = site.chain(args.iter().cloned()).collect();
    for at in 1..args.len() {
        if matches!(&*args[at - 1], "-mapper" | "-combiner" | "-reducer") {
            args[at] = requote(&args[at]);
        }
    }
    let ran =
        overhand_streaming::parse(&args).map_err(Into::into).and_then(|request| match request {
            Request::Help(text) => Ok(io::stdout().write_all(text.as_bytes())?),
            Request::Run(invocation) => run_job(invocation),
            Request::Check(mut invocation, promises) => {
                localize(&mut invocation.settings)?;
                crate::streaming::check(invocation, promises)
            }
        });
    let Err(error) = ran else { return Ok(ExitCode::SUCCESS) };
    log::line(Level::Error, format_args!("Job not successful: {error:#}"));
    Ok(signals::exit_code().unwrap_or(ExitCode::FAILURE))
}

fn run_job(Invocation { mut settings, warnings, .. }: Invocation) -> Result<()> {
    let named_output = localize(&mut settings)?;
    let build = |settings: &Settings, disk: &Disk| {
        let mut warnings = warnings.clone();
        let job = overhand_streaming::job(settings, disk, &mut warnings);
        warnings.iter().for_each(|text| log::warning(text));
        job
    };

    let log = JobLog::default();
    let mut control = Control::default().observed_by(log.clone());
    control.cancel = signals::cancel_on_signals()?;
    let control = overhand_report::recording(overhand_streaming::keep_plan_on_failure(control));
    let outcome =
        log.while_ticking(|| overhand_executor::build_and_run(&settings, &build, &control))?;

    let info = |text: std::fmt::Arguments| log::line(Level::Info, text);
    log.finish();
    info(format_args!("Job {} completed successfully", outcome.plan.id));
    info(format_args!("{}", outcome.counters));
    let folder = outcome.plan.output.display();
    if input::is_remote(&outcome.plan.output) {
        info(format_args!("Output directory: {named_output}"));
    } else if named_output.starts_with("hdfs:") {
        info(format_args!("Output directory: {named_output}"));
        info(format_args!("That is the local folder {folder}"));
    } else {
        info(format_args!("Output directory: file://{folder}"));
    }
    Ok(())
}

/// mrjob escapes a quote as a shell would, with `'\''`, which Hadoop's rules cut into pieces.
/// Those rules keep such a word whole in double quotes, unless it has one of its own.
fn requote(command: &str) -> String {
    let quoted = Regex::new(r#""[^"]*"|'((?:'\\''|[^'])*)'"#).expect("the pattern is valid");
    let requoted = quoted.replace_all(command, |word: &Captures| match word.get(1) {
        Some(text) if text.as_str().contains('\'') && !text.as_str().contains('"') => {
            format!("\"{}\"", text.as_str().replace(r"'\''", "'"))
        }
        _ => word[0].to_owned(),
    });
    requoted.into_owned()
}

/// Rewrites the job's paths for the engine, which knows neither `fs.defaultFS` nor the stand-in
/// HDFS: a plain path gets the default file system's scheme, and an `hdfs:///` URI becomes a local
/// path. Returns the output folder as a cluster would name it.
fn localize(settings: &mut Settings) -> Result<String> {
    let namespace = Namespace::new(settings)?;
    let here = std::env::current_dir()?;
    // Unless the user set it, the working folder is this process's, which is not on HDFS.
    let working = settings.value(&keys::WORKING_DIR).filter(|folder| *folder != here);
    let qualify = |path: &str| -> Result<String> {
        let whole = working.as_ref().filter(|_| is_plain(path)).map(|folder| folder.join(path));
        let whole = whole.as_ref().and_then(|it| it.to_str()).unwrap_or(path);
        Ok(match namespace.qualify(whole)? {
            Some(uri) => uri,
            None if namespace.has_default_fs() => whole.into(),
            None => path.into(),
        })
    };
    let output = qualify(settings.get(keys::OUTPUT_DIR.name()).unwrap_or_default())?;
    if let Some(folder) = working.as_ref().and_then(|it| it.to_str())
        && let Some(uri) = namespace.qualify(folder)?
    {
        settings.set(keys::WORKING_DIR.name(), uri);
    }
    let mut map = |key: &str, is_list: bool, spell_root: fn(&Path) -> String| -> Result<()> {
        let Some(value) = settings.get(key) else { return Ok(()) };
        let items =
            if is_list { input::split_commas(value.as_bytes()) } else { vec![value.as_bytes()] };
        let items = items.into_iter().map(String::from_utf8_lossy).map(|item| {
            let is_left = item.is_empty() || key == keys::WORKING_DIR.name();
            let item = if is_left { item.into_owned() } else { qualify(&item)? };
            Ok(match namespace.stand_in_path(&item)? {
                Some((root, inside)) => format!("{}/{}", spell_root(root), inside.display()),
                None => item,
            })
        });
        settings.set(key, items.collect::<Result<Vec<_>>>()?.join(","));
        Ok(())
    };
    let plainly = |root: &Path| root.display().to_string();
    map(keys::INPUT_DIR.name(), true, as_glob)?;
    map(keys::OUTPUT_DIR.name(), false, plainly)?;
    map(keys::WORKING_DIR.name(), false, plainly)?;
    map(keys::TOTAL_ORDER_PATH.name(), false, plainly)?;
    map(keys::CACHE_FILES.name(), true, overhand_streaming::file_uri)?;
    map(keys::CACHE_ARCHIVES.name(), true, overhand_streaming::file_uri)?;
    if namespace.has_default_fs() {
        settings.set(keys::DEFAULT_FS.name(), "");
    }
    Ok(output)
}

/// The pattern that matches `path` alone.
fn as_glob(path: &Path) -> String {
    let escape = |letter| "\\*?[]{},".contains(letter).then_some('\\').into_iter().chain([letter]);
    path.to_string_lossy().chars().flat_map(escape).collect()
}
