//! What a script starts with: its program, its folder and its variables.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use overhand_job::{Settings, Task, keys};
use overhand_shuffle::{Error, Result};

use super::environment::Environment;
use super::{Script, command, program};
use crate::ship::Shipment;

/// What a job's scripts have in common.
pub struct Shared {
    pub(crate) shipment: Shipment,
    of_settings: Environment,
    /// The user's variables for reduce tasks, and for map tasks.
    of_user: [Environment; 2],
}

impl Shared {
    pub fn new(settings: &Settings, shipment: Shipment, warnings: &mut Vec<String>) -> Self {
        let of_user = [false, true].map(|is_map| Environment::of_user(settings, is_map));
        Self { shipment, of_settings: Environment::of_settings(settings, warnings), of_user }
    }
}

impl Script {
    /// Finds what would keep the script from starting, before any task has run.
    pub fn check(&self, warnings: &mut Vec<String>) -> Result<()> {
        let source_of = |name: &str| self.shared.shipment.source_of(name.as_ref());
        if let Some(source) = source_of(&self.words[0]) {
            self.program(&source, self.role != "reducer")?;
        }
        warnings.extend(program::doubts(&self.words, source_of));
        Ok(())
    }

    /// Fills the task's folder, and returns the command that runs the script there.
    pub(super) fn prepare(&self, task: &Task) -> Result<Command> {
        let Shared { shipment, of_settings, of_user } = &*self.shared;
        let folder = task.work_dir()?;
        let named = command::possible_paths(&self.words);
        shipment.furnish(&folder, named, || task.job_dir(), task.cancel())?;
        // No link can stand for the folder above the one where the job was started.
        let upward = |word: &String| {
            Some(shipment.origin().join(word))
                .filter(|path| word.starts_with("../") && path.exists())
        };
        let local = upward(&self.words[0]).unwrap_or_else(|| folder.join(&self.words[0]));
        let mut command = self.program(&local, task.is_map())?;
        command.args(
            self.words[1..].iter().map(|word| upward(word).map_or(word.into(), OsString::from)),
        );
        command.env("PWD", &folder).current_dir(folder);
        command.envs(of_settings.iter()).envs(task_variables(task)?.iter());
        command.envs(of_user[usize::from(task.is_map())].iter());
        Ok(command)
    }

    fn program(&self, local: &Path, is_map: bool) -> Result<Command> {
        let path = self.shared.of_user[usize::from(is_map)].get("PATH");
        program::find(&self.words[0], local, path).map_err(|cause| self.cannot_start(cause))
    }

    pub(super) fn cannot_start(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("cannot run {self}: {cause}"))
    }
}

/// Whether Python would write each `print` by itself, if `command` ran it.
pub(super) fn is_unbuffered(command: &Command) -> bool {
    const NAME: &str = "PYTHONUNBUFFERED";
    let own = command.get_envs().find(|(name, _)| *name == NAME).and_then(|(_, value)| value);
    let value = own.map(OsString::from).or_else(|| std::env::var_os(NAME));
    value.is_some_and(|value| !value.is_empty() && value != "0")
}

/// The files, packages and installed programs that the words of a command lead to.
pub fn named_files(command: &str, shared: &Shared, is_map: bool) -> Vec<(String, PathBuf)> {
    let our_path = std::env::var_os("PATH");
    let paths = [our_path.as_deref(), shared.of_user[usize::from(is_map)].get("PATH")];
    let words = command::split(command);
    let names = || command::possible_paths(&words).chain(command::unlikely_paths(&words));
    let local = |name: &str| {
        let at_home =
            name.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        at_home.or_else(|| shared.shipment.source_of(name.as_ref()))
    };
    // A command may change to a folder that it names, or find its module on a search path.
    let searched = ["PYTHONPATH", "PERL5LIB", "RUBYLIB", "NODE_PATH", "AWKPATH"].into_iter();
    let searched =
        searched.filter_map(|name| shared.of_user[usize::from(is_map)].get(name)?.to_str());
    let folders = names().chain(searched.flat_map(|list| list.split(':')));
    let folders: Vec<_> = folders.filter_map(local).filter(|path| path.is_dir()).collect();
    let is_code = |path: &PathBuf| path.is_file() || is_python_package(path);
    let mut files = Vec::new();
    for name in names() {
        let own = local(name).filter(is_code);
        files.extend(own.map(|path| (name.trim_start_matches("./").to_owned(), path)));
        let module = format!("{}.py", name.replace('.', "/"));
        let within = folders.iter().flat_map(|folder| [folder.join(name), folder.join(&module)]);
        let within = within.filter(|path| !name.starts_with('/') && is_code(path));
        files.extend(within.map(|path| (path.display().to_string(), path)));
        let installed = paths.iter().filter_map(|&folders| program::search(name, folders?));
        files.extend(installed.map(|path| (path.display().to_string(), path)));
    }
    files
}

/// Whether a folder is Python code. Any other folder that a command names may be data, scratch or
/// `/`.
fn is_python_package(path: &Path) -> bool {
    ["__main__.py", "__init__.py"].iter().any(|name| path.join(name).exists())
}

/// The properties that Hadoop sets for each task, under their current and old names.
fn task_variables(task: &Task) -> Result<Environment> {
    let (plan, attempt) = (task.plan(), task.attempt());
    let uri = |path: &Path| {
        let scheme = if overhand_job::input::is_remote(path) { "" } else { "file:" };
        [OsStr::new(scheme), path.as_os_str()].join(OsStr::new(""))
    };
    let mut variables = Environment::default();
    let mut set = |names: [&str; 2], value: OsString| variables.set_property(names, value);
    set(["mapreduce.job.id", "mapred.job.id"], plan.id.to_string().into());
    set(["mapreduce.task.id", "mapred.tip.id"], plan.id.task(attempt).into());
    set(["mapreduce.task.attempt.id", "mapred.task.id"], plan.id.attempt(attempt).into());
    set(["mapreduce.task.partition", "mapred.task.partition"], task.partition().to_string().into());
    set(["mapreduce.task.ismap", "mapred.task.is.map"], task.is_map().to_string().into());
    set([keys::MAPS.name(), "mapred.map.tasks"], plan.maps().to_string().into());
    set([keys::OUTPUT_DIR.name(), "mapred.output.dir"], uri(&plan.output));
    set(["mapreduce.task.output.dir", "mapred.work.output.dir"], uri(task.output_dir()?));
    if let Some(user) = std::env::var_os("USER") {
        set(["mapreduce.job.user.name", "user.name"], user);
    }
    if let Some([piece]) = task.split().map(|split| &split.pieces[..]) {
        set(["mapreduce.map.input.file", "map.input.file"], uri(&piece.path));
        set(["mapreduce.map.input.start", "map.input.start"], piece.start.to_string().into());
        set(["mapreduce.map.input.length", "map.input.length"], piece.len.to_string().into());
    }
    Ok(variables)
}
