//! Unpacks shipped archives, within one folder and within a size limit.
//!
//! An entry is never written through a symbolic link, so an archive may hold links to anywhere, as
//! a Python environment does, and still cannot touch anything outside its folder.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use overhand_formats::Codec;
use overhand_shuffle::Cancel;
use overhand_storage::local::close;
use tar::EntryType;

/// What an entry counts for beside its contents, so that the limit also bounds their number.
const ENTRY_COST: u64 = 4096;
/// How much is written between two looks at the cancel flag.
const STEP: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Zip,
    Tar(Option<Codec>),
}

impl Kind {
    /// The kind that the file's name stands for.
    pub fn of(path: &Path) -> Option<Self> {
        let name = PathBuf::from(path.file_name()?.to_ascii_lowercase());
        let inner = Path::new(name.file_stem()?).extension();
        match name.extension()?.to_str()? {
            "zip" | "jar" => Some(Self::Zip),
            "tar" => Some(Self::Tar(None)),
            "tgz" => Some(Self::Tar(Some(Codec::Gzip))),
            _ if inner? == "tar" => Some(Self::Tar(Some(Codec::from_path(&name)?))),
            _ => None,
        }
    }
}

/// Unpacks into `root`. Passing `room` is an error of the kind [`io::ErrorKind::QuotaExceeded`].
pub struct Unpacker<'a> {
    pub root: &'a Path,
    pub room: u64,
    pub cancel: &'a Cancel,
}

impl Unpacker<'_> {
    pub fn unpack(mut self, archive: &Path, kind: Kind) -> io::Result<()> {
        let file = BufReader::new(File::open(archive)?);
        fs::create_dir_all(self.root)?;
        match kind {
            Kind::Zip => self.zip(file),
            Kind::Tar(None) => self.tar(file),
            Kind::Tar(Some(codec)) => self.tar(codec.decoder(file)?),
        }
    }

    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let path = self.admit(Path::new(&*entry.name()?), entry.size())?;
            if entry.is_dir() {
                make_folder(&path)?;
            } else {
                close(self.write(&path, entry.size(), entry)?)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, source: impl Read) -> io::Result<()> {
        let mut archive = tar::Archive::new(source);
        for entry in archive.entries()? {
            let entry = entry?;
            let path = self.admit(&entry.path()?, entry.size())?;
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::Directory => make_folder(&path)?,
                EntryType::Symlink => symlink(target, vacate(&path)?)?,
                EntryType::Link => fs::hard_link(self.admit(&target, 0)?, vacate(&path)?)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    // Python trusts its compiled files by the time of their source.
                    let seconds = Duration::from_secs(entry.header().mtime().unwrap_or(0));
                    let file = self.write(&path, entry.size(), entry)?;
                    if let Some(time) = SystemTime::UNIX_EPOCH.checked_add(seconds) {
                        file.set_modified(time)?;
                    }
                    close(file)?;
                }
                _ => {}
            }
        }
        // A compressed stream's checksum comes after the archive's end.
        io::copy(&mut archive.into_inner().take(self.room), &mut io::sink()).map(drop)
    }

    /// Charges for an entry, makes the folders above it, and returns its place.
    fn admit(&mut self, name: &Path, size: u64) -> io::Result<PathBuf> {
        self.cancel.check().map_err(io::Error::other)?;
        let left = self.room.checked_sub(size.saturating_add(ENTRY_COST));
        self.room = left.ok_or(io::ErrorKind::QuotaExceeded)?;
        let mut path = self.root.to_owned();
        for component in name.components().filter(|&component| component != Component::CurDir) {
            if !matches!(component, Component::Normal(_)) || path.is_symlink() {
                return Err(io::Error::other(format!(
                    "{name:?} leads outside the archive's folder"
                )));
            }
            make_folder(&path)?;
            path.push(component);
        }
        Ok(path)
    }

    fn write(&self, path: &Path, size: u64, mut contents: impl Read) -> io::Result<File> {
        let mut file =
            File::options().write(true).create_new(true).mode(0o755).open(vacate(path)?)?;
        let mut written = 0;
        while written <= size {
            self.cancel.check().map_err(io::Error::other)?;
            match io::copy(&mut contents.by_ref().take(STEP), &mut file)? {
                0 => break,
                len => written += len,
            }
        }
        if written != size {
            let name = path.strip_prefix(self.root).unwrap_or(path);
            return Err(io::Error::other(format!("{name:?} does not have its stated size")));
        }
        Ok(file)
    }
}

fn make_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() { Ok(()) } else { fs::create_dir(path) }
}

/// Removes an earlier entry of the same name, which a later one replaces.
fn vacate(path: &Path) -> io::Result<&Path> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Unpacks a tar of (type, name, contents or target) beside a file, `outside`, which must stay.
    fn unpack(entries: &[(EntryType, &str, &str)], room: u64) -> io::Result<tempfile::TempDir> {
        let folder = tempfile::tempdir()?;
        let (archive, outside) = (folder.path().join("a.tar"), folder.path().join("outside"));
        fs::write(&outside, "untouched")?;
        let mut builder = tar::Builder::new(File::create(&archive)?);
        for &(kind, name, text) in entries {
            let mut header = tar::Header::new_old();
            let contents = if kind.is_file() { text } else { "" };
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(if kind.is_file() { "" } else { text })?;
            header.set_entry_type(kind);
            header.set_size(contents.len() as u64);
            header.set_cksum();
            builder.append(&header, contents.as_bytes())?;
        }
        builder.finish()?;
        let unpacker =
            Unpacker { root: &folder.path().join("kit"), room, cancel: &Cancel::default() };
        let result = unpacker.unpack(&archive, Kind::Tar(None));
        assert_eq!(fs::read_to_string(outside)?, "untouched");
        result.map(|()| folder)
    }

    use EntryType::{Link, Regular, Symlink};

    #[test]
    fn files_and_links_are_unpacked_and_a_later_entry_replaces_an_earlier() {
        let entries = [
            (Regular, "./bin/a", "1"),
            (Symlink, "soft", "bin/a"),
            (Link, "hard", "bin/a"),
            (Symlink, "again", "../outside"),
            (Regular, "again", "1"),
        ];
        let folder = unpack(&entries, 1 << 20).unwrap();
        for name in ["bin/a", "soft", "hard", "again"] {
            assert_eq!(fs::read(folder.path().join("kit").join(name)).unwrap(), b"1");
        }
    }

    #[test]
    fn nothing_is_written_outside() {
        let up = (Symlink, "up", "..");
        for entries in [
            &[(Regular, "../outside", "x")][..],
            &[(Regular, "a/../../outside", "x")],
            &[up, (Regular, "up/outside", "x")],
            &[up, (Link, "hard", "up/outside")],
            &[(Link, "hard", "../outside")],
        ] {
            let error = unpack(entries, 1 << 20).unwrap_err().to_string();
            assert!(error.contains("leads outside"), "{entries:?}: {error}");
        }
    }

    #[test]
    fn the_limit_counts_bytes_and_entries() {
        let entries = [(Regular, "a", "123"), (Regular, "b", "")];
        assert!(unpack(&entries, 2 * ENTRY_COST + 3).is_ok());
        let error = unpack(&entries, 2 * ENTRY_COST + 2).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::QuotaExceeded);
    }

    #[test]
    fn kinds_follow_names() {
        let gzip = Some(Kind::Tar(Some(Codec::Gzip)));
        for (name, kind) in
            [("a.JAR", Some(Kind::Zip)), ("a.tar.gz", gzip), ("a.tgz", gzip), ("a.gz", None)]
        {
            assert_eq!(Kind::of(Path::new(name)), kind, "{name}");
        }
    }
}
