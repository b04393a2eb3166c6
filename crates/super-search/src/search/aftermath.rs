//! What lies around an action: the question that a file was changed for, and what followed an error.

use foldhash::HashSet;

use crate::index::conversation::Conversation;
use crate::index::doc::Doc;
use crate::log::Role;

/// The most steps of a fix that are listed.
const MAX_STEPS: usize = 8;

/// What followed a command's error until it next succeeded or, if it never did, until the end of the turn.
pub struct Aftermath<'a> {
    pub command: Doc<'a>,
    pub is_fixed: bool,
    /// Commands and files, each once.
    pub steps: Vec<Doc<'a>>,
    pub omitted: usize,
    pub answer: Option<Doc<'a>>,
}

/// The last thing that the person typed before the doc.
pub fn asked<'a>(conversation: Conversation<'a>, doc: Doc) -> Option<Doc<'a>> {
    conversation.questions().take_while(|question| question.seq() < doc.seq()).last()
}

/// None for an error that is not a command's.
pub fn of_error<'a>(conversation: Conversation<'a>, error: Doc) -> Option<Aftermath<'a>> {
    let cause = error.cause()?;
    let is_cause = |doc: &Doc| doc.role() == Role::Command && doc.seq() == cause;
    let mut onward = conversation.actions().skip_while(|doc| !is_cause(doc));
    let command = onward.next()?;
    let later: Vec<_> = onward.filter(|doc| doc.role() != Role::Error && doc.seq() > error.seq()).collect();
    let failed = evenly_spaced(&command.text());
    let passed = conversation.passed();
    let success = later.iter().position(|doc| {
        doc.role() == Role::Command && passed.contains(&doc.seq()) && ends_with(&evenly_spaced(&doc.text()), &failed)
    });

    let next_question = conversation.questions().map(Doc::seq).find(|&seq| seq > error.seq());
    let between = match success {
        Some(at) => &later[..=at],
        None => &later[..later.iter().take_while(|doc| next_question.is_none_or(|seq| doc.seq() < seq)).count()],
    };
    let mut seen = HashSet::from_iter([failed]);
    let mut steps: Vec<_> = between.iter().copied().filter(|doc| seen.insert(evenly_spaced(&doc.text()))).collect();
    let omitted = steps.len().saturating_sub(MAX_STEPS);
    // Files say where the fix is, and the last commands are likelier to be it than the first, which look around.
    steps.sort_by_key(|doc| (doc.role() == Role::File, doc.seq()));
    steps.drain(..omitted);
    steps.sort_by_key(|doc| doc.seq());
    let answer = conversation.closing_answer(success.map_or(error.seq(), |at| later[at].seq()));
    Some(Aftermath { command, is_fixed: success.is_some(), steps, omitted, answer })
}

fn evenly_spaced(command: &str) -> String {
    let lines = command.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.collect::<Vec<_>>().join("\n")
}

/// Whether a line's success proves that of the command: it is the command, or runs it last. After a pipe it does not.
fn ends_with(line: &str, command: &str) -> bool {
    let is_joint = |before: &str| before.is_empty() || before.ends_with(['\n', ';']) || before.ends_with("&&");
    line.strip_suffix(command).is_some_and(|before| is_joint(before.trim_end_matches(' ')))
}
