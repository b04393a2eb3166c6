//! What a segment gives away. Finding that is slow, so for a large segment it is kept in a file beside it.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::time::SystemTime;

use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::known::{self, Fingerprint};
use super::recognised;
use crate::index::folder::SECRETS;
use crate::index::segment::Segment;

/// A smaller segment is scanned in a moment, and soon merged away.
const MIN_SAVED_WEIGHT: usize = 256 << 10;

/// The size and time of this program's file. Another program may have other rules, so its scans do not count.
type Program = (u64, SystemTime);

static PROGRAM: LazyLock<Option<Program>> = LazyLock::new(|| {
    let file = std::env::current_exe().ok()?.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
});

#[derive(Default, Deserialize, Serialize)]
pub struct Scan {
    pub secrets: HashSet<Fingerprint>,
    /// The hashes of the names that its code declares. In `password: dbPass2`, such a name is a variable.
    pub declared: HashSet<u64>,
}

type LazyScan = Arc<OnceLock<Arc<Scan>>>;

impl Scan {
    pub fn of(segment: &Arc<Segment>) -> Arc<Self> {
        let is_large = segment.stretches.iter().map(|stretch| stretch.weight).sum::<usize>() >= MIN_SAVED_WEIGHT;
        let scan = || {
            let Some(file) = segment.path.as_ref().filter(|_| is_large) else { return Self::read(segment) };
            let file = file.with_extension(SECRETS);
            Self::load(&file).unwrap_or_else(|| {
                let scan = Self::read(segment);
                scan.save(&file);
                scan
            })
        };
        lazy_scan(segment).get_or_init(|| scan().into()).clone()
    }

    fn read(segment: &Segment) -> Self {
        let mut scan = Self::default();
        for text in segment.docs(0..segment.counts.docs).map(|doc| doc.text()) {
            scan.secrets.extend(recognised(&text).into_iter().flat_map(|place| known::fingerprints(&text[place])));
            scan.declared.extend(known::declared(&text));
        }
        scan
    }

    fn load(file: &Path) -> Option<Self> {
        let bytes = std::fs::read(file).ok()?;
        let (content, _) = bytes.split_last_chunk().filter(|(content, sum)| xxh3_64(content).to_le_bytes() == **sum)?;
        let (program, scan): (Program, Self) = postcard::from_bytes(content).ok()?;
        (Some(program) == *PROGRAM).then_some(scan)
    }

    /// If this fails, the next start scans again.
    fn save(&self, file: &Path) -> Option<()> {
        let mut bytes = postcard::to_stdvec(&((*PROGRAM)?, self)).ok()?;
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        let mut draft = tempfile::Builder::new().suffix(&format!(".{SECRETS}")).tempfile_in(file.parent()?).ok()?;
        draft.write_all(&bytes).ok()?;
        draft.persist(file).ok().map(drop)
    }
}

/// A segment never changes, so one scan serves for as long as it is open.
fn lazy_scan(segment: &Arc<Segment>) -> LazyScan {
    static SCANS: Mutex<Vec<(Weak<Segment>, LazyScan)>> = Mutex::new(Vec::new());
    let mut scans = SCANS.lock();
    scans.retain(|(open, _)| open.strong_count() > 0);
    if let Some((_, scan)) = scans.iter().find(|(open, _)| open.as_ptr() == Arc::as_ptr(segment)) {
        return scan.clone();
    }
    scans.push_mut((Arc::downgrade(segment), LazyScan::default())).1.clone()
}
