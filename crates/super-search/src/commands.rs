//! The command line. Each command first brings the index up to date.

use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, Subcommand};
use dsh_core::cli::{self, Outcome, Report, quoted};
use dsh_core::text::one_line;
use dsh_core::{Context, Home};
use foldhash::HashSet;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::answers::Results;
use crate::index::doc::Layer;
use crate::index::view::View;
use crate::index::{Index, Pace, Work};
use crate::log::Role;
use crate::log::files::Files;
use crate::query::period::Moment;
use crate::search::browse::{DEFAULT_NEIGHBOURS, Window};
use crate::search::ranking::MAX_ALSO;
use crate::search::scope::Scope;
use crate::search::{Question, Request, Snapshot};
use crate::settings::{MAX_RESULTS, Settings};
use crate::terminal::Show;
use crate::{project, terminal};

/// The most skipped logs that `search`, `show` and `doctor` list; `index` lists all.
const LISTED: usize = 20;

#[derive(Subcommand)]
pub enum Command {
    /// Search every conversation, or list the latest
    Search(Box<Search>),
    /// Print a conversation, or the messages around one
    Show {
        /// The session's id, or a start of it that no other has
        session: String,
        /// Print only this message and its neighbours
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        seq: Option<i64>,
        /// How many neighbours on each side
        #[arg(long, value_name = "N", default_value_t = DEFAULT_NEIGHBOURS, requires = "seq")]
        context: usize,
        /// Also print the files, commands and errors among the messages
        #[arg(long)]
        actions: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Bring the index up to date, and list the logs that were skipped
    Index {
        /// Read every log again
        #[arg(long)]
        rebuild: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
pub struct Common {
    /// The folder of session logs, if a profile has moved it [default: sessions in the home]
    #[arg(long, value_name = "DIR")]
    sessions: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Search {
    /// Words or a question; also '"a phrase"', a OR b, prefix* and -excluded. Put `--` before a query that has a word starting with `-`. Without a query the latest conversations are listed
    query: Vec<String>,
    /// Another wording, ranked together with the query; up to four times
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, requires = "query")]
    also: Vec<String>,
    /// Only sessions of this directory, or of the one with this name; `none` for those without one [default: all]
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only these roles [default: user, assistant and title]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    role: Vec<Role>,
    /// Only from this date or time on, such as 2026-01-31, yesterday, 'last week' or 7d
    #[arg(long, value_name = "DATE", value_parser = Moment::parse)]
    after: Option<Moment>,
    /// Only before this date or time. The same date for both means that day
    #[arg(long, value_name = "DATE", value_parser = Moment::parse)]
    before: Option<Moment>,
    /// Include subagents' answers
    #[arg(long)]
    subagents: bool,
    /// With --json, give near hits after the whole ones, and not only in their place
    #[arg(long)]
    near: bool,
    /// Mend no word
    #[arg(long)]
    as_typed: bool,
    /// Take nothing in the query for syntax, a date or a typo
    #[arg(long)]
    literal: bool,
    /// Hits to print, at most 200 [default: the maxResults setting]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    limit: Option<usize>,
    /// Hits to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    #[command(flatten)]
    common: Common,
}

pub fn run(command: Command, context: &Context<Settings>) -> Result<Outcome> {
    let found = match command {
        Command::Search(arguments) => {
            arguments.common.answer(context, |snapshot| search(snapshot, &arguments, context))?
        }
        Command::Show { session, seq, context: neighbours, actions, common } => common.answer(context, |snapshot| {
            let neighbours = if seq.is_some() { neighbours } else { usize::MAX };
            let window = Window {
                session_id: project::full_id(&snapshot.view, &session)?,
                seq: seq.and_then(|seq| seq.try_into().ok()),
                before: neighbours,
                after: neighbours,
                with_actions: actions,
                ..Window::default()
            };
            let preview = snapshot.preview(&window, &[], true);
            match &preview.session {
                _ if common.json => println!("{}", serde_json::to_string(&preview)?),
                Some(session) => terminal::conversation(&session.label, &preview),
                None => eprintln!("There is no session {}.", one_line(&window.session_id, 200)),
            }
            if !common.json {
                terminal::skipped(&snapshot.progress);
            }
            Ok(preview.session.is_some())
        })?,
        Command::Index { rebuild, common } => {
            let index = common.open(context)?;
            if rebuild {
                index.clear()?;
            }
            let (snapshot, work) = update(&index, Index::check_and_refresh, &context.home, usize::MAX)?;
            let (sessions, messages) = size(&snapshot.view);
            if common.json {
                let folder = index.folder.path().to_string_lossy();
                println!(
                    "{}",
                    json!({"sessions": sessions, "messages": messages, "folder": folder, "work": work, "index": snapshot.progress})
                );
            } else {
                println!("{messages} messages of {sessions} sessions are in {}.", index.folder.path().display());
                println!("Read {} changed logs, and dropped {}.", work.decoded_logs, work.removed_logs);
                terminal::skipped(&snapshot.progress);
            }
            index.state().unsaved.is_none()
        }
    };
    Ok(if found { Outcome::Done } else { Outcome::Nothing })
}

fn search(snapshot: &Snapshot, arguments: &Search, context: &Context<Settings>) -> Result<bool> {
    let Search { query, also, workspace, session, common, .. } = arguments;
    ensure!(also.len() <= MAX_ALSO, "--also can be given at most {MAX_ALSO} times");
    let workspaces = match workspace {
        Some(given) => project::spellings(snapshot, given, &std::env::current_dir()?)?,
        None => Vec::new(),
    };
    let session_id = session.as_ref().map(|start| project::full_id(&snapshot.view, start)).transpose()?;
    let question = Question {
        also: also.clone(),
        scope: Scope {
            workspaces,
            session_id,
            roles: arguments.role.clone(),
            subagents: arguments.subagents,
            ..Scope::default()
        },
        near: arguments.near || !common.json,
        mend: !arguments.as_typed,
        literal: arguments.literal,
        grouped: !common.json,
        ..Question::new(&query.join(" "))
    };
    let request = Request {
        offset: arguments.offset,
        limit: arguments.limit.unwrap_or(context.config().page_size()).min(MAX_RESULTS),
        with_text: common.json,
        ..question.between(arguments.after.clone(), arguments.before.clone()).into()
    };
    let show = || Show { view: &snapshot.view, command: common.show_command() };
    if query.is_empty() {
        let recent = snapshot.recent(&request);
        match common.json {
            true => println!("{}", serde_json::to_string(&recent)?),
            false => terminal::latest(&recent, &show()),
        }
        return Ok(!recent.conversations.is_empty());
    }
    let results = match request.question.query.is_empty() {
        true => Results { index: snapshot.progress.clone(), ..Results::default() },
        false => snapshot.search(&request),
    };
    match common.json {
        true => println!("{}", serde_json::to_string(&results)?),
        false => terminal::results(&results, &show()),
    }
    Ok(!results.hits.is_empty())
}

pub fn doctor(context: &Context<Settings>, report: &mut Report) {
    let home = &context.home;
    let outcome = Common { sessions: None, json: false }
        .open(context)
        .and_then(|index| Ok((update(&index, Index::check_and_refresh, home, LISTED)?.0, index)));
    let (snapshot, index) = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return report.fail(format_args!("{error:#}"), "make the sessions folder readable"),
    };
    match size(&snapshot.view) {
        (0, _) => report.warn(
            format_args!("there are no session logs in {}", home.path().join("sessions").display()),
            "have a conversation; or, if a profile has moved the logs, give the commands --sessions DIR",
        ),
        (sessions, messages) => report.ok(format_args!("{messages} messages of {sessions} sessions can be searched")),
    }
    match index.state().unsaved.map_or_else(|| index.folder.lock().map_err(|error| error.to_string()), Err) {
        Ok(_) => report.ok(format_args!("the index is in {}", index.folder.path().display())),
        Err(cause) => report.warn(
            format_args!("the index cannot be saved, so each start reads every log: {cause}"),
            format_args!("make {} writable, with free space", index.folder.path().display()),
        ),
    }
    for log in &snapshot.progress.skipped {
        let fix = "update the plugin if the format is newer; otherwise what could be read is searched";
        report.warn(one_line(&format!("skipped some or all of {}: {}", log.path, log.reason), 1000), fix);
    }
}

impl Common {
    fn open(&self, context: &Context<Settings>) -> Result<Index> {
        let home = &context.home;
        ensure!(home.path().is_dir(), "there is no harness home at {}; name it with --home", home.path().display());
        if let Some(root) = &self.sessions {
            ensure!(root.is_dir(), "{} is not a folder", root.display());
        }
        let root = std::path::absolute(self.sessions.clone().unwrap_or_else(|| home.path().join("sessions")))?;
        let index = Index::new(home.path(), Box::new(Files::at(&root)))?;
        index.exclude(&context.config().exclude);
        Ok(index)
    }

    /// Runs `command` on the index, and again on a checked one if it meets damage. It has printed nothing by then.
    fn answer(&self, context: &Context<Settings>, command: impl Fn(&Snapshot) -> Result<bool>) -> Result<bool> {
        // Freeing a large index would take longer than the search, and the process is about to end.
        let index = ManuallyDrop::new(self.open(context)?);
        let attempt = |refresh| command(&update(&index, refresh, &context.home, LISTED)?.0);
        let first_try = catch_unwind(AssertUnwindSafe(|| attempt(|index| index.refresh(Pace::Thorough))));
        first_try.unwrap_or_else(|_| attempt(Index::check_and_refresh))
    }

    /// The start of a `show` command that finds the same conversations, from any folder.
    fn show_command(&self) -> String {
        let sessions = self.sessions.as_ref().and_then(|folder| std::path::absolute(folder).ok());
        let option = sessions.map(|folder| format!(" --sessions {}", quoted(&folder.to_string_lossy())));
        cli::command(&format!("show{}", option.unwrap_or_default()))
    }
}

fn update(index: &Index, refresh: fn(&Index) -> Result<Work>, home: &Home, listed: usize) -> Result<(Snapshot, Work)> {
    let work = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        if std::io::stderr().is_terminal() {
            scope.spawn(move || show_progress(index, &ended));
        }
        refresh(index)
    })?;
    let state = index.state();
    if let Some(cause) = &state.unsaved {
        eprintln!("warning: the index was not saved: {cause}");
    }
    let locate = |path: &str| index.source.locate(path);
    let snapshot = Snapshot::default().next(state.view.clone(), archived(home.path()).into(), locate);
    Ok((snapshot.with_progress(&state, listed), work))
}

fn show_progress(index: &Index, ended: &mpsc::Receiver<()>) {
    let style = ProgressStyle::with_template("Indexing {wide_bar} {pos}/{len} logs").expect("the template is valid");
    let bar = ProgressBar::new(0).with_style(style);
    while ended.recv_timeout(Duration::from_millis(250)) == Err(RecvTimeoutError::Timeout) {
        let state = index.state();
        bar.set_length(state.total as u64);
        bar.set_position((state.total - state.behind) as u64);
    }
    bar.finish_and_clear();
}

fn size(view: &View) -> (usize, usize) {
    (view.searched().count(), view.conversations().map(|session| session.size(Layer::Messages)).sum())
}

/// With no host to ask, the list is read where the host saves it.
fn archived(home: &Path) -> HashSet<String> {
    let saved = std::fs::read(home.join("storages").join("workspace.json")).unwrap_or_default();
    let saved: Value = serde_json::from_slice(&saved).unwrap_or_default();
    let ids = saved["global"]["archivedSessionIds"].as_array().into_iter().flatten();
    ids.filter_map(Value::as_str).map(str::to_owned).collect()
}
