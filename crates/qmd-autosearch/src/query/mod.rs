//! What QMD is asked: the person's words for meaning, and the model's pattern for keywords.

mod keywords;
mod prose;
mod terms;

use serde_json::{Value, json};

pub use keywords::Pattern;
pub use prose::{Topic, is_unspaced};
pub use terms::Terms;

use crate::settings::Settings;

/// Asked for beyond `limit`, to stand in for files that are deleted or that the agent knows.
const SPARE_RESULTS: usize = 10;
/// QMD ranks no more candidates than this.
pub const MAX_RESULTS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// The text of the vector search.
    pub meaning: String,
    keywords: Vec<String>,
    intent: Option<String>,
    collections: Vec<String>,
    limit: usize,
    /// From 0 to 100. QMD is not told: the rank of a file below it is needed to tell what the reranker made of it.
    pub min_score: f64,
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
    pub fn hear(&mut self, typed: &str) {
        let topic = Topic::of(typed);
        self.is_latest = topic.is_some();
        self.task = topic.or(self.task.take());
    }
}

impl Query {
    /// `None` if neither the latest message nor the patterns name anything. The first collection counts double.
    pub fn new(request: &Request, patterns: &[Pattern], collections: Vec<String>, settings: &Settings) -> Option<Self> {
        let keywords = keywords::of(patterns);
        let intent = request.task.as_ref().map(Topic::to_string);
        let from_pattern = || (!keywords.is_empty()).then(|| keywords.join(", "));
        let meaning = intent.clone().filter(|_| request.is_latest).or_else(from_pattern)?;
        let limit = settings.limit.saturating_add(SPARE_RESULTS).min(MAX_RESULTS);
        Some(Self { meaning, keywords, intent, collections, limit, min_score: settings.min_score })
    }

    /// As for a person who has typed this text, and a model that then greps for it.
    pub fn asked(text: &str, collections: Vec<String>, settings: &Settings) -> Option<Self> {
        let mut request = Request::default();
        request.hear(text);
        Self::new(&request, &[Pattern::Literal(text.to_owned())], collections, settings)
    }

    /// A query for some files of the collection, whichever they are. QMD's keyword search also matches a file's
    /// address, which starts with the collection's name.
    pub fn any_files_of(collection: &str) -> Self {
        let keywords = vec![collection.replace(['"', '-', '\n', '\r'], " ")];
        let collections = vec![collection.to_owned()];
        Self { meaning: String::new(), keywords, intent: None, collections, limit: SPARE_RESULTS, min_score: 0.0 }
    }

    /// A query whose only use is that QMD loads its embedding model.
    pub fn warm_up(collections: Vec<String>) -> Self {
        Self { meaning: "warm up".into(), keywords: Vec::new(), intent: None, collections, limit: 1, min_score: 0.0 }
    }

    /// The words that a file about this query would have.
    pub fn terms(&self) -> Terms {
        Terms::of(self.keywords.iter().chain([&self.meaning]))
    }

    /// Those of each keyword search.
    pub fn keyword_terms(&self) -> impl Iterator<Item = Terms> {
        self.keywords.iter().map(|words| Terms::of([words]))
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

    /// The arguments of QMD's `query` tool.
    pub fn arguments(&self, rerank: bool) -> Value {
        let lexical = self.keywords.iter().map(|words| json!({"type": "lex", "query": words}));
        let semantic = (!self.meaning.is_empty()).then(|| json!({"type": "vec", "query": self.meaning}));
        let searches: Vec<_> = lexical.chain(semantic).collect();
        let mut arguments = json!({
            "searches": searches,
            "collections": self.collections,
            "limit": self.limit,
            "rerank": rerank,
        });
        if let Some(intent) = &self.intent {
            arguments["intent"] = intent.as_str().into();
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn arguments(messages: &[&str], pattern: Pattern) -> Option<Value> {
        let mut request = Request::default();
        messages.iter().for_each(|typed| request.hear(typed));
        Some(Query::new(&request, &[pattern], vec!["notes".into()], &Settings::default())?.arguments(false))
    }

    #[test]
    fn the_message_gives_the_meaning_and_the_pattern_the_keywords() {
        let expected = json!({
            "searches": [
                {"type": "lex", "query": "pool size"},
                {"type": "lex", "query": "timeout"},
                {"type": "vec", "query": "why do connections run out?"},
            ],
            "collections": ["notes"],
            "limit": 15,
            "rerank": false,
            "intent": "why do connections run out?",
        });
        let pattern = Pattern::Regex("pool.*size|timeout".into());
        assert_eq!(arguments(&["bake some bread", "why do connections\nrun out?"], pattern), Some(expected));
    }

    #[test]
    fn after_a_mere_go_on_the_pattern_gives_the_meaning_and_the_task_stays_the_intent() {
        let messages = ["why do connections run out?", "ok, go on"];
        let asked = arguments(&messages, Pattern::Regex("pool|timeout".into())).unwrap();
        assert_eq!(asked["searches"][2], json!({"type": "vec", "query": "pool, timeout"}));
        assert_eq!(asked["intent"], messages[0]);
        assert_eq!(arguments(&messages, Pattern::Glob("**/*.md".into())), None);
    }

    #[test]
    fn a_refusal_that_quotes_the_query_loses_its_words() {
        let patterns = [Pattern::Regex("Hunter2".into())];
        let query = Query::new(&Request::default(), &patterns, vec![], &Settings::default()).unwrap();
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
            let Some(asked) = arguments(&[&typed], pattern) else { return Ok(()) };
            let searches = asked["searches"].as_array().unwrap();
            prop_assert!(searches.len() <= 10);
            for search in searches {
                let text = search["query"].as_str().unwrap();
                prop_assert!(!text.trim().is_empty() && !text.contains(['\n', '\r', '-']), "{text:?}");
                prop_assert!(search["type"] == "vec" || !text.contains('"'), "{text:?}");
            }
        }
    }
}
