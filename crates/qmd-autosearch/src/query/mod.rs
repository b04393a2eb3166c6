//! What QMD is asked: the person's message by meaning, the model's pattern by keyword, and each word of both.

mod keywords;
mod prose;
mod terms;

use serde_json::{Value, json};

pub use keywords::Pattern;
use keywords::{MAX_SEARCHES, phrase};
use prose::Topic;
pub use terms::{Terms, is_telling};

use crate::settings::Settings;

/// QMD ranks no more files than this in one search.
pub const MAX_RESULTS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// The text of the vector search.
    pub meaning: String,
    keywords: Vec<String>,
    intent: Option<String>,
    pub scope: Scope,
    pub limit: usize,
    /// From 0 to 100.
    pub min_score: f64,
    /// Whether `limit` files are wanted, however weak the last ones are.
    pub keeps_tail: bool,
}

/// Where a query searches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// For keywords the first one counts double.
    pub collections: Vec<String>,
    /// Whether the index holds no other.
    pub is_whole_index: bool,
}

/// What the person has asked of an agent.
#[derive(Clone, Default)]
pub struct Request {
    /// Their latest message that names a topic.
    task: Option<Topic>,
    /// Whether they have typed nothing since.
    is_latest: bool,
}

impl Request {
    /// Returns whether it is a new question.
    pub fn hear(&mut self, typed: &str) -> bool {
        let topic = Topic::of(typed);
        self.is_latest = topic.is_some();
        let is_new = topic.is_some() && topic != self.task;
        self.task = topic.or(self.task.take());
        is_new
    }
}

impl Query {
    /// `None` if neither the latest message nor the patterns name anything.
    pub fn new(request: &Request, patterns: &[Pattern], scope: Scope, settings: &Settings) -> Option<Self> {
        let keywords = keywords::of(patterns);
        let intent = request.task.as_ref().map(Topic::to_string);
        let from_pattern = || (!keywords.is_empty()).then(|| keywords.join(", "));
        let meaning = intent.clone().filter(|_| request.is_latest).or_else(from_pattern)?;
        Some(Self { intent, ..Self::of(meaning, keywords, scope, settings) })
    }

    fn of(meaning: String, keywords: Vec<String>, scope: Scope, settings: &Settings) -> Self {
        let limit = settings.limit.min(MAX_RESULTS);
        Self { meaning, keywords, intent: None, scope, limit, min_score: settings.min_score, keeps_tail: false }
    }

    /// As for a person who has typed this text. If it is too short to name a topic, it is the pattern. `None` if
    /// it is blank.
    pub fn asked(text: &str, scope: Scope, settings: &Settings) -> Option<Self> {
        let mut request = Request::default();
        let names_topic = request.hear(text);
        let pattern = (!names_topic).then(|| Pattern::Literal(text.to_owned()));
        Self::new(&request, pattern.as_slice(), scope.clone(), settings).or_else(|| {
            // Such as `R` or `€`, which say too little in a pattern.
            let text = prose::acceptable(text);
            (!text.is_empty()).then(|| Self::of(text.clone(), vec![text], scope, settings))
        })
    }

    /// The words that a file about this query would have.
    pub fn terms(&self) -> Terms {
        Terms::of(self.keywords.iter().chain([&self.meaning]))
    }

    /// Whether the search by meaning compares the files of all its collections. QMD ranks each named one by itself.
    pub fn has_one_ranking(&self) -> bool {
        self.scope.is_whole_index || self.scope.collections.len() == 1
    }

    pub fn by_meaning(&self) -> Value {
        let names_none = self.scope.is_whole_index && self.scope.collections.len() > 1;
        arguments("vec", &[&self.meaning], if names_none { &[] } else { &self.scope.collections })
    }

    pub fn by_pattern(&self) -> Option<Value> {
        (!self.keywords.is_empty()).then(|| self.by_keywords(&self.keywords))
    }

    /// QMD wants every word of a search, so one word too many finds nothing. Each word is also a search by itself.
    pub fn by_words(&self) -> Option<Value> {
        let terms = self.terms();
        let mut searches: Vec<_> = terms.words().take(MAX_SEARCHES - 1).map(String::from).collect();
        searches.insert(0, searches.join(" "));
        searches.dedup();
        // A second ranking by the same searches would agree with the first on every file.
        let is_of_use = !searches[0].is_empty() && searches != self.keywords;
        is_of_use.then(|| self.by_keywords(&searches))
    }

    fn by_keywords(&self, searches: &[String]) -> Value {
        let searches: Vec<_> = searches.iter().map(|search| keywords::for_qmd(search)).collect();
        arguments("lex", &searches, &self.scope.collections)
    }

    /// Has QMD rerank just these files, given by its names for them. `None` if there is nothing to put in order.
    ///
    /// A keyword search also matches a file's name, so each file gets one. The reranker reads `intent` and the first
    /// search, which is therefore one that says and finds nothing.
    pub fn reranking(&self, files: &[&str]) -> Option<Value> {
        let searches: Vec<_> =
            ["?".to_owned()].into_iter().chain(files.iter().map(|file| phrase(file))).take(MAX_SEARCHES).collect();
        let mut intent: Vec<_> = self.intent.iter().chain([&self.meaning]).map(String::as_str).collect();
        intent.dedup();
        let mut arguments = reranked(arguments("lex", &searches, &self.scope.collections), searches.len() - 1);
        arguments["intent"] = intent.join(" ").into();
        (files.len() > 1).then_some(arguments)
    }

    /// The text without this query's words, since one of them may be a secret.
    pub fn hide_in(&self, text: &str) -> String {
        const LONGEST_HARMLESS_WORD: usize = 3;
        let own = [&self.meaning].into_iter().chain(&self.intent).chain(&self.keywords);
        let own = own.map(|words| words.to_lowercase()).collect::<Vec<_>>().join(" ");
        let is_own = |word: &str| word.len() > LONGEST_HARMLESS_WORD && own.contains(&word.to_lowercase());
        let shown = |piece: &str| {
            let has_own_word = piece.split(|c: char| !c.is_alphanumeric()).any(is_own);
            if has_own_word { "…".to_owned() } else { piece.to_owned() }
        };
        text.split_whitespace().map(shown).collect::<Vec<_>>().join(" ")
    }
}

/// A search for some files of the collection, whichever they are: their names start with its name.
pub fn any_files_of(collection: &str) -> Value {
    arguments("lex", &[phrase(collection)], &[collection.to_owned()])
}

/// A search whose only use is that QMD loads its embedding model.
pub fn warm_up(collections: &[String]) -> Value {
    arguments("vec", &["warm up"], collections)
}

/// The same search, with so many files given to the reranker.
pub fn reranked(mut arguments: Value, files: usize) -> Value {
    arguments["rerank"] = true.into();
    arguments["candidateLimit"] = files.into();
    arguments
}

/// Those of QMD's `query` tool. No collections means all.
fn arguments(kind: &str, searches: &[impl AsRef<str>], collections: &[String]) -> Value {
    let searches: Vec<_> = searches.iter().map(|text| json!({"type": kind, "query": text.as_ref()})).collect();
    json!({"searches": searches, "collections": collections, "limit": MAX_RESULTS, "rerank": false})
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn query(messages: &[&str], pattern: Pattern) -> Option<Query> {
        let mut request = Request::default();
        messages.iter().for_each(|typed| _ = request.hear(typed));
        Query::new(&request, &[pattern], Scope::default(), &Settings::default())
    }

    fn searches(arguments: Option<Value>) -> Vec<String> {
        let searches = arguments.iter().flat_map(|arguments| arguments["searches"].as_array().unwrap());
        searches.map(|search| search["query"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn the_message_gives_the_meaning_and_the_pattern_the_keywords() {
        let pattern = Pattern::Regex("pool.*size|timeout".into());
        let query = query(&["bake some bread", "why do connections\nrun out?"], pattern).unwrap();
        assert_eq!(searches(Some(query.by_meaning())), ["why do connections run out?"]);
        assert_eq!(searches(query.by_pattern()), ["pool size", "timeout"]);
    }

    #[test]
    fn each_word_is_searched_by_itself_too() {
        let by_words = |text| searches(Query::asked(text, Scope::default(), &Settings::default()).unwrap().by_words());
        assert_eq!(by_words("护照续签要带什么"), ["护照 照续 续签", "护照", "照续", "续签"]);
        assert_eq!(by_words("the socket.io 200"), ["socket io 200", "socket", "io", "200"]);
    }

    #[test]
    fn numbers_and_symbols_are_searched_whole() {
        let asked = |text| Query::asked(text, Scope::default(), &Settings::default());
        for (text, meaning, keywords) in [
            ("8.8.8.8", "8.8.8.8", r#""8 8 8 8""#),
            ("2.13.1", "2.13.1", r#""2 13 1""#),
            ("C++", "c++", r#""c""#),
            ("R", "R", r#""R""#),
        ] {
            let query = asked(text).unwrap();
            assert_eq!((query.meaning.as_str(), searches(query.by_pattern())), (meaning, vec![keywords.to_owned()]));
        }
        assert_eq!(searches(asked("is Python 3.9 in?").unwrap().by_words()), [r#""3 9" python"#, r#""3 9""#, "python"]);
        assert_eq!(asked(" \n"), None);
    }

    #[test]
    fn after_a_mere_go_on_the_pattern_gives_the_meaning_and_the_reranker_reads_the_task() {
        let messages = ["why so slow, pool?", "ok, go on"];
        let asked = query(&messages, Pattern::Regex("pool|timeout".into())).unwrap();
        assert_eq!(asked.meaning, "pool, timeout");
        let reranking = asked.reranking(&["notes/a.md", "notes/b.md"]).unwrap();
        assert_eq!(
            json!([reranking["intent"], reranking["candidateLimit"]]),
            json!(["why so slow, pool? pool, timeout", 2])
        );
        assert_eq!(query(&messages, Pattern::Glob("**/*.md".into())), None);
    }

    #[test]
    fn a_refusal_that_quotes_the_query_loses_its_words() {
        let patterns = [Pattern::Regex("Hunter2".into())];
        let query = Query::new(&Request::default(), &patterns, Scope::default(), &Settings::default()).unwrap();
        assert_eq!(query.hide_in("syntax error near \"hunter2\"*"), "syntax error near …");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// The rules are those of QMD 2.1, the strictest.
        #[test]
        fn qmd_accepts_every_query(
            typed in r#"(-|"|\n|\r| |ls|内需|pool|\PC){0,30}"#,
            pattern in r#"(pool|内需|[a-c]|[-"\n |()\[\]{},.*+?/\\^$]|\\[bdwn]|\(\?[i:=]|\PC){0,30}"#,
            kind in 0..3usize,
        ) {
            let pattern = [Pattern::Regex, Pattern::Glob, Pattern::Literal][kind](pattern);
            let Some(query) = query(&[&typed], pattern) else { return Ok(()) };
            prop_assert!(!query.meaning.trim().is_empty() && !query.meaning.contains(['\n', '\r', '-']));
            for searches in [query.by_pattern(), query.by_words(), query.reranking(&[typed.as_str(); 12])].map(searches) {
                prop_assert!(searches.len() <= 10);
                for text in searches {
                    prop_assert!(!text.contains(['\n', '\r', '-']) && text.matches('"').count() % 2 == 0, "{text:?}");
                }
            }
        }
    }
}
