//! QMD's results in a form that a model can act on: without the tail, and as they are on disk now.

mod candidate;
mod choice;
mod excerpt;

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::catalog::Catalog;
use crate::index::Lag;
use crate::qmd::Found;
use crate::query::{MAX_RESULTS, Query, Terms};
use candidate::Candidate;
pub use candidate::{Hit, title_of};
use choice::Ranks;

/// What QMD has answered to the searches of one query.
pub struct Results {
    pub by_meaning: Vec<Found>,
    pub by_pattern: Vec<Found>,
    pub by_words: Vec<Found>,
}

/// The files that a query may list.
#[derive(Clone)]
pub struct Ranking {
    pub query: Query,
    pub lag: Lag,
    pub is_reranked: bool,
    /// QMD says nothing when its embedding model does not load.
    pub has_meaning: bool,
    /// Whether the folder of a collection that was searched is not found.
    pub lacks_folder: bool,
    /// Best first.
    shortlist: Vec<Candidate>,
    /// The rest of the shortlist is the tail.
    listed: usize,
}

impl Ranking {
    /// Reads the disk. Leaves out files that are gone or blank, and repeats.
    pub fn new(query: Query, results: Results, catalog: &Catalog, qmd_is_local: bool, lag: Lag) -> Self {
        let has_meaning = !results.by_meaning.is_empty();
        let mut files: Vec<Candidate> = Vec::new();
        let mut ranks_of = |all: Vec<Found>| {
            let all = all.into_iter().take(MAX_RESULTS);
            numbered(all.filter_map(|found| Candidate::new(found, catalog, qmd_is_local)), &mut files)
        };
        let by_meaning = ranks_of(results.by_meaning);
        let by_pattern = ranks_of(results.by_pattern);
        let by_words = by_rare_words(ranks_of(results.by_words), &files, &query.terms());
        let by_pattern = by_rare_words(by_pattern, &files, &query.terms().punctuated());

        // Where QMD has ranked each collection by itself, any of their first files may be the best.
        let is_one_ranking = query.has_one_ranking();
        let mut leaders = by_meaning.clone();
        let mut groups = HashSet::new();
        leaders.retain(|&number| groups.insert(files[number].collection().filter(|_| !is_one_ranking)));
        let meaning = if leaders.len() > 1 { "meaning in its collection" } else { "meaning" };
        let mut bests: Vec<_> = leaders.into_iter().map(|number| (number, meaning)).collect();
        if let Some(&number) = by_pattern.first().or(by_words.first()) {
            // A small `limit` has room for one of each kind first.
            bests.insert(bests.len().min(1), (number, "keyword"));
        }
        bests.iter().for_each(|&(number, by)| files[number].best.push(by));

        let bests: Vec<_> = bests.into_iter().map(|(number, _)| number).collect();
        let (listed, tail) = choice::choose(&[by_meaning, by_pattern, by_words], &bests, query.min_score, query.limit);
        let mut shortlist: Vec<_> = listed.iter().chain(&tail).map(|&number| files[number].clone()).collect();
        shortlist.iter_mut().zip(1..).for_each(|(file, rank)| file.found.score = 1.0 / f64::from(rank));
        let listed = if query.keeps_tail { shortlist.len() } else { listed.len() };
        let lacks_folder = query.scope.collections.iter().any(|name| catalog.lacks_folder(name));
        Self { query, lag, is_reranked: false, has_meaning, lacks_folder, shortlist, listed }
    }

    /// QMD's names for the files that are worth reranking.
    pub fn shortlist(&self) -> Vec<&str> {
        self.shortlist.iter().map(|file| file.found.file.as_str()).collect()
    }

    /// In the reranker's order. No file is lost by it, and one of the tail is listed if it has passed a listed one.
    pub fn reranked(&self, results: &[Found]) -> Self {
        let mut files: Vec<_> = self.shortlist.iter().cloned().enumerate().collect();
        for (_, Candidate { found, .. }) in &mut files {
            found.score =
                results.iter().find(|result| result.file == found.file).map_or(found.score, |result| result.score);
        }
        files.sort_by(|(_, a), (_, b)| b.found.score.total_cmp(&a.found.score));
        let listed =
            files.iter().rposition(|(earlier_place, _)| *earlier_place < self.listed).map_or(0, |last| last + 1);
        Self { is_reranked: true, listed, shortlist: files.into_iter().map(|(_, file)| file).collect(), ..self.clone() }
    }

    /// Reads the disk.
    pub fn hits(&self) -> Vec<Hit> {
        let terms = self.query.terms();
        self.shortlist[..self.listed].iter().filter_map(|file| file.hit(&terms)).collect()
    }
}

/// The results by their numbers in `files`, to which those that it lacks are added.
fn numbered(results: impl Iterator<Item = Candidate>, files: &mut Vec<Candidate>) -> Ranks {
    let mut ranks = Ranks::new();
    for next in results {
        let number = files.iter().position(|file| file.identity == next.identity).unwrap_or(files.len());
        if number == files.len() {
            files.push(next);
        }
        if !ranks.contains(&number) {
            ranks.push(number);
        }
    }
    ranks
}

/// QMD has ranked each word by itself and without punctuation, and so does not know which files have the rare ones.
fn by_rare_words(ranks: Ranks, files: &[Candidate], terms: &Terms) -> Ranks {
    if terms.words().next().is_none() {
        return ranks;
    }
    let weights = terms.weights(ranks.iter().map(|&number| files[number].text()));
    let mut weighed: Vec<_> = ranks.into_iter().zip(weights).collect();
    weighed.sort_by_key(|&(_, weight)| Reverse(weight));
    weighed.into_iter().map(|(number, _)| number).collect()
}

#[cfg(test)]
pub mod tests {
    use std::fs;
    use std::path::Path;

    use dsh_core::paths;
    use serde_json::json;

    use super::*;
    use crate::catalog::Collection;
    use crate::settings::Settings;

    /// QMD's results, with the scores of its ranks.
    pub fn found(files: &[&str]) -> Vec<Found> {
        let found = |(file, rank)| json!({"docid": "#1", "file": file, "title": "Old", "snippet": "Old pool.", "score": 1.0 / rank as f64});
        serde_json::from_value(files.iter().zip(1..).map(found).collect()).unwrap()
    }

    /// The answer to `pool size`. `notes` and `twin` are in `folder`; `far` is not here.
    fn ranking_of(folder: &Path, by_meaning: &[&str], by_words: &[&str], qmd_is_local: bool) -> Ranking {
        let collection = |name: &str, folder: Option<&Path>| Collection::listed(name, folder.map(paths::real));
        let collections =
            vec![collection("notes", Some(folder)), collection("twin", Some(folder)), collection("far", None)];
        let query = Query::asked("pool size", <_>::default(), &Settings::default()).unwrap();
        let results = Results { by_meaning: found(by_meaning), by_pattern: Vec::new(), by_words: found(by_words) };
        Ranking::new(query, results, &Catalog { collections, ..Catalog::default() }, qmd_is_local, Lag::default())
    }

    pub fn ranking(folder: &Path, by_meaning: &[&str]) -> Ranking {
        ranking_of(folder, by_meaning, &[], true)
    }

    /// Each hit's path, and by what it is the best.
    fn listed(ranking: &Ranking, folder: &Path) -> String {
        let folder = format!("{}{}", paths::real(folder).display(), std::path::MAIN_SEPARATOR);
        let row = |hit: &Hit| format!("{} {}", hit.path.replace(&folder, ""), hit.best.join("+")).trim().to_owned();
        ranking.hits().iter().map(row).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_path_exists_or_is_marked_as_qmds_and_each_collection_has_its_best() {
        let top = tempfile::tempdir().unwrap();
        fs::write(top.path().join("a.md"), "A pool.").unwrap();
        let files = ["notes/a.md", "twin/a.md", "notes/gone.md", "far/b.md", "far/c\n2. d.md", "private/e.md"];
        let listed = |is_local| listed(&ranking_of(top.path(), &files, &[], is_local), top.path());
        assert_eq!(listed(true), "a.md meaning in its collection, qmd://far/b.md meaning in its collection");
        assert!(listed(false).contains(", qmd://notes/gone.md, "));
    }

    #[test]
    fn the_best_by_keyword_has_most_of_the_words_and_the_reranker_only_adds_and_orders() {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in [("a", "Connections."), ("b", "Pools."), ("c", "The pool's size."), ("d", "Other.")] {
            fs::write(top.path().join(name), text).unwrap();
        }
        let quick = ranking_of(top.path(), &["notes/a", "notes/d"], &["notes/b", "notes/c"], true);
        assert_eq!(listed(&quick, top.path()), "a meaning, c keyword");
        let reranked = |files| listed(&quick.reranked(&found(files)), top.path());
        assert_eq!(reranked(&["notes/c", "notes/a", "notes/b", "notes/d"]), "c keyword, a meaning");
        assert_eq!(reranked(&["notes/a", "notes/d", "notes/c", "notes/b"]), "a meaning, d, c keyword");
    }

    #[test]
    fn a_file_with_nothing_to_read_gives_up_its_place() {
        let top = tempfile::tempdir().unwrap();
        for (name, bytes) in [("a", &b"\xef\xbb\xbf\r\n"[..]), ("b", b"\xb9\xba\xce\xef"), ("c", b"Caf\xe9 pool.")] {
            fs::write(top.path().join(name), bytes).unwrap();
        }
        let ranking = ranking(top.path(), &["notes/a", "notes/b", "notes/c"]);
        assert_eq!(listed(&ranking, top.path()), "c meaning");
        assert_eq!(ranking.hits()[0].excerpt, "… pool.");
    }

    #[test]
    fn a_rewritten_file_gives_its_new_title_and_text() {
        let top = tempfile::tempdir().unwrap();
        fs::write(top.path().join("a.md"), "# New\n\nIntro.\nA larger pool.").unwrap();
        let hit = ranking(top.path(), &["notes/a.md"]).hits().remove(0);
        assert_eq!(format!("{}, {:?}: {}", hit.title, hit.line, hit.excerpt), "New, Some(4): A larger pool.");
    }

    #[test]
    fn a_note_that_has_become_a_link_out_of_the_collection_is_not_read() {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_file as symlink;

        let top = tempfile::tempdir().unwrap();
        let notes = top.path().join("notes");
        fs::create_dir(&notes).unwrap();
        fs::write(top.path().join("key"), "The pool's password.").unwrap();
        symlink(top.path().join("key"), notes.join("a.md")).unwrap();
        assert!(ranking(&notes, &["notes/a.md"]).hits().is_empty());
    }
}
