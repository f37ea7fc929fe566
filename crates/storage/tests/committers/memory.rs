//! A bucket in memory, whose requests a test can fail.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use overhand_storage::bucket::{Bucket, Condition, PendingPart, Upload, UploadId};
use overhand_storage::{Entry, ReadAt, Status, Store};

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The number of the request that fails.
    pub at: usize,
    /// Whether the bucket carries that request out first.
    pub is_carried_out: bool,
    /// Whether every later request fails too, as if the job had been killed.
    pub lasts: bool,
}

#[derive(Default)]
pub struct MemoryBucket(Mutex<Contents>);

#[derive(Default)]
pub struct Contents {
    pub objects: BTreeMap<PathBuf, Vec<u8>>,
    /// The key and the parts of each open upload, by id.
    pub uploads: BTreeMap<String, (PathBuf, BTreeMap<usize, Vec<u8>>)>,
    pub requests: usize,
    pub fault: Option<Fault>,
}

impl MemoryBucket {
    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap()
    }

    fn request<T>(&self, act: impl FnOnce(&mut Contents) -> io::Result<T>) -> io::Result<T> {
        let contents = &mut *self.contents();
        let number = contents.requests;
        contents.requests += 1;
        match contents.fault.filter(|it| number == it.at || it.lasts && number > it.at) {
            None => return act(contents),
            Some(fault) if fault.is_carried_out && number == fault.at => drop(act(contents)),
            Some(_) => {}
        }
        Err(io::Error::other("the request failed"))
    }
}

impl Contents {
    fn object(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.objects.get(path).cloned().ok_or(ErrorKind::NotFound.into())
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        if self.objects.keys().any(|key| key != path && key.starts_with(path)) {
            return Ok(Status { is_folder: true, ..Status::default() });
        }
        Ok(Status { is_file: true, len: self.object(path)?.len() as u64, ..Status::default() })
    }

    fn put(&mut self, path: &Path, bytes: Vec<u8>, condition: Condition) -> io::Result<()> {
        let present = self.objects.get(path).map(|bytes| Condition::HasEtag(etag(bytes)));
        if condition != Condition::Any && condition != present.unwrap_or(Condition::Absent) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.objects.insert(path.to_owned(), bytes);
        Ok(())
    }
}

fn etag(bytes: &[u8]) -> String {
    crc32fast::hash(bytes).to_string()
}

struct Object(Vec<u8>);

impl ReadAt for Object {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

impl Store for MemoryBucket {
    fn status(&self, path: &Path) -> io::Result<Status> {
        self.request(|bucket| bucket.status(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.request(|bucket| {
            let keys = bucket.objects.keys();
            let names: BTreeSet<_> =
                keys.filter_map(|key| key.strip_prefix(folder).ok()?.iter().next()).collect();
            names
                .into_iter()
                .map(|name| Ok(Entry::with_status(name, bucket.status(&folder.join(name))?)))
                .collect()
        })
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(Object(self.get(path)?.0)))
    }
}

impl Bucket for MemoryBucket {
    fn put(&self, path: &Path, bytes: Vec<u8>, condition: Condition) -> io::Result<()> {
        self.request(|bucket| bucket.put(path, bytes, condition))
    }

    fn get(&self, path: &Path) -> io::Result<(Vec<u8>, String)> {
        self.request(|bucket| bucket.object(path).map(|bytes| (bytes.clone(), etag(&bytes))))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.request(|bucket| Ok(bucket.objects.remove(path))).map(drop)
    }

    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn remove_folder(&self, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn begin_upload(&self, path: &Path) -> io::Result<String> {
        let id = fastrand::u64(..).to_string();
        self.request(|bucket| {
            Ok(bucket.uploads.insert(id.clone(), (path.to_owned(), BTreeMap::new())))
        })?;
        Ok(id)
    }

    fn send_part(&self, upload: &UploadId, earlier: usize, bytes: Vec<u8>) -> PendingPart {
        let sent = self.request(|bucket| {
            let (_, parts) = bucket.uploads.get_mut(&upload.id).ok_or(ErrorKind::NotFound)?;
            Ok((etag(parts.entry(earlier).or_insert(bytes)), Vec::new()))
        });
        Box::new(|| sent)
    }

    fn complete(&self, upload: &Upload, may_replace: bool) -> io::Result<()> {
        self.request(|bucket| {
            let (path, parts) =
                bucket.uploads.get(&upload.id.id).cloned().ok_or(ErrorKind::NotFound)?;
            let parts: Vec<_> = parts.into_values().collect();
            assert_eq!(Vec::from_iter(parts.iter().map(|part| etag(part))), upload.etags);
            assert!(parts.iter().rev().skip(1).all(|part| part.len() >= 5 << 20));
            bucket.put(
                &path,
                parts.concat(),
                if may_replace { Condition::Any } else { Condition::Absent },
            )?;
            bucket.uploads.remove(&upload.id.id);
            Ok(())
        })
    }

    fn abort(&self, upload: &UploadId) -> io::Result<()> {
        self.request(|bucket| Ok(bucket.uploads.remove(&upload.id))).map(drop)
    }

    fn open_uploads(&self, prefix: &Path) -> io::Result<Vec<UploadId>> {
        self.request(|bucket| {
            let all = bucket
                .uploads
                .iter()
                .map(|(id, (path, _))| UploadId { path: path.clone(), id: id.clone() });
            Ok(all.filter(|upload| upload.path.starts_with(prefix)).collect())
        })
    }
}
