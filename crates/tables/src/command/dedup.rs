//! Runs the two jobs of `dedup`, and lets a resumed run go on from either.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use overhand_job::{Counters, Settings, Stored, input, keys};
use overhand_storage::{Disk, Error, Result};
use serde::{Deserialize, Serialize};
use siphasher::sip128::SipHasher13;

use super::{CommandRun, Prepared, Summary, for_job};
use crate::job::{SPLITS_FILE, Step, costliest_piece, even_cuts};

/// The key of the hash. A resumed first job must have the same one.
#[derive(Serialize, Deserialize)]
struct HashKey([u8; 16]);

impl Stored for HashKey {
    const KIND: &'static str = "hash-key";
    const VERSION: u32 = 1;
}

/// The counters of a first job that has ended.
#[derive(Serialize, Deserialize)]
struct Chosen(Counters);

impl Stored for Chosen {
    const KIND: &'static str = "chosen-records";
    const VERSION: u32 = 1;
}

impl CommandRun<'_> {
    pub(super) fn dedup(&self, keep_last: bool) -> Result<Summary> {
        let (settings, disk) = (&self.request.settings, &self.control.disk);
        let (folder, chosen) = match settings.or_default(&keys::RESUME) {
            true if !settings.placement().has_cluster_file_system => {
                self.choose_resumably(self.prepare(settings, disk)?, keep_last)?
            }
            _ => {
                let folder = OnceCell::new();
                let key = HashKey::random()?;
                let counters = self.choose(keep_last, &key, &|prepared| {
                    let numbers = prepared.workspace.folder()?.join("chosen");
                    Ok(folder.get_or_init(|| numbers).clone())
                })?;
                (folder.into_inner().expect("the job was built"), counters)
            }
        };
        let copied = self.run_last_job(&|prepared, settings, disk| {
            let paths = vec![for_job(&folder, settings)];
            let shards = prepared.destination.reducers();
            let cuts = even_cuts(&input::list(&paths, settings, disk)?, shards, disk)?;
            let (splits_file, costliest) =
                (folder.join(SPLITS_FILE).into(), costliest_piece(&prepared.files));
            Ok((Step::CopyRecords { splits_file, cuts, costliest }, vec![paths]))
        })?;
        Ok(self.conclude(&chosen, &copied))
    }

    fn choose(
        &self,
        keep_last: bool,
        key: &HashKey,
        output: &dyn Fn(&Prepared) -> Result<PathBuf>,
    ) -> Result<Counters> {
        (self.run_job)(&self.request.settings, &|settings: &Settings, disk: &Disk| {
            let (prepared, mut settings) = (self.prepare(settings, disk)?, settings.clone());
            settings.set(keys::REDUCES.name(), prepared.destination.reducers());
            settings.set(keys::OUTPUT_LAYOUT.name(), "folder");
            let step = Step::ChooseRecords { keep_last, hash_key: key.0 };
            prepared.job(step, settings, prepared.paths.clone(), &output(prepared)?)
        })
    }

    /// Works in a folder that is named after all that the choice depends on.
    fn choose_resumably(
        &self,
        prepared: &Prepared,
        keep_last: bool,
    ) -> Result<(PathBuf, Counters)> {
        let disk = &self.control.disk;
        let facts = format!(
            "{:?}",
            (env!("CARGO_PKG_VERSION"), &prepared.spec, &prepared.files, keep_last)
        );
        let name = format!("{:032x}", SipHasher13::new().hash(facts.as_bytes()).as_u128());
        let folder = prepared.workspace.folder()?.join(name);
        let (numbers, done) = (folder.join("chosen"), folder.join("done"));
        if let Some(Chosen(counters)) = Chosen::load(disk, &done)? {
            return Ok((numbers, counters));
        }
        disk.create_dir_all(&folder)?;
        if disk.exists(&numbers)? {
            disk.remove_dir_all(&numbers)?;
        }
        let key = HashKey::kept_in(&folder.join("key"), disk)?;
        let chosen = Chosen(self.choose(keep_last, &key, &|_| Ok(numbers.clone()))?);
        chosen.publish(disk, &done)?;
        Ok((numbers, chosen.0))
    }
}

impl HashKey {
    fn random() -> Result<Self> {
        let mut key = [0; 16];
        rustix::rand::getrandom(&mut key[..], rustix::rand::GetRandomFlags::empty())
            .map_err(|cause| Error::resource("get random bytes", cause.into()))?;
        Ok(Self(key))
    }

    fn kept_in(path: &Path, disk: &Disk) -> Result<Self> {
        Self::random()?.publish(disk, path)?;
        Self::load(disk, path)?
            .ok_or_else(|| Error::failed(format!("{} has vanished", path.display())))
    }
}
