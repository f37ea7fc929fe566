//! `overhand java-options`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use overhand_executor::JavaFiles;
use overhand_job::{Settings, keys};

use crate::console;
use crate::example::parse_setting;

/// Print the options that put a Java job of Hadoop's on overhand's shuffle
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hadoop jar app.jar Main $(overhand java-options) in out
  hadoop jar app.jar Main $(overhand java-options --libjars guava.jar) in out
  overhand java-options --xml")]
pub struct Arguments {
    /// Print properties for mapred-site.xml, for a job that takes no options
    #[arg(long)]
    xml: bool,
    /// The job's own jars, with commas between them: Hadoop obeys only one -libjars
    #[arg(long, value_name = "JARS", conflicts_with = "xml")]
    libjars: Vec<String>,
    /// Set overhand.yarn.shim or overhand.yarn.binary
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, String)>,
}

pub fn run(Arguments { xml, libjars, settings }: Arguments) -> Result<ExitCode> {
    for (name, _) in &settings {
        let is_ours = [keys::YARN_SHIM.name(), keys::YARN_BINARY.name()].contains(&name.as_str());
        ensure!(is_ours, "{name} has no effect here; give it to the job, after these options");
    }
    let files = JavaFiles::find(&Settings::from_iter(settings))?;
    console::print(if xml { as_xml(&files) } else { as_options(&files, libjars)? })?;
    Ok(ExitCode::SUCCESS)
}

fn as_options(files: &JavaFiles, mut jars: Vec<String>) -> Result<String> {
    for jar in &jars {
        ensure!(!jar.contains(char::is_whitespace), "the shell would split {jar:?} in two");
    }
    jars.push(files.shim.clone());
    // The local runner loads plug-ins from `-libjars`, but not from jars that properties name.
    let properties =
        files.properties().into_iter().map(|(name, value)| format!(" -D {name}={value}"));
    Ok(format!("-libjars {}{}\n", jars.join(","), String::from_iter(properties)))
}

fn as_xml(files: &JavaFiles) -> String {
    let element = |(name, value)| {
        format!(
            "  <property>\n    <name>{name}</name>\n    <value>{value}</value>\n  </property>\n"
        )
    };
    let properties = files.properties().into_iter().chain([files.shim_property()]).map(element);
    format!("<configuration>\n{}</configuration>\n", String::from_iter(properties))
}
