//! Which files of a scratch copy its probe opens. A probe that imports an installed copy of the project
//! instead gives the same answers on both sides, and must not count as having examined anything.

use rustix::fd::OwnedFd;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Watch {
    events: OwnedFd,
    /// By the number of its watch, each path to a file.
    paths: BTreeSet<(i32, String)>,
    opened: Mutex<BTreeSet<String>>,
    /// The kernel dropped some events.
    has_overflowed: AtomicBool,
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
        Ok(Self {
            paths: paths.filter_map(watch).collect(),
            events,
            opened: Mutex::default(),
            has_overflowed: false.into(),
        })
    }

    pub fn opened(&self) -> BTreeSet<String> {
        let (mut opened, mut buffer) =
            (self.opened.lock().expect("no panics under the lock"), [MaybeUninit::uninit(); 4096]);
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            self.has_overflowed.fetch_or(event.events().contains(ReadFlags::QUEUE_OVERFLOW), Ordering::Relaxed);
            if event.events().contains(ReadFlags::OPEN) {
                let own = self.paths.range((event.wd(), String::new())..(event.wd() + 1, String::new()));
                opened.extend(own.map(|(_, path)| path.clone()));
            }
        }
        opened.clone()
    }

    /// The files that were surely not opened.
    pub fn unopened(&self) -> BTreeSet<&str> {
        let opened = self.opened();
        let is_sure = !self.has_overflowed.load(Ordering::Relaxed);
        self.paths
            .iter()
            .map(|(_, path)| path)
            .filter(|path| is_sure && !opened.contains(*path))
            .map(String::as_str)
            .collect()
    }
}
