//! The binary under the names `hadoop`, `mapred`, `hdfs` and `yarn`, for mrjob, luigi and scripts.

mod fs;
pub mod home;
mod job;
mod log;
mod namespace;
mod place;
mod volume;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use overhand_job::{Settings, input, keys};
use overhand_streaming::visible;

use namespace::Namespace;

const LINK_NAMES: [&str; 4] = ["hadoop", "mapred", "hdfs", "yarn"];

/// The release whose behaviour we follow. Clients choose their flags by it.
const HADOOP_VERSION: &str = "3.5.0";

const USAGE: &str = "This is overhand, standing in for Hadoop. Its commands are:
  version              print the versions
  streaming ARGS       run a streaming job
  jar JAR ARGS         the same, if JAR is the streaming jar
  fs COMMAND           work on files; `fs -help` lists the commands
  dfs COMMAND          the same";

/// The path that this process was called by, if that is one of our links.
pub fn link() -> Option<PathBuf> {
    let program = PathBuf::from(std::env::args_os().next()?);
    LINK_NAMES.iter().any(|name| program.ends_with(name)).then_some(program)
}

pub fn run(link: &Path) -> Result<ExitCode> {
    let args = std::env::args_os().skip(1).map(|arg| arg.into_string());
    let args: Vec<_> =
        args.collect::<Result<_, _>>().map_err(|arg| anyhow!("{arg:?} is not UTF-8"))?;
    let (command, args) = args.split_first().context(USAGE)?;
    let site = home::site_file(link);
    match (command.as_str(), args) {
        ("version", _) => {
            println!("Hadoop {HADOOP_VERSION}\nServed by overhand {}", env!("CARGO_PKG_VERSION"));
        }
        ("help" | "-help" | "--help" | "-h", _) => println!("{USAGE}"),
        ("streaming", args) => return job::run(site, args),
        ("jar", [jar, args @ ..]) if is_streaming_jar(jar) => return job::run(site, args),
        ("jar", [jar, ..]) => {
            bail!("{} needs a JVM; overhand runs only the streaming jar", visible(jar))
        }
        ("jar", []) => bail!("`jar` needs the streaming jar's name, then the job's options"),
        ("fs" | "dfs", args) => {
            let (settings, args) = generic_options(site, args)?;
            return Ok(fs::run(args, &Namespace::new(&settings)?));
        }
        _ => bail!("there is no command `{}`. {USAGE}", visible(command)),
    }
    Ok(ExitCode::SUCCESS)
}

fn is_streaming_jar(jar: &str) -> bool {
    jar.rsplit('/').next().is_some_and(|name| name.to_lowercase().contains("streaming"))
}

/// Reads the `-conf`, `-fs` and `-D` options at the start of `args`, and returns the other words.
fn generic_options(site: Option<PathBuf>, mut args: &[String]) -> Result<(Settings, &[String])> {
    let (mut files, mut properties) = (Vec::from_iter(site), Vec::new());
    loop {
        let used = match args {
            [option, file, ..] if option == "-conf" => {
                files.push(input::local_path(file)?);
                2
            }
            [option, uri, ..] if option == "-fs" => {
                properties.push(format!("{}={uri}", keys::DEFAULT_FS));
                2
            }
            [option, property, ..] if option == "-D" => {
                properties.push(property.clone());
                2
            }
            [option, ..] if let Some(property) = option.strip_prefix("-D") => {
                properties.push(property.to_owned());
                1
            }
            _ => break,
        };
        args = &args[used..];
    }
    let mut settings = overhand_streaming::read_conf(&files)?;
    for property in properties {
        let pair = property.split_once('=');
        let (name, value) =
            pair.with_context(|| format!("-D takes NAME=VALUE, not {property:?}"))?;
        settings.set(name, value);
    }
    settings.expand()?;
    Ok((settings, args))
}
