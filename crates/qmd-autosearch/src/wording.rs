//! Words that the status shares with the faults which are told as they happen.

use dsh_core::{Words, cli, words};

use crate::qmd::Endpoint;

/// How to add a folder of notes.
pub fn set_up_a_folder() -> Words {
    let setup = cli::command("setup FOLDER");
    words!("run `{setup}`, with your notes' folder for FOLDER", "运行 `{setup}`，把 FOLDER 换成笔记所在的文件夹")
}

pub fn qmd_is_down(endpoint: &Endpoint) -> Words {
    match endpoint {
        Endpoint::Url(_) => words!("QMD does not answer at {endpoint}.", "QMD（{endpoint}）没有响应。"),
        Endpoint::Program(_) => words!("QMD is missing, or does not run.", "找不到 QMD，或它无法运行。"),
    }
}

/// Makes a sentence of a clause.
pub fn sentence(Words { mut en, zh }: Words) -> Words {
    if let Some(first) = en.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words!("{en}.", "{zh}。")
}
