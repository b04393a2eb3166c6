//! Chooses how a query is read. Its text is syntax only where the history does not have it as it stands.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Snapshot;
use super::lookup::Lookup;
use super::scope::{Scope, Visible};
use crate::index::view::{View, workspace_key};
use crate::log::Role;
use crate::query::pattern::{Kind, Pattern};
use crate::query::period::Period;
use crate::query::terms::{Reach, Spelling, Term};
use crate::query::{Query, Syntax};
use crate::text::fold::fold;

pub struct Reader<'a> {
    snapshot: &'a Snapshot,
    scope: &'a Scope,
    /// Most queries need no look at it.
    everything: OnceLock<Arc<Visible>>,
}

/// How a query is meant.
pub struct Meaning {
    pub syntax: Syntax,
    /// The days that it names, and where it does.
    pub period: Option<(Period, Range<usize>)>,
}

impl<'a> Reader<'a> {
    pub fn new(snapshot: &'a Snapshot, scope: &'a Scope) -> Self {
        Self { snapshot, scope, everything: OnceLock::new() }
    }

    /// All of the history, so that no filter changes what a query means.
    pub fn history(&self) -> Lookup<'_> {
        let visible = self.everything.get_or_init(|| self.snapshot.visible(&self.scope.widest()));
        Lookup { view: &self.snapshot.view, visible }
    }

    pub fn meaning(&self, typed: &Query, is_literal: bool) -> Meaning {
        if is_literal {
            return Meaning { syntax: Syntax::None, period: None };
        }
        let holds = |sign: Option<Vec<Term>>| sign.is_some_and(|terms| self.history().has(&terms));
        let syntax = if holds(typed.sign_of_flags()) {
            Syntax::WithoutFlags
        } else if holds(typed.sign_of_quotes()) {
            Syntax::WithoutQuotes
        } else {
            Syntax::All
        };
        Meaning { syntax, period: Period::named_in(&typed.text).filter(|_| !holds(typed.sign_of_quotation())) }
    }

    /// The text's terms, each path also as an agent may have written it.
    pub fn query(&self, text: &str, syntax: Syntax) -> Query {
        let view = &self.snapshot.view;
        let mut query = Query::with_syntax(text, syntax);
        // A path may have spaces or Chinese in it, which part terms.
        let whole = Pattern::anywhere(fold(text).trim_matches([' ', '"']), Kind::Fixed);
        let is_one_path = self.scope.roles == [Role::File] && !as_files(view, &whole).is_empty();
        if is_one_path && query.typed_terms().nth(1).is_some() {
            query.terms = vec![Term { weighs: true, ..Term::any_of([whole]) }];
        }
        for term in query.terms.iter_mut().filter(|term| !term.is_required()) {
            let files: Vec<_> = term.typed().flat_map(|path| as_files(view, path)).collect();
            term.spellings.extend(files);
        }
        query
    }
}

/// `src/a.rs` for `./src/a.rs`; and for `/work/shop/src/a.rs`, in the sessions of `/work/shop`.
fn as_files(view: &View, path: &Pattern) -> Vec<Spelling> {
    let typed = &path.text;
    // A compiler adds the line, and the host's composer an `@`.
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let without_place = std::iter::successors(Some(typed.as_str()), |path| {
        path.rsplit_once(':').filter(|(_, end)| is_number(end)).map(|(path, _)| path)
    });
    let path = without_place.last().unwrap_or_default().trim_start_matches('@').replace('\\', "/");
    if !path.contains(['/', '.']) {
        return Vec::new();
    }
    let mut spellings = Vec::new();
    let mut add = |written: &str, workspace: Option<u32>| {
        let backslashed = Some(written.replace('/', "\\")).filter(|other| other != written);
        for text in std::iter::once(written.to_owned()).chain(backslashed) {
            // From its workspace a path is whole. From anywhere else it may be the end of a longer one.
            let pattern = Pattern { follows_space: workspace.is_some(), ..Pattern::whole_words(&text, Kind::Fixed) };
            spellings.push(Spelling { pattern, forms: None, reach: Reach::File(workspace) });
        }
    };
    let plain = path.strip_prefix("./").unwrap_or(&path);
    if plain != typed && !plain.is_empty() {
        add(plain, None);
    }
    for (workspace, directory) in (0..).zip(&view.directories) {
        let Some(directory) = directory.as_deref().map(workspace_key) else { continue };
        let below = path.strip_prefix(&fold(&directory)).and_then(|rest| rest.strip_prefix('/'));
        if let Some(rest) = below.filter(|rest| !rest.is_empty()) {
            add(rest, Some(workspace));
            add(&format!("./{rest}"), Some(workspace));
        }
    }
    spellings
}
