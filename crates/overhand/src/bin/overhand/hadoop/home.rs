//! The folder that serves as `HADOOP_HOME`, and the settings kept in it.

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use overhand_job::keys;
use overhand_storage::Disk;

use super::LINK_NAMES;

const CONF_FOLDER: &str = "etc/hadoop";

/// Named apart from `core-site.xml`, so that a real cluster's settings are never picked up.
const SITE_FILE: &str = "overhand-site.xml";

/// The `fs.defaultFS` that puts plain paths on the stand-in HDFS.
const STAND_IN: &str = "hdfs:///";

/// Where mrjob looks for the streaming jar. The file is never opened.
const STREAMING_JAR: &str = "share/hadoop/tools/lib/hadoop-streaming.jar";

/// Make a folder that serves as HADOOP_HOME for mrjob, luigi and scripts
#[derive(clap::Args)]
#[command(after_help = "Example:
  export HADOOP_HOME=$(overhand hadoop-home ~/hadoop)
  python3 job.py -r hadoop input.txt")]
pub struct Arguments {
    /// The folder to make, or to bring up to date
    folder: PathBuf,
    /// Put paths with no scheme on the stand-in HDFS, as on a cluster, and not on the local disk
    #[arg(long)]
    hdfs: bool,
}

/// Makes what is missing, and prints the folder's absolute path.
pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let home = path::absolute(&arguments.folder)?;
    let binary = env::current_exe().context("cannot find this program's own path")?;
    let links = LINK_NAMES.map(|name| home.join("bin").join(name));
    let (taken, free): (Vec<_>, _) = links.iter().partition(|it| is_another_program(it, &binary));
    for other in taken {
        let problem = format!("{} is another program", other.display());
        // JavaScript's package manager is called `yarn` too, and is no sign of a real Hadoop.
        if other.ends_with("hadoop") || other.ends_with("mapred") {
            bail!("{problem}; choose a folder without Hadoop in it");
        }
        crate::console::say(format_args!("warning: {problem}, and stays as it is"));
    }
    for link in free {
        create_parent(link)?;
        let unlinked = if link.is_symlink() { fs::remove_file(link) } else { Ok(()) };
        let linked = unlinked.and_then(|()| std::os::unix::fs::symlink(&binary, link));
        linked.with_context(|| format!("cannot create {}", link.display()))?;
    }
    let site = home.join(CONF_FOLDER).join(SITE_FILE);
    create_if_missing(&home.join(STREAMING_JAR), "")?;
    create_if_missing(&site, &site_text(&home.join("hdfs")))?;
    if arguments.hdfs {
        make_hdfs_the_default(&site)?;
    }
    println!("{}", home.display());
    Ok(ExitCode::SUCCESS)
}

fn is_another_program(link: &Path, binary: &Path) -> bool {
    link.exists()
        && link.read_link().map_or(true, |target| target.file_name() != binary.file_name())
}

fn create_parent(path: &Path) -> Result<()> {
    Ok(path.parent().map_or(Ok(()), |folder| Disk::default().create_dir_all(folder))?)
}

fn create_if_missing(path: &Path, text: &str) -> Result<()> {
    if !path.exists() {
        create_parent(path)?;
        Disk::default().replace_with(path, text.as_bytes())?;
    }
    Ok(())
}

/// Adds `fs.defaultFS` at the end of the site file, and keeps all that the user wrote there.
fn make_hdfs_the_default(site: &Path) -> Result<()> {
    let settings = overhand_streaming::read_conf(&[site.to_owned()])?;
    match settings.value(&keys::DEFAULT_FS) {
        Some(name) if name == STAND_IN => return Ok(()),
        Some(name) => {
            bail!("{} sets {} to {name}; remove that first", site.display(), keys::DEFAULT_FS)
        }
        None => {}
    }
    let text =
        fs::read_to_string(site)?.replace("<configuration/>", "<configuration>\n</configuration>");
    let (start, end) = text.split_at(text.rfind("</configuration").with_context(|| {
        format!("cannot edit {}; set {} to {STAND_IN} there", site.display(), keys::DEFAULT_FS)
    })?);
    let text = format!("{start}{}{end}", property(keys::DEFAULT_FS.name(), STAND_IN));
    Ok(Disk::default().replace_with(site, text.as_bytes())?)
}

fn site_text(root: &Path) -> String {
    let root = property(keys::HDFS_ROOT.name(), &root.to_string_lossy());
    let about = "Settings for every command run through the links in bin.";
    format!("<!-- {about} -->\n<configuration>\n{root}</configuration>\n")
}

fn property(name: &str, value: &str) -> String {
    let value = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("  <property>\n    <name>{name}</name>\n    <value>{value}</value>\n  </property>\n")
}

/// The site file for the link that was called as `program`, if there is one.
pub fn site_file(program: &Path) -> Option<PathBuf> {
    let link = if program.components().count() > 1 {
        Some(program.to_owned())
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(program)).find(|link| link.exists())
    };
    let beside_link = link.map(|link| link.with_file_name(".."));
    let homes = beside_link.into_iter().chain(env::var_os("HADOOP_HOME").map(PathBuf::from));
    let named = env::var_os("HADOOP_CONF_DIR").map(PathBuf::from);
    let folders = named.into_iter().chain(homes.map(|home| home.join(CONF_FOLDER)));
    folders.map(|folder| folder.join(SITE_FILE)).find(|file| file.exists())
}
