//! What can be read of a note. QMD takes every file for UTF-8.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dsh_core::text;

/// Only the start of a larger file is looked at.
const MAX_BYTES: u64 = 4 << 20;
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

pub struct Content {
    /// With `…` for each word in another encoding. Empty if there is nothing else.
    pub text: String,
    pub is_utf8: bool,
}

impl Content {
    pub fn read(file: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::open(file)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        // The limit may have cut a character in two.
        if let (MAX_BYTES, Err(error)) = (bytes.len() as u64, str::from_utf8(&bytes))
            && error.error_len().is_none()
        {
            bytes.truncate(error.valid_up_to());
        }
        Ok(Self::of(&bytes))
    }

    fn of(bytes: &[u8]) -> Self {
        if let Some(text) = decoded(bytes) {
            return Self { text: text.to_owned(), is_utf8: true };
        }
        let mut text = String::new();
        for piece in bytes.split_inclusive(u8::is_ascii_whitespace) {
            let (word, space) = piece.split_at(piece.trim_ascii_end().len());
            text.extend([decoded(word).unwrap_or("…"), decoded(space).unwrap_or_default()]);
        }
        if UTF16_MARKS.iter().any(|mark| bytes.starts_with(mark)) || !text.contains(char::is_alphanumeric) {
            text.clear();
        }
        Self { text, is_utf8: false }
    }

    pub fn is_blank(&self) -> bool {
        text::without_bom(&self.text).trim().is_empty()
    }
}

/// Whether the file has been read, and has nothing to find.
pub fn is_blank(file: &Path) -> bool {
    Content::read(file).is_ok_and(|content| content.is_blank())
}

/// English in UTF-16 is valid UTF-8 but for its zeros.
fn decoded(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_another_encoding_only_the_words_that_read_the_same_are_kept() {
        for (bytes, text) in [
            (&b"The caf\xe9\r\nis shut."[..], "The …\r\nis shut."),
            (b"# \xb9\xba\xce\xef\n\xbc\xc7\xb5\xc3\n", ""),
            (b"\xff\xfe-N\x20\x4e-N", ""),
            (b"a\0 \0b\0", ""),
        ] {
            let content = Content::of(bytes);
            assert_eq!((content.text.as_str(), content.is_utf8), (text, false));
        }
    }
}
