//! A scratch folder to run commands in.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_overhand");
pub const PEAK_MEMORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peak-memory");

pub fn vectors() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/vectors")
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders that lead to it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Builds `quota.so`. In `LD_PRELOAD`, it fails the close of every file that was written to.
    pub fn failing_close_library(&self) -> PathBuf {
        let quota = r#"
            #include <errno.h>
            #include <fcntl.h>
            #include <sys/stat.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int close(int fd) {
                struct stat file;
                int fails = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY && !fstat(fd, &file) && file.st_size > 0;
                int result = syscall(SYS_close, fd);
                return fails ? (errno = EDQUOT, -1) : result;
            }"#;
        self.write("quota.c", quota);
        Ran::of(self.command("cc").args(["-shared", "-fPIC", "-o", "quota.so", "quota.c"])).ok();
        self.path("quota.so")
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// A command with the sandbox as its current folder and its home.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("HOME", self.0.path());
        for name in ["HADOOP_HOME", "HADOOP_CONF_DIR", "XDG_DATA_HOME", "OVERHAND_LOG"] {
            command.env_remove(name);
        }
        command
    }

    pub fn overhand(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(BINARY).args(args))
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts a failure that is no crash, with `words` on stderr.
    #[track_caller]
    pub fn fails_with(self, words: &str) -> Self {
        assert!(!matches!(self.code, None | Some(0 | 101)), "{self:#?}");
        assert!(self.stderr.contains(words), "{words:?} is not in:\n{}", self.stderr);
        self
    }
}
