//! Finds the logs that have changed, and reads what is new in them. In a watched store, the work is only that.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::builder::Builder;
use super::conversation::Conversation;
use super::doc::Layer;
use super::segment::Origin;
use super::view::{Session, View};
use super::{Index, Pace, SEGMENT_WEIGHT, Work, memory, stores};
use crate::log::{Earlier, Entry, Message, Reading, Skipped, Summary, Transcript};

/// How long a log that could not be read is left alone, unless it changes.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// Even a hurried refresh merges segments once it has added this many.
const MAX_UNMERGED: usize = 32;

/// What one refresh hands to the next. Logs go by their keys.
#[derive(Default)]
pub struct Books {
    pub listed: HashMap<u64, Entry>,
    /// The places that could not be listed.
    unlisted: Vec<Skipped>,
    failures: HashMap<u64, Failure>,
    /// The logs whose earlier bytes have been taken on trust.
    trusted: HashSet<u64>,
    /// Whether the last refresh ran to its end. If not, each log has to be compared.
    is_in_step: bool,
    /// How many refreshes have added to the index since it was tidied.
    unmerged: usize,
}

struct Failure {
    stamp: u64,
    at: Instant,
    reason: String,
}

/// What reading some logs came to.
#[derive(Default)]
struct Read {
    decoded_bytes: u64,
    failures: Vec<(u64, Failure)>,
    trusted: Vec<u64>,
    /// Whether a log was read from its start again, so that the index may hold text that it has lost.
    has_replaced: bool,
}

impl Index {
    pub(super) fn update(&self, pace: Pace) -> Result<Work> {
        let books = &mut *self.books.lock();
        let was_in_step = std::mem::take(&mut books.is_in_step);
        let loaded = self.load();
        let changed = self.list(books, was_in_step)?.filter(|_| loaded.is_none());
        let mut work = Work::default();

        let view = self.state().view;
        let has_come_or_gone = |key: &u64| {
            let session = view.by_key.get(key).map(|&session| &view.sessions[session as usize]);
            session.is_some_and(|session| session.is_gone == books.listed.contains_key(key))
        };
        let is_outdated = match &changed {
            Some(keys) => keys.iter().any(has_come_or_gone),
            None => loaded.is_some() || view.by_key.keys().any(has_come_or_gone),
        };
        if is_outdated {
            self.show(loaded.unwrap_or_else(|| view.segments()), books);
        }
        if books.listed.is_empty() && stores::is_away(&self.folder, &self.home) {
            self.wait_for_disk();
            return Ok(work);
        }
        work.removed_logs = self.state().view.sessions.iter().filter(|session| session.is_gone).count();

        let mut suspects = changed.unwrap_or_else(|| books.listed.keys().copied().collect());
        suspects.extend(books.failures.keys().chain(&books.trusted));
        let mut has_replaced = self.read_stale(books, suspects, pace, &mut work)?;
        // Only now is it known which sessions descend from an excluded one.
        has_replaced |= self.read_stale(books, Vec::new(), pace, &mut work)?;

        books.unmerged += usize::from(work.decoded_logs > 0 || is_outdated);
        let cannot_wait = has_replaced || work.removed_logs > 0 || books.unmerged > MAX_UNMERGED;
        if pace == Pace::Thorough || cannot_wait {
            self.threads.install(|| self.tidy(books))?;
            books.unmerged = 0;
        }
        self.other_folders().for_each(|other| stores::remove_if_abandoned(&other, &self.home));
        stores::mark_used(&self.folder, &self.home, self.source.root());
        if work.decoded_bytes > SEGMENT_WEIGHT as u64 {
            memory::return_free();
        }
        books.is_in_step = true;
        let may_save_later = pace == Pace::Hurried && self.state.lock().unsaved.is_some();
        Ok(Work { has_left_chores: books.unmerged > 0 || may_save_later, ..work })
    }

    /// Brings the list of logs up to date. Returns the keys of those that may have changed, or `None` if any may have.
    fn list(&self, books: &mut Books, was_in_step: bool) -> Result<Option<Vec<u64>>> {
        // Only a listing tells whether a place can be read again.
        let suffice = |changes: &Vec<_>| was_in_step && (changes.is_empty() || books.unlisted.is_empty());
        let Some(changes) = self.source.take_changes().filter(suffice) else {
            let (entries, unlisted) = self.threads.install(|| self.source.list())?;
            books.listed = entries.into_iter().map(|entry| (entry.key, entry)).collect();
            books.unlisted = unlisted;
            return Ok(None);
        };
        let keys = changes.iter().map(|(key, _)| *key).collect();
        for (key, entry) in changes {
            match entry {
                Some(entry) => books.listed.insert(key, entry),
                None => books.listed.remove(&key),
            };
        }
        Ok(Some(keys))
    }

    /// Keeps the segments for when the logs are back. Meanwhile nothing of them shows: they may have been deleted.
    fn wait_for_disk(&self) {
        stores::remove_if_abandoned(&self.folder, &self.home);
        let mut state = self.state.lock();
        state.total = 0;
        state.behind = 0;
        let reason = "the folder of logs, or the disk that it was on, is missing".to_owned();
        state.unreadable = vec![Skipped { path: self.source.locate(""), session_id: None, reason }];
    }

    /// Reads those of the suspects that need it, and each session that is not as `exclude` wants it. Returns whether
    /// any was replaced.
    fn read_stale(&self, books: &mut Books, mut suspects: Vec<u64>, pace: Pace, work: &mut Work) -> Result<bool> {
        let view = self.state().view;
        let is_misplaced = |session: &Session| session.is_excluded != session.is_withheld;
        let misplaced = (0..view.sessions.len()).filter(|&session| is_misplaced(&view.sessions[session]));
        suspects.extend(misplaced.filter_map(|session| Some(view.stored(session)?.last.origin.key)));

        let Books { listed, failures, trusted, .. } = books;
        failures.retain(|key, failure| {
            failure.at.elapsed() < RETRY_AFTER && listed.get(key).is_some_and(|entry| entry.stamp == failure.stamp)
        });
        let to_check = if pace == Pace::Thorough { std::mem::take(trusted) } else { HashSet::default() };
        let is_stale = |entry: &&Entry| {
            let Some(known) = known(&view, entry) else { return true };
            let session = &view.sessions[known.session];
            let may_differ = known.last.origin.stamp != entry.stamp || to_check.contains(&entry.key);
            is_misplaced(session) || (may_differ && !session.is_withheld)
        };
        let readable = suspects.iter().filter(|key| !failures.contains_key(key)).filter_map(|key| listed.get(key));
        let mut stale: Vec<_> = readable.filter(is_stale).collect();
        stale.sort_by_key(|entry| (Reverse(entry.recency), entry.key));
        stale.dedup_by_key(|entry| entry.key);
        work.decoded_logs += stale.len();
        {
            let mut state = self.state.lock();
            state.total = listed.len();
            state.behind = stale.len();
        }

        let read = Mutex::default();
        let next = AtomicUsize::new(0);
        let queue = || std::iter::from_fn(|| stale.get(next.fetch_add(1, Ordering::Relaxed)).copied());
        match stale.len() {
            0 | 1 => self.read_logs(&view, queue(), pace, &read)?,
            _ => self
                .threads
                .broadcast(|_| self.read_logs(&view, queue(), pace, &read))
                .into_iter()
                .collect::<Result<()>>()?,
        }
        let read: Read = read.into_inner();
        work.decoded_bytes += read.decoded_bytes;
        failures.extend(read.failures);
        trusted.extend(read.trusted);

        let skipped = |(key, failure): (&u64, &Failure)| {
            let path = self.source.locate(&listed.get(key)?.path);
            Some(Skipped { path, session_id: None, reason: failure.reason.clone() })
        };
        let mut failed: Vec<_> = failures.iter().filter_map(skipped).collect();
        failed.sort_by(|one, other| one.path.cmp(&other.path));
        self.state.lock().unreadable = [books.unlisted.clone(), failed].concat();
        Ok(read.has_replaced)
    }

    fn read_logs<'a>(
        &self,
        view: &View,
        queue: impl Iterator<Item = &'a Entry>,
        pace: Pace,
        read: &Mutex<Read>,
    ) -> Result<()> {
        let mut builder = Builder::default();
        for entry in queue {
            match self.read_log(view, entry, pace, read) {
                Some((origin, transcript)) => builder.add(origin, transcript),
                None => self.state.lock().behind -= 1,
            }
            if builder.weight >= self.segment_weight {
                self.publish(std::mem::take(&mut builder))?;
            }
        }
        self.publish(builder)
    }

    /// The log's next stretch, unless it cannot be read or has turned out to be unchanged.
    fn read_log(&self, view: &View, entry: &Entry, pace: Pace, read: &Mutex<Read>) -> Option<(Origin, Transcript)> {
        let Entry { key, path, stamp, .. } = entry.clone();
        let version = view.by_key.get(&key).map_or(0, |&session| view.sessions[session as usize].version) + 1;
        let first = Origin { key, path, stamp, version, follows: None, lineage: stamp, is_withheld: false };
        let known = known(view, entry);
        if let Some(known) = known.filter(|known| view.sessions[known.session].is_excluded) {
            read.lock().has_replaced = true;
            return Some(withheld(first, known.summary.clone()));
        }
        let known = known.filter(|known| !known.last.origin.is_withheld);
        let earlier = known.map(|known| Earlier { summary: known.summary, may_trust: pace == Pace::Hurried });
        let Reading { mut transcript, resumed, has_trusted, decoded_bytes } = match self.source.read(entry, earlier) {
            Ok(reading) => reading,
            Err(error) => {
                let reason = format!("it cannot be read: {error:#}");
                read.lock().failures.push((key, Failure { stamp, at: Instant::now(), reason }));
                return None;
            }
        };
        let mut read = read.lock();
        read.decoded_bytes += decoded_bytes;
        read.trusted.extend(has_trusted.then_some(key));
        read.has_replaced |= known.is_some() && !resumed;
        drop(read);

        if view.exclusions.names(&transcript.summary) {
            return Some(withheld(first, transcript.summary));
        }
        let Some(known) = known else { return Some((first, transcript)) };
        let last = &known.last.origin;
        if !resumed {
            // The stamp is the same if a rewritten log has been taken on trust.
            return Some((Origin { lineage: stamp.wrapping_add(version.into()), ..first }, transcript));
        }
        drop_repeats(known, &mut transcript);
        let next = Origin { follows: Some(known.summary.end()), lineage: last.lineage, ..first };
        (stamp != last.stamp).then_some((next, transcript))
    }

    fn publish(&self, builder: Builder) -> Result<()> {
        if builder.is_empty() {
            return Ok(());
        }
        let logs = builder.len();
        let segment = self.save(builder)?;
        let mut state = self.state.lock();
        state.change_view(|view| view.with(segment));
        state.behind -= logs;
        Ok(())
    }
}

fn known<'a>(view: &'a View, entry: &Entry) -> Option<Conversation<'a>> {
    view.stored(*view.by_key.get(&entry.key)? as usize)
}

/// Just enough of an excluded session to know it again without reading its log.
fn withheld(origin: Origin, summary: Summary) -> (Origin, Transcript) {
    let summary = Summary { checkpoint: None, problem: None, open_calls: Vec::new(), ..summary };
    (Origin { is_withheld: true, lineage: !origin.stamp, ..origin }, Transcript { summary, ..Transcript::default() })
}

/// Drops what reading the log in one go would have dropped: a row that is there twice, and a report that arrives again.
fn drop_repeats(known: Conversation, later: &mut Transcript) {
    let may_repeat = |message: &&Message| message.is_report || message.seq < known.summary.next_seq;
    let suspects = later.messages.iter().chain(&later.actions).filter(may_repeat).map(Message::identity).collect();
    let held = known.holding(&[Layer::Messages, Layer::Actions], &suspects);
    if held.is_empty() {
        return;
    }
    let reports: HashSet<_> = held.iter().map(|&(identity, _)| identity).collect();
    let rows: HashSet<_> = held.into_iter().collect();
    for list in [&mut later.messages, &mut later.actions] {
        list.retain(|message| match message.is_report {
            true => !reports.contains(&message.identity()),
            false => !rows.contains(&(message.identity(), message.seq)),
        });
    }
}
