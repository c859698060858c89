use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use modulith_core::{Error, Result};
use uuid::Uuid;

/// Tells which instances are alive, by a file that each keeps locked beside the database. Unlike a
/// lease it needs no writes, which a long transaction would block, and a death shows at once.
#[derive(Default)]
pub(super) struct Presence {
    database: OnceLock<PathBuf>,
    held: Mutex<Vec<(Uuid, File)>>,
}

impl Presence {
    /// `database` is empty for one in memory.
    pub fn locate(&self, database: &str) {
        self.database.get_or_init(|| match database {
            "" => std::env::temp_dir().join("memory"),
            file => file.into(),
        });
    }

    fn path(&self, instance: Uuid) -> PathBuf {
        let mut path = self.database.get().cloned().unwrap_or_default();
        path.as_mut_os_string().push(format!("-modulith-{instance}.lock"));
        path
    }

    fn held(&self) -> MutexGuard<'_, Vec<(Uuid, File)>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn enter(&self, instance: Uuid) -> Result<()> {
        let mut held = self.held();
        held.retain(|(id, _)| *id != instance);
        let file = File::create(self.path(instance)).and_then(|file| file.lock().map(|()| file));
        held.push((instance, file.map_err(|error| self.failed(instance, &error))?));
        Ok(())
    }

    pub fn is_alive(&self, instance: Uuid) -> Result<bool> {
        match File::open(self.path(instance))
            .map_err(TryLockError::Error)
            .and_then(|file| file.try_lock_shared())
        {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(TryLockError::Error(error)) => Err(self.failed(instance, &error)),
        }
    }

    pub fn remove(&self, instance: Uuid) {
        self.held().retain(|(id, _)| *id != instance);
        // A file that stays behind is unlocked, and so still reads as dead.
        _ = std::fs::remove_file(self.path(instance));
    }

    fn failed(&self, instance: Uuid, error: &io::Error) -> Error {
        let fix = "its folder must be writable and on a local disk";
        Error::Database(
            format!("cannot lock {}: {error}; {fix}", self.path(instance).display()).into(),
        )
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let held = std::mem::take(&mut *self.held());
        for (instance, file) in held {
            drop(file);
            self.remove(instance);
        }
    }
}
