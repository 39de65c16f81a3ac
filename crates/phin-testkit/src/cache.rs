//! Folders under `target/` that are made once.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

/// A name for everything that a cached result depends on.
pub fn fingerprint(inputs: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The folder `target/NAME`, which `fill` makes if it is not there. Nobody ever sees it half made.
pub fn cached_folder(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    static LOCKS: Mutex<BTreeMap<String, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let lock = Arc::clone(LOCKS.lock().unwrap_or_else(PoisonError::into_inner).entry(name.into()).or_default());
    let _only_thread = lock.lock().unwrap_or_else(PoisonError::into_inner);

    let folder = crate::target(name);
    if !folder.is_dir() {
        let parent = folder.parent().unwrap_or(&folder);
        fs::create_dir_all(parent)?;
        let staged = tempfile::tempdir_in(parent)?;
        fill(staged.path())?;
        // This fails if another process got there first, and then its folder is as good.
        fs::rename(&staged, &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}
