//! Which files of a scratch copy its probe opens. A probe that imports an installed copy of the project
//! instead gives the same answers on both sides, and must not count as having examined anything.

use rustix::fd::OwnedFd;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::Mutex;

pub struct Watch {
    events: OwnedFd,
    paths: BTreeMap<i32, String>,
    opened: Mutex<BTreeSet<String>>,
}

impl Watch {
    /// A file that cannot be watched never counts as opened.
    pub fn new<'a>(top: &Path, paths: impl Iterator<Item = &'a String>) -> std::io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let watch = |path: &String| {
            Some((
                inotify::add_watch(&events, top.join(path), WatchFlags::OPEN | WatchFlags::ONESHOT).ok()?,
                path.clone(),
            ))
        };
        Ok(Self { paths: paths.filter_map(watch).collect(), events, opened: Mutex::default() })
    }

    pub fn opened(&self) -> BTreeSet<String> {
        let (mut opened, mut buffer) =
            (self.opened.lock().expect("no panics under the lock"), [MaybeUninit::uninit(); 4096]);
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            opened.extend(self.paths.get(&event.wd()).filter(|_| event.events().contains(ReadFlags::OPEN)).cloned());
        }
        opened.clone()
    }
}
