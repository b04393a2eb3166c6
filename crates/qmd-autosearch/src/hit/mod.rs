//! QMD's results in a form that a model can act on: those that are to the point, as they are on disk now.

mod excerpt;
mod relevance;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dsh_core::{paths, text};
use serde::Serialize;

use crate::catalog::Catalog;
use crate::locate;
use crate::qmd::Found;
use crate::query::{MAX_RESULTS, Query, Terms};
use excerpt::{Body, Snippet};
use relevance::Evidence;

const MAX_PATH_CHARS: usize = 1024;
const MAX_TITLE_CHARS: usize = 100;
/// Only the start of a larger file is looked at.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Each text is one bounded line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// An absolute path that exists, or else QMD's own name for the file.
    pub path: String,
    /// Whether the file is on QMD's machine alone.
    pub remote: bool,
    pub line: Option<u64>,
    pub docid: String,
    /// From 0 to 100.
    pub score: u8,
    pub title: String,
    pub excerpt: String,
    /// The same for every name of the file.
    #[serde(skip)]
    pub identity: PathBuf,
}

/// What QMD has answered to one query.
#[derive(Clone)]
pub struct Ranking {
    pub query: Query,
    pub catalog: Arc<Catalog>,
    pub qmd_is_local: bool,
    pub quick: Vec<Found>,
    pub reranked: Option<Vec<Found>>,
}

/// A result whose file has been looked for.
struct Candidate<'a> {
    found: &'a Found,
    collection: &'a str,
    /// QMD's name for the file within the collection.
    name: &'a str,
    path: String,
    identity: PathBuf,
    /// `None` for a file that is on QMD's machine alone.
    content: Option<String>,
}

impl Ranking {
    /// Reads the disk. Leaves out files that are gone or beside the point, and repeats.
    pub fn hits(&self) -> Vec<Hit> {
        let mut candidates: Vec<Candidate> = Vec::new();
        for found in self.reranked.as_ref().unwrap_or(&self.quick).iter().take(MAX_RESULTS) {
            let Some(next) = self.candidate(found) else { continue };
            if candidates.iter().all(|earlier| earlier.identity != next.identity) {
                candidates.push(next);
            }
        }
        let terms = self.query.terms();
        let bytes = candidates.iter().filter_map(|candidate| candidate.content.as_ref()).map(String::len).sum();
        candidates.retain(|candidate| candidate.score() >= self.query.min_score);
        let first_file = candidates.first().and_then(|first| first.content.as_ref());
        let words_can_tell =
            first_file.is_some_and(|file| relevance::words_can_tell(&self.query.meaning, terms.len(), file, bytes));

        let evidence: Vec<_> = candidates.iter().map(|candidate| self.evidence(candidate, &terms)).collect();
        let shown = relevance::shown(&evidence, terms.len(), words_can_tell);
        let candidates = candidates.into_iter().zip(shown).filter(|&(_, is_shown)| is_shown);
        candidates.map(|(candidate, _)| candidate.into_hit(&terms)).collect()
    }

    fn candidate<'a>(&self, found: &'a Found) -> Option<Candidate<'a>> {
        let (collection, name) = found.file.split_once('/')?;
        let folder = self.catalog.collection(collection)?.folder.as_ref();
        let file = folder.and_then(|folder| locate::file(folder, name, &found.docid));
        let remote = Candidate {
            found,
            collection,
            name,
            path: format!("qmd://{}", found.file),
            identity: PathBuf::from(&found.file),
            content: None,
        };
        let candidate = match (folder, file) {
            (Some(folder), Some(file)) => {
                // A link that leads out of the collection may lead to anything.
                let identity = Some(paths::real(&file)).filter(|real| real.starts_with(folder))?;
                let content = Some(read(&identity)?);
                Candidate { path: file.to_str()?.to_owned(), identity, content, ..remote }
            }
            (Some(_), None) if self.qmd_is_local => return None,
            _ => remote,
        };
        // A path that had to be changed to fit on a line would lead nowhere.
        (text::one_line(&candidate.path, MAX_PATH_CHARS) == candidate.path).then_some(candidate)
    }

    fn evidence(&self, candidate: &Candidate, terms: &Terms) -> Evidence {
        let Candidate { found, name, .. } = candidate;
        let texts: &[&str] = match &candidate.content {
            Some(content) => &[name, content],
            None => &[name, &found.title, &found.snippet],
        };
        let shared_words = terms.count_in(texts);
        let has_keyword = self.query.keyword_terms().any(|keywords| keywords.are_all_in(texts));
        let earlier_rank = self.quick.iter().take_while(|earlier| earlier.file != found.file).count() + 1;
        let reranker = self.reranked.is_some().then(|| relevance::reranker_score(found.score, earlier_rank));
        Evidence { collection: candidate.collection.to_owned(), shared_words, has_keyword, reranker }
    }
}

impl Candidate<'_> {
    fn score(&self) -> f64 {
        (self.found.score * 100.0).round().clamp(0.0, 100.0)
    }

    fn into_hit(self, terms: &Terms) -> Hit {
        let snippet = Snippet::parse(&self.found.snippet, self.found.line);
        let body = self.content.as_deref().map(Body::of);
        let excerpt = body.as_ref().map_or_else(|| snippet.excerpt(terms), |body| body.excerpt(terms, &snippet));
        let title = match &body {
            Some(body) => body.title().or(Path::new(&self.path).file_stem().and_then(|stem| stem.to_str())),
            None => Some(dsh_core::text::without_bom(&self.found.title).trim()),
        };
        Hit {
            remote: body.is_none(),
            line: excerpt.line,
            docid: text::one_line(&self.found.docid, 16),
            score: self.score() as u8,
            title: text::one_line(title.unwrap_or_default(), MAX_TITLE_CHARS),
            excerpt: excerpt.text,
            path: self.path,
            identity: self.identity,
        }
    }
}

/// As QMD reads it.
fn read(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
pub mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;
    use crate::catalog::Collection;
    use crate::settings::Settings;

    /// QMD's quick answer to `pool`: these files, in this order. `notes` and `twin` are in `folder`; `far` is not here.
    pub fn ranking(folder: &Path, files: &[&str]) -> Ranking {
        let collection = |name: &str, folder: Option<&Path>| Collection::listed(name, folder.map(paths::real));
        let collections =
            vec![collection("notes", Some(folder)), collection("twin", Some(folder)), collection("far", None)];
        let found = |(file, rank)| json!({"docid": "#1", "file": file, "title": "Old", "snippet": "Old pool.", "score": 1.0 / rank as f64});
        let found: Vec<_> = files.iter().zip(1..).map(found).collect();
        let settings = Settings { min_score: 0.0, ..Settings::default() };
        Ranking {
            query: Query::asked("pool", Vec::new(), &settings).unwrap(),
            catalog: Arc::new(Catalog { collections, ..Catalog::default() }),
            qmd_is_local: true,
            quick: serde_json::from_value(json!(found)).unwrap(),
            reranked: None,
        }
    }

    fn paths_of(ranking: &Ranking, folder: &Path) -> Vec<String> {
        let folder = format!("{}{}", paths::real(folder).display(), std::path::MAIN_SEPARATOR);
        ranking.hits().into_iter().map(|hit| hit.path.replace(&folder, "")).collect()
    }

    #[test]
    fn a_path_exists_or_is_marked_as_qmds() {
        let top = tempfile::tempdir().unwrap();
        fs::write(top.path().join("a.md"), "A pool.").unwrap();
        let files = ["notes/a.md", "twin/a.md", "notes/gone.md", "far/b.md", "far/c\n2. d.md", "private/e.md"];
        let mut ranking = ranking(top.path(), &files);
        assert_eq!(paths_of(&ranking, top.path()), ["a.md", "qmd://far/b.md"]);
        ranking.qmd_is_local = false;
        assert_eq!(paths_of(&ranking, top.path()), ["a.md", "qmd://notes/gone.md", "qmd://far/b.md"]);
        assert!(ranking.hits().iter().all(|hit| hit.remote == hit.path.starts_with("qmd://")));
        ranking.query.min_score = 33.0;
        assert_eq!(paths_of(&ranking, top.path()), ["a.md", "qmd://notes/gone.md"]);
    }

    #[test]
    fn a_rewritten_file_gives_its_new_title_and_text() {
        let top = tempfile::tempdir().unwrap();
        fs::write(top.path().join("a.md"), "# New\n\nIntro.\nA larger pool.").unwrap();
        let hit = ranking(top.path(), &["notes/a.md"]).hits().remove(0);
        assert_eq!(format!("{}, {:?}: {}", hit.title, hit.line, hit.excerpt), "New, Some(4): A larger pool.");
    }

    #[test]
    fn the_reranker_brings_up_a_file_that_has_none_of_the_words() {
        let top = tempfile::tempdir().unwrap();
        for name in ["a.md", "b.md"] {
            fs::write(top.path().join(name), "Connections are shared. ".repeat(200)).unwrap();
        }
        let mut ranking = ranking(top.path(), &["notes/a.md", "notes/b.md"]);
        assert!(ranking.hits().is_empty());
        for (first_score, expected) in [(0.75, &[][..]), (0.95, &["a.md"])] {
            let mut reranked = ranking.quick.clone();
            reranked[0].score = first_score;
            reranked[1].score = 0.38;
            ranking.reranked = Some(reranked);
            assert_eq!(paths_of(&ranking, top.path()), expected);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_note_that_has_become_a_link_out_of_the_collection_is_not_read() {
        let top = tempfile::tempdir().unwrap();
        let notes = top.path().join("notes");
        fs::create_dir(&notes).unwrap();
        fs::write(top.path().join("key"), "The pool's password.").unwrap();
        std::os::unix::fs::symlink("../key", notes.join("a.md")).unwrap();
        assert!(ranking(&notes, &["notes/a.md"]).hits().is_empty());
    }
}
